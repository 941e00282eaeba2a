"""The route command: inexact waypoints in the frame of a drifting odometry."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import CommandTerm

from climblab_runtime.navigation import policy_io
from climblab_runtime.navigation.buildings import MAX_ROUTE_LENGTH
from climblab_runtime.navigation.route import RouteTracker, follow_route
from climblab_runtime.navigation.sensors import DriftingOdometry
from climblab_runtime.navigation.teacher import Teacher
from climblab_runtime.robots.wheeled_biped.randomization import GRAVITY_NOISE
from ext_ctbc.mdp import observations as obs

if TYPE_CHECKING:
    from .env import NavigationEnv
    from .term_cfgs import WaypointCommandCfg

ASSIST_RANGE_M = 1.3
"""An assisted robot keeps its waypoints until it is this close to its stairs, where a driver would have brought it."""


class WaypointCommand(CommandTerm):
    """``command`` is the policy's route features. Each array has a row per robot, as of its last high-level step."""

    cfg: WaypointCommandCfg
    _env: NavigationEnv

    def __init__(self, cfg: WaypointCommandCfg, env: NavigationEnv) -> None:
        super().__init__(cfg, env)
        count = self.num_envs
        self.teacher = Teacher(count)
        self.odometry = DriftingOdometry(count, env.step_dt, env.rng)
        self.waypoints: dict[int, np.ndarray] = {}
        self.has_route = np.ones(count, bool)
        self.gravity = np.zeros((count, 3))
        """The moving average of the IMU's noisy reading."""
        self.motion_features = np.zeros((count, len(policy_io.MOTION_SIGNS)), np.float32)
        self.teacher_outputs = np.zeros((count, len(policy_io.OUTPUT_SCALES)), np.float32)
        self.blind_commands = np.zeros((count, 2))
        """The speed and yaw rate that would follow the waypoints by odometry alone."""
        self.driver_commands = np.full((count, 2), np.nan)
        """The speed and yaw rate of a driver whom the policy assists, or NaN."""
        self._tracker = RouteTracker(count, MAX_ROUTE_LENGTH)
        self._route_features = np.zeros((count, len(policy_io.ROUTE_SIGNS)), np.float32)
        self._previous_poses = np.zeros((count, 3))
        self._is_assisted = np.zeros(count, bool)

    @property
    def command(self) -> torch.Tensor:
        """The values of ``encode_route``."""
        return torch.from_numpy(self._route_features).to(self.device)

    def set_command(self, env_ids: torch.Tensor, speed: float, yaw_rate: float) -> None:
        """Replaces the routes of ``env_ids`` by a driver's command, until their next reset."""
        env_indices = env_ids.cpu().numpy()
        self.driver_commands[env_indices] = speed, yaw_rate
        self.has_route[env_indices] = False

    def start_episodes(self, env_indices: np.ndarray) -> None:
        """Samples the waypoints and the odometry's errors of robots that are at their initial poses."""
        env = self._env
        poses = self.read_true_poses()
        wheel_travel = self._read_wheel_travel()
        for index in env_indices:
            building = env.get_building(index)
            self.waypoints[index] = building.sample_waypoints(env.rng)
            self._tracker.set_route(index, self.waypoints[index])
            self.teacher.set_building(index, building)
            self.odometry.start_episode(index, poses[index], wheel_travel[index])
            self._is_assisted[index] = len(building.route) == 2 and env.rng.random() < self.cfg.assist_probability
        self.has_route[env_indices] = True
        self.driver_commands[env_indices] = np.nan
        self.gravity[env_indices] = 0.0, 0.0, -1.0
        self._previous_poses[env_indices] = poses[env_indices]
        self._update_features(env_indices)

    def read_true_poses(self) -> np.ndarray:
        """Returns each base's x, y and heading in its tile."""
        return np.column_stack([self._env.read_base_poses()[:, :2], self._env.now.heading.nan_to_num().cpu()])

    def _update_command(self) -> None:
        env = self._env
        gyro, gravity = (values.nan_to_num().cpu().numpy() for values in (obs.gyro(env), obs.gravity(env)))
        gravity += env.rng.uniform(-GRAVITY_NOISE, GRAVITY_NOISE, gravity.shape)
        self.gravity = policy_io.filter_gravity(self.gravity, gravity)
        self.odometry.update(self._read_wheel_travel(), gyro, gravity)
        if len(ids := env.find_deciding_robots()):
            self._update_features(ids)

    def _update_features(self, ids: np.ndarray) -> None:
        true_poses = self.read_true_poses()[ids]
        stairs_distance = self._env.scene.terrain.obstacle_start.cpu().numpy()[ids] - true_poses[:, 0]
        is_in_range = (self.teacher.layouts["rise"][ids] == 0) | (stairs_distance < ASSIST_RANGE_M)
        self.has_route[ids] &= ~(self._is_assisted[ids] & is_in_range)
        has_route = self.has_route[ids]

        poses = self.odometry.poses[ids]
        location = self._tracker.locate_robots(ids, poses)
        self._route_features[ids] = policy_io.encode_route(location, has_route)
        self.motion_features[ids] = policy_io.encode_motion(poses, self._previous_poses[ids], self.gravity[ids])
        self._previous_poses[ids] = poses
        self.blind_commands[ids] = np.transpose(follow_route(location))
        is_at_goal = has_route & location.is_last & (location.remaining_length < 0)
        decision = self.teacher.compute_decision(ids, true_poses, has_route, is_at_goal)
        self.teacher_outputs[ids] = policy_io.encode_decision(decision)

    def _read_wheel_travel(self) -> np.ndarray:
        env = self._env
        angles = env.robot.data.joint_pos.torch[:, env.entities.wheels.joint_ids] * env.wheel_signs
        return env.biped.wheel_radius * angles.mean(dim=1).nan_to_num().cpu().numpy()

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        """Does nothing: a route lasts for an episode."""

    def _update_metrics(self) -> None:
        """Does nothing: the terminations measure the episodes."""
