"""Observation terms. ``@mirrored`` declares each term's left-right mirror, and its elements' graph nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg

from climblab.mdp.observations import true_gravity
from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import PSEUDOVECTOR_MIRROR, VECTOR_MIRROR, Mirror
from ext_ctbc.robots.retargeting import scale_force, scale_per_force, scale_per_length, scales_with_robot
from ext_ctbc.robots.wheeled_biped import SIDES, WheeledBiped, get_role_nodes

from .state import PROFILE_OFFSETS_M

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv

WHEEL_MIRROR = Mirror.from_paired_signs((1.0,))
"""The mirror of a scalar per wheel."""
WHEEL_NODES = get_role_nodes("wheel")
"""The graph nodes of a scalar per wheel."""


def get_joint_mirror(biped: WheeledBiped) -> Mirror:
    """Returns the mirror of a value per joint."""
    return biped.joint_mirror


def get_joint_nodes(biped: WheeledBiped) -> list[str]:
    """Returns the graph nodes of a value per joint."""
    return list(biped.joint_nodes.values())


def _repeat_wheel_nodes(count: int) -> list[str]:
    return [node for node in WHEEL_NODES for _ in range(count)]


# Proprioceptive observations.


@mirrored(PSEUDOVECTOR_MIRROR)
def gyro(env: CtbcEnv) -> torch.Tensor:
    """The base's angular velocity in the IMU frame [rad/s]."""
    return _rotate_to_imu_frame(env, env.robot.data.root_com_ang_vel_b.torch)


@mirrored(VECTOR_MIRROR)
def gravity(env: CtbcEnv) -> torch.Tensor:
    """The direction of gravity in the IMU frame."""
    return _rotate_to_imu_frame(env, true_gravity(env))


@mirrored(lambda biped: biped.leg_joint_mirror, lambda biped: biped.get_nodes(biped.leg_joint_names))
def leg_angles(env: CtbcEnv) -> torch.Tensor:
    """The leg joints' angles relative to their defaults [rad]."""
    return env.now.leg_joint_pos_rel


@mirrored(get_joint_mirror, get_joint_nodes)
def joint_speeds(env: CtbcEnv) -> torch.Tensor:
    """The velocities of all joints [rad/s]."""
    return env.robot.data.joint_vel.torch


@mirrored(get_joint_mirror, get_joint_nodes)
def last_action(env: CtbcEnv) -> torch.Tensor:
    """The last action, after the feedforward and the torque limits."""
    return env.trigger.processed_actions


def _rotate_to_imu_frame(env: CtbcEnv, vector: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vecdot(env.imu_rotation, vector[:, None])


# Privileged observations.


@mirrored(Mirror.from_paired_signs(VECTOR_MIRROR.signs), _repeat_wheel_nodes(3))
class MeanWheelForces(ManagerTermBase):
    """Each wheel's forward, lateral and vertical contact force, averaged over the trigger's window [N]."""

    def __init__(self, cfg: ObservationTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._history = torch.zeros(env.trigger.cfg.window, self.num_envs, len(SIDES) * 3, device=self.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        self._history[:, slice(None) if env_ids is None else env_ids] = 0.0

    def __call__(self, env: CtbcEnv) -> torch.Tensor:
        x, y, z = env.now.wheel_force.unbind(2)
        cos, sin = env.now.heading_vector.unbind(2)
        forces = torch.stack([x * cos + y * sin, y * cos - x * sin, z], dim=2)
        self._history[env.common_step_counter % len(self._history)] = forces.flatten(1)
        return self._history.mean(dim=0)


@scales_with_robot(clip=scale_force, scale=scale_per_force)
@mirrored(WHEEL_MIRROR, WHEEL_NODES)
def obstacle_force(env: CtbcEnv) -> torch.Tensor:
    """The horizontal force on each wheel that opposes the command [N]."""
    return env.now.obstacle_force


@scales_with_robot(clip=scale_force, scale=scale_per_force)
@mirrored(WHEEL_MIRROR, WHEEL_NODES)
def wheel_load(env: CtbcEnv) -> torch.Tensor:
    """The vertical force on each wheel [N]."""
    return env.now.wheel_load


@scales_with_robot(scale=scale_per_length)
@mirrored(WHEEL_MIRROR, WHEEL_NODES)
def wheel_clearance(env: CtbcEnv) -> torch.Tensor:
    """Each wheel's height above the ground [m]."""
    return env.now.clearance


@mirrored(WHEEL_MIRROR, WHEEL_NODES)
def swing_pulse(env: CtbcEnv) -> torch.Tensor:
    """Each leg's feedforward pulse, from 0 to 1."""
    return env.trigger.gait.pulse


@mirrored(WHEEL_MIRROR * 3, WHEEL_NODES * 3)
def gait_state(env: CtbcEnv) -> torch.Tensor:
    """The legs' swing flags, swing phases and queued flags."""
    gait = env.trigger.gait
    return torch.cat([gait.swinging, gait.phase, gait.queued], dim=1)


@mirrored(Mirror.from_paired_signs((1.0,) * len(PROFILE_OFFSETS_M)), _repeat_wheel_nodes(len(PROFILE_OFFSETS_M)))
def ground_profile(env: CtbcEnv) -> torch.Tensor:
    """The ground height along each wheel's path, relative to that wheel's lowest point [m]."""
    return (env.now.ground_height - env.now.wheel_bottom[..., None]).flatten(1)


@mirrored(Mirror.from_unpaired_signs((-1.0, 1.0, -1.0)))
def tracking_errors(env: CtbcEnv) -> torch.Tensor:
    """The heading error, and the mean errors in speed and yaw rate."""
    return torch.cat([env.command_term.heading_error[:, None], env.command_term.tracking_bias], dim=1)


@mirrored(Mirror.from_unpaired_signs((1.0,) * 5))
def task_state(env: CtbcEnv) -> torch.Tensor:
    """The target speed, the command's sign, its time at zero, whether a barrier is ahead, and the base's mass."""
    state = env.now
    base_mass = env.robot.data.body_mass.torch[:, env.entities.base.body_ids].squeeze(1)
    stopped_time = env.command_term.stopped_time.clamp(max=1.0)
    return torch.stack([state.target_speed, state.command_sign, stopped_time, state.barrier_ahead, base_mass], dim=1)
