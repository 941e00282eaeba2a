"""The terms of the paper's Table II that Isaac Lab lacks. A penalty has a positive value and a negative weight."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg, SceneEntityCfg
from isaaclab.utils.math import quat_apply_inverse

from ext_ctbc.robots.retargeting import (
    scale_base_height,
    scale_by_mass,
    scale_by_track_width,
    scale_per_force,
    scale_per_length,
    scale_step_height,
    scales_with_robot,
)

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv


class _FiniteDifferenceTerm(ManagerTermBase):
    """A term that differences over one policy step, so that it does not depend on the backend's substeps."""

    def __init__(self, cfg: RewardTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._is_first_step = torch.ones(self.num_envs, 1, dtype=torch.bool, device=self.device)
        self._previous_value = torch.zeros(self.num_envs, 1, device=self.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        self._is_first_step[slice(None) if env_ids is None else env_ids] = True

    def _compute_difference(self, value: torch.Tensor) -> torch.Tensor:
        """Returns the change in the two-dimensional ``value`` since the last call, or zero after a reset."""
        difference = (value - self._previous_value).masked_fill_(self._is_first_step, 0.0)
        self._previous_value = value.clone()
        self._is_first_step = torch.zeros_like(self._is_first_step)
        return difference


# Task rewards.


def speed_tracking(env: CtbcEnv, axis: int, sharpness: float = 20.0) -> torch.Tensor:
    """A Gaussian kernel of the base's velocity error along ``axis``: 0 is forward, and 1 is lateral."""
    target_speed = env.command[:, axis] if axis else env.now.target_speed
    return torch.exp(-sharpness * (target_speed - env.now.base_lin_vel[:, axis]).square())


def yaw_tracking(env: CtbcEnv, sharpness: float = 20.0) -> torch.Tensor:
    """An exponential kernel of the absolute yaw rate error."""
    return torch.exp(-sharpness * (env.command[:, 2] - env.now.base_ang_vel[:, 2]).abs())


class SpeedTrackingRate(_FiniteDifferenceTerm):
    """The time derivative of :func:`speed_tracking`: a potential-based reward."""

    def __call__(self, env: CtbcEnv, axis: int) -> torch.Tensor:
        return self._compute_difference(speed_tracking(env, axis)[:, None])[:, 0] / env.step_dt


class YawTrackingRate(_FiniteDifferenceTerm):
    """The time derivative of :func:`yaw_tracking`: a potential-based reward."""

    def __call__(self, env: CtbcEnv) -> torch.Tensor:
        return self._compute_difference(yaw_tracking(env)[:, None])[:, 0] / env.step_dt


def target_pose(env: CtbcEnv) -> torch.Tensor:
    """A kernel of the distance between the leg joints' angles and the feedforward's."""
    target_joint_pos = env.trigger.feedforward_joint_pos[:, env.entities.legs.joint_ids]
    error = torch.linalg.vector_norm(env.now.leg_joint_pos_rel - target_joint_pos, dim=1)
    return torch.exp(-2 * error) - 0.2 * error


class AirTime(ManagerTermBase):
    """At each wheel's touchdown, its time in the air, up to ``max_air_time_s``."""

    def __init__(self, cfg: RewardTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._air_time = torch.zeros(self.num_envs, 2, device=self.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        self._air_time[slice(None) if env_ids is None else env_ids] = 0.0

    def __call__(self, env: CtbcEnv, max_air_time_s: float = 0.5) -> torch.Tensor:
        touchdown_air_time = self._air_time.clamp(max=max_air_time_s) * env.now.wheel_in_contact
        self._air_time = (self._air_time + env.step_dt) * ~env.now.wheel_in_contact
        return touchdown_air_time.sum(dim=1)


def contact_number(env: CtbcEnv) -> torch.Tensor:
    """1 for each wheel whose contact state agrees with the gait, and -1.3 for each other wheel."""
    return torch.where(env.now.wheel_in_contact != env.trigger.gait.swinging, 1.0, -1.3).sum(dim=1)


@scales_with_robot(band=scale_step_height)
def clearance_in_band(env: CtbcEnv, band: tuple[float, float]) -> torch.Tensor:
    """The number of swing wheels whose clearance is within ``band`` [m]."""
    clearance = env.now.clearance
    return (env.trigger.gait.swinging & (clearance > band[0]) & (clearance < band[1])).sum(dim=1)


# Style rewards.


@scales_with_robot(height=scale_base_height)
def nominal_wheel_z(env: CtbcEnv, height: float, z_variance: float, speed_variance: float) -> torch.Tensor:
    """A Gaussian kernel of the wheels' z error for a base ``height`` [m], which fades as the command grows."""
    data = env.robot.data
    offsets = env.now.wheel_position - data.root_link_pos_w.torch[:, None]
    wheel_z = quat_apply_inverse(data.root_link_quat_w.torch[:, None].expand(-1, 2, -1), offsets)[..., 2]
    z_error = wheel_z + height - env.biped.wheel_radius
    command_exponent = env.command.square().sum(dim=1, keepdim=True) / speed_variance
    return torch.exp(-z_error.square() / z_variance - command_exponent).mean(dim=1)


@scales_with_robot(band=scale_by_track_width, weight=scale_per_length)
def wheel_distance(env: CtbcEnv, band: tuple[float, float], lateral_only: bool = False) -> torch.Tensor:
    """How far the horizontal distance between the wheels, or its lateral component, is outside ``band`` [m]."""
    longitudinal, lateral = env.now.wheel_separation
    distance = lateral if lateral_only else torch.hypot(longitudinal, lateral)
    return (distance - distance.clamp(*band)).abs()


def swing_wheel_zero_velocity(env: CtbcEnv) -> torch.Tensor:
    """A Gaussian kernel of the swing wheels' joint velocities."""
    return torch.exp(-(env.trigger.gait.swinging * env.now.wheel_speed.square()).sum(dim=1))


@scales_with_robot(weight=scale_per_length)
def wheel_longitudinal_offset(env: CtbcEnv, in_swing: bool = True) -> torch.Tensor:
    """How far one wheel is ahead of the other [m]. If ``in_swing`` is False, it is zero during a swing."""
    offset = env.now.wheel_separation[0].abs()
    return offset if in_swing else offset * ~env.trigger.gait.swinging.any(dim=1)


@scales_with_robot(height=scale_base_height, weight=scale_per_length)
def base_height_l1(env: CtbcEnv, height: float) -> torch.Tensor:
    """The absolute difference between the base's height above the nearby ground and ``height`` [m]."""
    return (env.now.base_height - height).abs()


# Regularization.


def wheel_spin(env: CtbcEnv) -> torch.Tensor:
    """The wheels' slip: how far 0.8 times the rim speed exceeds the linear speed, beyond 0.1 m/s."""
    rim_speed = env.biped.wheel_radius * env.now.wheel_speed.abs()
    linear_speed = torch.linalg.vector_norm(env.now.wheel_velocity, dim=2)
    return (0.8 * rim_speed - linear_speed - 0.1).clamp_(min=0.0).sum(dim=1)


def opposite_base_speed(env: CtbcEnv) -> torch.Tensor:
    """The base's speed against the commanded direction [m/s]."""
    return (-env.now.command_sign * env.now.base_lin_vel[:, 0]).clamp_(min=0.0)


def opposite_wheel_speed(env: CtbcEnv) -> torch.Tensor:
    """The sum of the wheels' joint velocities against the commanded direction [rad/s]."""
    return (-env.now.command_sign[:, None] * env.now.wheel_speed).clamp_(min=0.0).sum(dim=1)


class JointAcceleration(_FiniteDifferenceTerm):
    """The sum of the squared joint accelerations."""

    def __call__(self, env: CtbcEnv, asset_cfg: SceneEntityCfg = SceneEntityCfg("robot")) -> torch.Tensor:
        joint_vel = env.scene[asset_cfg.name].data.joint_vel.torch[:, asset_cfg.joint_ids]
        return self._compute_difference(joint_vel).square_().sum(dim=1) / env.step_dt**2


class ActionSmoothness(_FiniteDifferenceTerm):
    """The sum of the squared second differences of the actions."""

    def __call__(self, env: CtbcEnv) -> torch.Tensor:
        action_difference = env.action_manager.action - env.action_manager.prev_action
        return self._compute_difference(action_difference).square_().sum(dim=1)


def undesired_contacts(env: CtbcEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The number of the bodies in ``asset_cfg`` that are in contact."""
    return env.now.in_contact[:, asset_cfg.body_ids].sum(dim=1)


@scales_with_robot(max_force=scale_by_mass, weight=scale_per_force)
def wheel_overload(env: CtbcEnv, max_force: float) -> torch.Tensor:
    """The sum of the wheels' vertical forces in excess of ``max_force`` [N]."""
    return (env.now.wheel_load - max_force).clamp_(min=0.0).sum(dim=1)
