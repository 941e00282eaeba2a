"""Observation terms, each with its mirror image and its graph nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch

from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import PSEUDOVECTOR_MIRROR, Mirror
from climblab_runtime.robots.transformwheel.constants import WHEEL_RADIUS_M, compute_extension

from .symmetry import mirrored_by_module

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from ext_transformwheel.env import StepEnv

HEIGHT_SAMPLE_OFFSETS_M = (0.0, 0.06, 0.15)
"""The distances ahead of each wheel center at which the terrain height is sampled."""
MIN_STEP_OFFSET_M = -1.2
"""The lower bound of the observed x relative to the step, and its value on tiles without a step."""

# Proprioception.


@mirrored(PSEUDOVECTOR_MIRROR)
def base_ang_vel(env: StepEnv) -> torch.Tensor:
    """The angular velocity of the chassis in its own frame [rad/s]."""
    return env.scene["robot"].data.root_com_ang_vel_b.torch


@mirrored_by_module()
def joint_pos(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The angle of one joint of each module [rad]."""
    return env.scene[asset_cfg.name].data.joint_pos.torch[:, asset_cfg.joint_ids]


@mirrored_by_module()
def joint_vel(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The velocity of one joint of each module [rad/s]."""
    return env.scene[asset_cfg.name].data.joint_vel.torch[:, asset_cfg.joint_ids]


@mirrored_by_module()
def leg_extension(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The extension of each leg joint in ``asset_cfg``, from 0 (stowed) to 1 (straight)."""
    return compute_extension(joint_pos(env, asset_cfg), torch.cos)


@mirrored_by_module(signs=(1.0, 1.0))
def last_action(env: StepEnv) -> torch.Tensor:
    """The last action, after clipping."""
    return env.action_term.processed_actions


# The robot's layout, which is constant.


@mirrored_by_module(signs=(1.0, -1.0))
def module_position(env: StepEnv) -> torch.Tensor:
    """The x of each module, from -1 (rear) to 1 (front), and then its y: 1 (left) or -1 (right)."""
    positions = env.robot_description.axle_positions[:, :2]
    return env.command.new_tensor(np.ravel(positions / positions[0], order="F")).repeat(env.num_envs, 1)


@mirrored(Mirror.from_unpaired_signs((1.0,)))
def axle_spacing(env: StepEnv) -> torch.Tensor:
    """The distance between adjacent axles [m]."""
    first_x, second_x = env.robot_description.axle_positions[:2, 0]
    return env.command.new_full((env.num_envs, 1), first_x - second_x)


# Privileged observations.


@mirrored_by_module(signs=(1.0,) * len(HEIGHT_SAMPLE_OFFSETS_M))
def terrain_height_ahead(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """The terrain height ahead of each wheel body in ``asset_cfg``, relative to the wheel's lowest point [m]."""
    data = env.scene[asset_cfg.name].data
    x, y, z = data.body_link_pos_w.torch[:, None, asset_cfg.body_ids].unbind(3)
    heading = data.heading_w.torch[:, None, None]
    offsets = x.new_tensor(HEIGHT_SAMPLE_OFFSETS_M)[:, None]
    heights = env.scene.terrain.height_map(x + offsets * heading.cos(), y + offsets * heading.sin())
    return (heights - z + WHEEL_RADIUS_M).flatten(1)


@mirrored(Mirror.from_unpaired_signs((1.0, 1.0, -1.0)))
def pose_relative_to_step(env: StepEnv) -> torch.Tensor:
    """The x of the chassis relative to the step's face [m], its height [m], and the sine of its heading."""
    data = env.scene["robot"].data
    step_x = env.scene.terrain.obstacle_start
    x, _, z = (data.root_link_pos_w.torch - env.scene.env_origins).T
    heading_sine = data.heading_w.torch.sin() * step_x.isfinite()
    return torch.stack([(x - step_x).clamp(min=MIN_STEP_OFFSET_M), z, heading_sine], dim=1)


@mirrored(Mirror.from_unpaired_signs((1.0, 1.0, 1.0)))
def stall_state(env: StepEnv) -> torch.Tensor:
    """The filtered speed ratio, whether the robot is stalled, and its remaining recovery distance [m]."""
    command = env.command_term
    return torch.stack([command.speed_ratio, command.is_stalled, command.remaining_recovery_distance], dim=1)
