"""The terms of ``presets=paper``. Positions and linear velocities are in the tile's frame. Penalties are positive."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, SceneEntityCfg, TerminationTermCfg

from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import PSEUDOVECTOR_MIRROR, VECTOR_MIRROR, Mirror
from climblab_runtime.robots.transformwheel.constants import MAX_LEG_ANGLE_RAD

from .observations import joint_pos

if TYPE_CHECKING:
    from ext_transformwheel.env import StepEnv

STALL_DISPLACEMENT_M = 1e-4
"""A policy step with a smaller displacement in x is stalled."""
LONG_STALL_STEPS = 80
"""After this many consecutive stalled steps, the stall penalty grows and extension is rewarded."""
MAX_STALL_GROWTH = 20
"""The largest number of steps by which the stall penalty grows."""


class ProgressMonitor(ManagerTermBase):
    """The failure termination. The rewards, which are computed after it, read its attributes."""

    def __init__(self, cfg: TerminationTermCfg, env: StepEnv) -> None:
        super().__init__(cfg, env)
        self.displacement = torch.zeros(self.num_envs, device=self.device)
        """The change of x over the last policy step [m]."""
        self.stall_steps = torch.zeros_like(self.displacement)
        """The number of consecutive stalled steps, the last one included."""
        self.follows_long_stall = torch.zeros_like(self.displacement, dtype=torch.bool)
        """Whether over ``LONG_STALL_STEPS`` stalled steps immediately precede the last one."""
        self._previous_x = torch.full_like(self.displacement, torch.nan)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        """Clears the history of ``env_ids``."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.stall_steps[env_ids] = 0.0
        self._previous_x[env_ids] = torch.nan

    def __call__(self, env: StepEnv, max_stall_steps: int, min_x: float) -> torch.Tensor:
        """Returns whether a robot has stalled for ``max_stall_steps``, or is behind ``min_x`` [m]."""
        x = _get_position(env)[:, 0]
        self.displacement.copy_(x - self._previous_x).nan_to_num_()
        self._previous_x.copy_(x)
        self.follows_long_stall.copy_(self.stall_steps > LONG_STALL_STEPS)
        self.stall_steps.add_(1.0).mul_(self.displacement.abs() < STALL_DISPLACEMENT_M)
        return (self.stall_steps >= max_stall_steps) | (x < min_x)


def _get_monitor(env: StepEnv) -> ProgressMonitor:
    return env.termination_manager.get_term_cfg("failed").func


def _get_position(env: StepEnv) -> torch.Tensor:
    return env.scene["robot"].data.root_link_pos_w.torch - env.scene.env_origins


def _get_velocity(env: StepEnv) -> torch.Tensor:
    return env.scene["robot"].data.root_com_lin_vel_w.torch


@mirrored(VECTOR_MIRROR + PSEUDOVECTOR_MIRROR + Mirror.from_unpaired_signs((1.0,)) + VECTOR_MIRROR)
def world_state(env: StepEnv) -> torch.Tensor:
    """The position [m], scalar-last orientation quaternion and linear velocity [m/s] of the chassis."""
    return torch.cat([_get_position(env), env.scene["robot"].data.root_link_quat_w.torch, _get_velocity(env)], dim=1)


def displacement(env: StepEnv) -> torch.Tensor:
    """The change of x over the last policy step [m]."""
    return _get_monitor(env).displacement


def forward_speed(env: StepEnv) -> torch.Tensor:
    """The positive part of the velocity in x [m/s]."""
    return _get_velocity(env)[:, 0].relu()


def backward_speed(env: StepEnv) -> torch.Tensor:
    """The magnitude of the negative part of the velocity in x [m/s]."""
    return (-_get_velocity(env)[:, 0]).relu()


def squared_lateral_velocity(env: StepEnv) -> torch.Tensor:
    """The square of the velocity in y [m^2/s^2]."""
    return _get_velocity(env)[:, 1].square()


def squared_yaw_rate(env: StepEnv) -> torch.Tensor:
    """The square of the angular velocity about the chassis's z axis [rad^2/s^2]."""
    return env.scene["robot"].data.root_com_ang_vel_b.torch[:, 2].square()


def squared_tilt(env: StepEnv) -> torch.Tensor:
    """The square of one minus the tilt's cosine."""
    return (1.0 - env.tilt_cosine).square()


def mean_squared_torque(env: StepEnv) -> torch.Tensor:
    """The mean over the motors of the squared torque [N^2 m^2]."""
    return env.action_term.applied_torques.square().mean(dim=1)


def is_on_step(env: StepEnv) -> torch.Tensor:
    """Whether the center of the chassis is between the step's face and its far edge."""
    x = _get_position(env)[:, 0]
    return (x >= env.scene.terrain.obstacle_start) & (x <= env.scene.terrain.obstacle_end)


def leg_angle_fraction(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The authors' measure of extension: the positive part of the mean leg angle, as a fraction of its limit."""
    return (joint_pos(env, asset_cfg).mean(dim=1) / MAX_LEG_ANGLE_RAD).clamp(0.0, 1.0)


def stall_severity(env: StepEnv) -> torch.Tensor:
    """One for a stalled step, plus the steps beyond ``LONG_STALL_STEPS``, up to ``MAX_STALL_GROWTH``."""
    stall_steps = _get_monitor(env).stall_steps
    return (stall_steps > 0) + (stall_steps - LONG_STALL_STEPS).clamp(0, MAX_STALL_GROWTH)


def stalled_extension(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The extension after a long stall on the step."""
    return leg_angle_fraction(env, asset_cfg) * _get_monitor(env).follows_long_stall * is_on_step(env)


def stall_recovery(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The forward displacement [m] times the extension, after a long stall."""
    return displacement(env).relu() * leg_angle_fraction(env, asset_cfg) * _get_monitor(env).follows_long_stall
