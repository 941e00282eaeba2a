"""The reset event, and the sensor randomization of the paper's Table III."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from isaaclab.managers import EventTermCfg, ManagerTermBase, SceneEntityCfg
from isaaclab.utils.math import matrix_from_quat, quat_from_euler_xyz

from ext_ctbc.robots.retargeting import scale_speed, scales_with_robot

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv
    from ext_ctbc.robots.wheeled_biped import JointRole, WheeledBiped

POSE_COUNT = 128
"""The number of precomputed upright poses, and of handover poses."""
GROUND_CLEARANCE_M = 0.002
"""The initial height of the lower wheel above the ground."""
MIN_OBSTACLE_GAP_M = 0.003
"""The smallest initial gap between a tire and the first obstacle."""
TIRE_HALF_WIDTH_M = 0.03
"""How far a tire's edge is from the wheel's center, with a margin."""

# The state in which the vendor's controller hands over to the policy after its stand-up ramp: pitched forward and
# still falling. It was measured on the vendor's MJCF. Joint values are about +y.
HANDOVER_PITCH_RAD = 1.22
HANDOVER_PITCH_RATE_RAD_S = 2.5
HANDOVER_FORWARD_VELOCITY_M_S = 0.05
HANDOVER_VERTICAL_VELOCITY_M_S = -0.75
HANDOVER_JOINT_POS_RAD: dict[JointRole, float] = {"hip": -0.9, "knee": -0.56}
HANDOVER_JOINT_VEL_RAD_S: dict[JointRole, float] = {"hip": -0.85, "knee": -1.8, "wheel": -0.8}
HANDOVER_SCALE_RANGE = (0.3, 1.1)
"""A handover pose is that state times a scale in this range. An upright pose has a scale of zero."""


def randomize_imu_orientation(env: CtbcEnv, env_ids: None, max_angle_deg: float) -> None:
    """Rotates each robot's IMU by up to ``max_angle_deg`` about each axis."""
    angles = torch.empty(3, env.num_envs, device=env.device).uniform_(-1, 1) * math.radians(max_angle_deg)
    env.imu_rotation[:] = matrix_from_quat(quat_from_euler_xyz(*angles))


def randomize_joint_offsets(
    env: CtbcEnv, env_ids: None, max_offset_rad: float, asset_cfg: SceneEntityCfg = SceneEntityCfg("robot")
) -> None:
    """Offsets the default angles, to which observations and targets are relative, as a miscalibrated encoder does."""
    default_joint_pos = env.scene[asset_cfg.name].data.default_joint_pos.torch
    offsets = torch.empty_like(default_joint_pos[:, asset_cfg.joint_ids]).uniform_(-max_offset_rad, max_offset_rad)
    default_joint_pos[:, asset_cfg.joint_ids] += offsets


class _InitialPoses(NamedTuple):
    """Initial states on level ground, with a row per pose."""

    handover_scale: torch.Tensor
    base_height: torch.Tensor
    wheel_x: torch.Tensor
    """Each wheel's forward offset from the base."""
    wheel_y: torch.Tensor
    """Each wheel's lateral offset from the base."""
    joint_pos: torch.Tensor
    joint_vel: torch.Tensor


def _sample_initial_poses(biped: WheeledBiped, joint_pos_noise: float, device: str) -> _InitialPoses:
    """Returns ``POSE_COUNT`` upright poses, followed by as many handover poses."""
    scale = np.concatenate([np.zeros(POSE_COUNT), np.linspace(*HANDOVER_SCALE_RANGE, POSE_COUNT)])
    noise = joint_pos_noise * (2 * torch.rand(len(scale), biped.joint_count).numpy() - 1)
    joint_pos = np.outer(scale, biped.convert_pitch_values(HANDOVER_JOINT_POS_RAD)) + noise + biped.standing_angles
    joint_vel = np.outer(scale, biped.convert_pitch_values(HANDOVER_JOINT_VEL_RAD_S))
    x, y, z = np.array([biped.compute_wheel_positions(angles) for angles in joint_pos]).transpose(2, 0, 1)
    pitch = scale[:, None] * HANDOVER_PITCH_RAD
    wheel_x = x * np.cos(pitch) + z * np.sin(pitch)
    wheel_z = z * np.cos(pitch) - x * np.sin(pitch)
    base_height = biped.wheel_radius + GROUND_CLEARANCE_M - wheel_z.min(axis=1)
    columns = (scale, base_height, wheel_x, y, joint_pos, joint_vel)
    return _InitialPoses(*(torch.tensor(column, dtype=torch.float32, device=device) for column in columns))


def _disable_for_other_layouts(probability: float, old: WheeledBiped, new: WheeledBiped) -> float:
    """Only the vendor's controller hands over in those poses."""
    return probability * new.has_tron1_layout


