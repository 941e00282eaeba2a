"""The dense rewards that the default recipe adds to the paper's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg, SceneEntityCfg

from ext_ctbc.robots.retargeting import (
    disable_if_hopping,
    scale_by_leg_length,
    scale_by_mass,
    scale_length,
    scale_per_length,
    scales_with_robot,
)

from .state import MIN_STEP_HEIGHT_M

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv


def progress(env: CtbcEnv, min_speed: float = 0.3) -> torch.Tensor:
    """1 minus the speed deficit, relative to the target speed or to ``min_speed`` [m/s], whichever is larger.

    Exceeding the target speed is no deficit, unless the robot should stand.
    """
    state = env.now
    error = state.target_speed - env.command_term.compute_forward_velocity()
    should_stand = state.command_sign * state.target_speed == 0
    deficit = torch.where(should_stand, error.abs(), (state.command_sign * error).clamp_(min=0.0))
    return (1 - deficit / state.target_speed.abs().clamp_(min=min_speed)).clamp_(min=-1.0)


def heading_error(env: CtbcEnv) -> torch.Tensor:
    """The absolute heading error in an approach [rad]."""
    return env.command_term.heading_error.abs()


def tracking_bias(env: CtbcEnv) -> torch.Tensor:
    """The mean errors in speed and yaw rate, which exploration noise hides from the other tracking terms."""
    speed_bias, yaw_rate_bias = env.command_term.tracking_bias.T
    return speed_bias.abs() + 0.5 * yaw_rate_bias.abs()


@scales_with_robot(full_load=scale_by_mass)
def swing_unloading(env: CtbcEnv, full_load: float, until_phase: float) -> torch.Tensor:
    """The fraction of ``full_load`` [N] that is off each swing wheel, while its phase is below ``until_phase``."""
    gait = env.trigger.gait
    unloaded_fraction = (1 - env.now.wheel_load / full_load).clamp_(0.0, 1.0)
    return (unloaded_fraction * (gait.swinging & (gait.phase < until_phase))).sum(dim=1)


@scales_with_robot(margin=scale_by_leg_length, min_height=scale_by_leg_length, max_height=scale_by_leg_length)
def swing_lift(env: CtbcEnv, margin: float, min_height: float, max_height: float = 1.0) -> torch.Tensor:
    """Each swing wheel's height above its takeoff, as a fraction of the obstacle's height plus ``margin`` [m].

    That reference height is clipped to the range from ``min_height`` to ``max_height`` [m].
    """
    reference_height = (env.scene.terrain.rise[:, None] + margin).clamp_(min_height, max_height)
    lift_fraction = (env.now.wheel_bottom - env.trigger.takeoff_height) / reference_height
    return (lift_fraction.clamp_(0.0, 1.0) * env.trigger.gait.swinging).sum(dim=1)


@scales_with_robot(max_lift=scale_by_leg_length, weight=scale_per_length)
def excessive_lift(env: CtbcEnv, max_lift: float) -> torch.Tensor:
    """The height difference between the wheels in excess of ``max_lift`` [m].

    A wheel that stays below the edge of a ledge braces the robot. One that passes over it pitches the robot forward.
    """
    return (env.now.wheel_bottom.diff(dim=1)[:, 0].abs() - max_lift).clamp_(min=0.0)


def motion_after_stop(env: CtbcEnv, grace_period_s: float) -> torch.Tensor:
    """The wheels' vertical speed, once the operator's command has been zero for ``grace_period_s``."""
    return env.now.wheel_velocity[..., 2].abs().sum(dim=1) * (env.command_term.stopped_time > grace_period_s)


@scales_with_robot(tolerance=scale_length, weight=scale_per_length)
def displacement_after_stop(env: CtbcEnv, tolerance: float) -> torch.Tensor:
    """The distance from the position that the hold has latched, in excess of ``tolerance`` [m]."""
    return (env.command_term.get_held_displacement().abs() - tolerance).clamp_(min=0.0)


class StepsAfterStop(ManagerTermBase):
    """The rate at which a stopped robot moves up or down by more than ``allowed_steps`` [steps/s].

    Steps are the mean of both wheels, from where the command became zero. Each is counted once.
    """

    def __init__(self, cfg: RewardTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._initial_height = torch.zeros(self.num_envs, device=self.device)
        self._peak_excess = torch.zeros_like(self._initial_height)

    def __call__(self, env: CtbcEnv, allowed_steps: float) -> torch.Tensor:
        terrain = env.scene.terrain
        x, y, _ = env.now.wheel_position.unbind(2)
        height = terrain.height_map(x, y).mean(dim=1)
        is_stopped = (env.command_term.stopped_time > 0) & (env.episode_length_buf > 1)
        is_counted = is_stopped & (terrain.rise > MIN_STEP_HEIGHT_M)
        self._initial_height = torch.where(is_counted, self._initial_height, height)
        step_count = (height - self._initial_height).abs() / terrain.rise.clamp(min=MIN_STEP_HEIGHT_M)
        increase = (step_count - allowed_steps - self._peak_excess).clamp_(min=0.0)
        self._peak_excess = (self._peak_excess + increase) * is_counted
        return increase / env.step_dt


def stance_lost(env: CtbcEnv) -> torch.Tensor:
    """The number of wheels that are neither in contact nor in a swing."""
    return (~(env.now.wheel_in_contact | env.trigger.gait.swinging)).sum(dim=1)


@scales_with_robot(unloaded_height=scale_length, weight=scale_per_length)
def unnecessary_lift(env: CtbcEnv, unloaded_height: float) -> torch.Tensor:
    """The wheels' clearance on tiles without steps, where a slope's horizontal force could start a stepping gait.

    A wheel out of contact counts as ``unloaded_height`` [m] higher, or the robot would hop as it accelerates.
    """
    heights = env.now.clearance.clamp(min=0.0) + unloaded_height * ~env.now.wheel_in_contact
    return heights.sum(dim=1) * (env.scene.terrain.rise == 0)


@scales_with_robot(weight=disable_if_hopping)
def airborne(env: CtbcEnv) -> torch.Tensor:
    """Whether neither wheel is in contact."""
    return ~env.now.wheel_in_contact.any(dim=1)


def overspeed(env: CtbcEnv, soft_ratio: float, asset_cfg: SceneEntityCfg = SceneEntityCfg("robot")) -> torch.Tensor:
    """The sum of the joint speeds in excess of ``soft_ratio``, as fractions of their nominal limits."""
    speed_fractions = env.scene[asset_cfg.name].data.joint_vel.torch.abs() / env.joint_vel_limits
    return (speed_fractions[:, asset_cfg.joint_ids] - soft_ratio).clamp_(min=0.0).sum(dim=1)
