"""The paper's reward terms. Speeds are normalized by the maximum speed. Penalties are positive here."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from climblab_runtime.robots.transformwheel.trials import MAX_SPEED_M_S

from .observations import leg_extension

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from ext_transformwheel.env import StepEnv


def progress(env: StepEnv) -> torch.Tensor:
    """The velocity in the commanded direction, capped at the commanded speed."""
    commanded_velocity = env.command[:, 0]
    velocity = env.command_term.compute_forward_velocity() * commanded_velocity.sign()
    return velocity.minimum(commanded_velocity.abs()) / MAX_SPEED_M_S


def speed_error(env: StepEnv) -> torch.Tensor:
    """The absolute error of the forward velocity."""
    return (env.command_term.compute_forward_velocity() - env.command[:, 0]).abs() / MAX_SPEED_M_S


def yaw_rate_error(env: StepEnv) -> torch.Tensor:
    """The absolute error of the yaw rate [rad/s]."""
    return (env.scene["robot"].data.root_com_ang_vel_b.torch[:, 2] - env.command[:, 2]).abs()


def turning_error(env: StepEnv) -> torch.Tensor:
    """The absolute error of the yaw rate on tiles without a step, and zero on the others [rad/s]."""
    return yaw_rate_error(env) * env.scene.terrain.obstacle_start.isinf()


def stall(env: StepEnv) -> torch.Tensor:
    """Whether the robot is stalled."""
    return env.command_term.is_stalled


def mean_extension(env: StepEnv, stalled: bool, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The mean leg extension of the robots whose stall state equals ``stalled``, and zero for the others."""
    return leg_extension(env, asset_cfg).mean(dim=1) * (env.command_term.is_stalled == stalled)


def unnecessary_extension(env: StepEnv, asset_cfg: SceneEntityCfg, max_height_range: float | None) -> torch.Tensor:
    """The mean leg extension outside a stall, unless the ground under the wheels varies by over ``max_height_range``.

    On a step under one side, the chassis rests on the edge unless the legs stay extended.
    """
    extension = mean_extension(env, stalled=False, asset_cfg=asset_cfg)
    if max_height_range is None:
        return extension
    x, y, _ = env.scene[asset_cfg.name].data.body_link_pos_w.torch[:, env.wheels.body_ids].unbind(2)
    lowest, highest = env.scene.terrain.height_map(x, y).aminmax(dim=1)
    return extension * (highest - lowest <= max_height_range)


def stall_recovery(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The product of progress and mean leg extension during a stall."""
    return progress(env) * mean_extension(env, stalled=True, asset_cfg=asset_cfg)


def terminal_reward(env: StepEnv, termination_name: str) -> torch.Tensor:
    """An impulse when ``termination_name`` ends the episode, so that the weight is the total reward."""
    manager = env.termination_manager
    return (manager.get_term(termination_name) & manager.terminated) / env.step_dt
