"""The reset distribution, and the randomization of motor strength."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.utils.math import quat_from_euler_xyz

from climblab_runtime.robots.transformwheel.constants import MAX_REACH_M
from climblab_runtime.robots.transformwheel.trials import TRACK_WIDTH_M

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from ext_transformwheel.env import StepEnv


def randomize_motor_strength(env: StepEnv, env_ids: None, scale_range: tuple[float, float]) -> None:
    """Samples a scale factor on the torque of every motor."""
    env.action_term.strength.uniform_(*scale_range)


def reset_before_step(
    env: StepEnv,
    env_ids: torch.Tensor | slice,
    distance_range: tuple[float, float],
    max_heading_error_deg: float,
    max_approach_angle_deg: float,
    asset_cfg: SceneEntityCfg,
) -> None:
    """Resets robots at rest in their default pose, before the step or at the center of a flat tile.

    Args:
        env: The environment.
        env_ids: The environments to reset.
        distance_range: The range of distances from the chassis's center to the step [m], clamped to avoid overlap.
        max_heading_error_deg: The bound of a uniform heading error, which is added to the approach angle.
        max_approach_angle_deg: The bound of a uniform angle from the step's normal.
        asset_cfg: The robot, and the joints that get a uniformly random angle.
    """
    terrain = env.scene.terrain
    robot = env.scene[asset_cfg.name]
    step_x = terrain.obstacle_start[env_ids]
    approach_sample, error_sample, lateral_sample = step_x.new_empty(3, len(step_x)).uniform_(-1, 1)
    min_distance = env.robot_description.axle_positions[0, 0] + MAX_REACH_M
    x = (step_x - torch.empty_like(step_x).uniform_(*distance_range).clamp_(min=min_distance)).nan_to_num(posinf=0.0)
    z = robot.data.default_root_pose.torch[env_ids, 2]
    position = terrain.env_origins[env_ids] + torch.stack([x, lateral_sample * TRACK_WIDTH_M, z], dim=1)
    yaw = torch.deg2rad(approach_sample * max_approach_angle_deg + error_sample * max_heading_error_deg)
    pose = torch.cat([position, quat_from_euler_xyz(torch.zeros_like(yaw), torch.zeros_like(yaw), yaw)], dim=1)
    joint_pos = robot.data.default_joint_pos.torch[env_ids].clone()
    joint_pos[:, asset_cfg.joint_ids] = joint_pos[:, asset_cfg.joint_ids].uniform_(-math.pi, math.pi)

    robot.write_root_link_pose_to_sim_index(root_pose=pose, env_ids=env_ids, skip_forward=True)
    robot.write_root_com_velocity_to_sim_index(root_velocity=x.new_zeros(len(x), 6), env_ids=env_ids, skip_forward=True)
    robot.write_joint_state_to_sim_index(position=joint_pos, velocity=torch.zeros_like(joint_pos), env_ids=env_ids)