@scales_with_robot(speed=scale_speed, handover_probability=_disable_for_other_layouts)
class ResetRobotState(ManagerTermBase):
    """Places robots on the ground, facing their tile's obstacles, and samples ``env.approach_heading``."""

    def __init__(self, cfg: EventTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._poses = _sample_initial_poses(env.biped, cfg.params["joint_pos_noise"], self.device)

    def __call__(
        self,
        env: CtbcEnv,
        env_ids: torch.Tensor | slice,
        distance: tuple[float, float],
        heading_error: float,
        oblique: float = 0.0,
        oblique_probability: float = 1.0,
        lateral_offset: float = 0.0,
        speed: float = 0.0,
        joint_pos_noise: float = 0.0,
        handover_probability: float = 0.0,
        align_on_narrow_tiles: bool = True,
        narrow_lateral_offset: float = 0.0,
        narrow_heading_error: float = 0.0,
    ) -> None:
        """Writes the root and joint states of ``env_ids``.

        Args:
            distance: The range of distances from the leading wheel's center to the first obstacle [m]. A sample
                below the wheel's radius puts the wheel against the obstacle.
            heading_error: The maximum difference between the robot's heading and its approach heading [deg].
            oblique: The maximum angle between the approach heading and the obstacle's normal [deg].
            oblique_probability: The fraction of episodes in which that angle is not zero.
            lateral_offset: The maximum distance from the tile's center line [m].
            speed: The maximum initial rolling speed, in either direction, unless against the obstacle [m/s].
            joint_pos_noise: The maximum offset of each joint angle [rad].
            handover_probability: The fraction of episodes on tiles without obstacles that start in a handover pose.
            align_on_narrow_tiles: Whether the approach heading is zero on a tile of finite width.
            narrow_lateral_offset: Replaces ``lateral_offset`` on those tiles [m].
            narrow_heading_error: Added to ``heading_error`` on those tiles [deg].
        """
        terrain = env.scene.terrain
        obstacle_start = terrain.obstacle_start[env_ids]
        samples = torch.rand(4, len(obstacle_start), device=self.device)
        distance_sample, oblique_sample, handover_sample, pose_sample = samples
        heading_sample, error_sample, offset_sample, speed_sample = torch.empty_like(samples).uniform_(-1, 1)

        is_handover = obstacle_start.isinf() & (handover_sample < handover_probability)
        pose_ids = ((pose_sample + is_handover) * POSE_COUNT).long().clamp_(max=2 * POSE_COUNT - 1)
        pose = _InitialPoses(*(column[pose_ids] for column in self._poses))

        is_narrow = terrain.width[env_ids].isfinite() & align_on_narrow_tiles
        is_oblique = (oblique_sample < oblique_probability) & ~is_narrow
        approach_heading = heading_sample * math.radians(oblique) * is_oblique
        env.approach_heading[env_ids] = approach_heading
        yaw = approach_heading + error_sample * torch.deg2rad(heading_error + is_narrow * narrow_heading_error)

        leading_wheel_x = (pose.wheel_x * yaw.cos()[:, None] - pose.wheel_y * yaw.sin()[:, None]).amax(dim=1)
        min_distance = env.biped.wheel_radius + MIN_OBSTACLE_GAP_M + TIRE_HALF_WIDTH_M * yaw.sin().abs()
        sampled_distance = distance[0] + distance_sample * (distance[1] - distance[0])
        x = (obstacle_start - sampled_distance.maximum(min_distance) - leading_wheel_x).nan_to_num(posinf=0.0)
        y = offset_sample * torch.where(is_narrow, narrow_lateral_offset, lateral_offset)
        position = terrain.env_origins[env_ids] + torch.stack([x, y, pose.base_height], dim=1)
        rolling_speed = speed_sample * speed * (sampled_distance > min_distance)
        _write_state(env, env_ids, pose, position, yaw, rolling_speed)


def _write_state(
    env: CtbcEnv,
    env_ids: torch.Tensor | slice,
    pose: _InitialPoses,
    position: torch.Tensor,
    yaw: torch.Tensor,
    rolling_speed: torch.Tensor,
) -> None:
    cos = yaw.cos()
    sin = yaw.sin()
    zero = torch.zeros_like(yaw)
    orientation = quat_from_euler_xyz(zero, pose.handover_scale * HANDOVER_PITCH_RAD, yaw)
    forward_velocity = rolling_speed + pose.handover_scale * HANDOVER_FORWARD_VELOCITY_M_S
    vertical_velocity = pose.handover_scale * HANDOVER_VERTICAL_VELOCITY_M_S
    pitch_rate = pose.handover_scale * HANDOVER_PITCH_RATE_RAD_S
    linear_velocity = [forward_velocity * cos, forward_velocity * sin, vertical_velocity]
    angular_velocity = [-pitch_rate * sin, pitch_rate * cos, zero]
    wheel_velocity = rolling_speed[:, None] * env.wheel_signs / env.biped.wheel_radius
    pose.joint_vel[:, env.entities.wheels.joint_ids] += wheel_velocity

    root_pose = torch.cat([position, orientation], dim=1)
    root_velocity = torch.stack(linear_velocity + angular_velocity, dim=1)
    env.robot.write_root_link_pose_to_sim_index(root_pose=root_pose, env_ids=env_ids, skip_forward=True)
    env.robot.write_root_com_velocity_to_sim_index(root_velocity=root_velocity, env_ids=env_ids, skip_forward=True)
    env.robot.write_joint_state_to_sim_index(position=pose.joint_pos, velocity=pose.joint_vel, env_ids=env_ids)
