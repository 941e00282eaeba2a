"""One navigation episode in MuJoCo."""

from __future__ import annotations

from typing import Any, cast

import mujoco
import numpy as np

from climblab_runtime.interfaces import Episode
from climblab_runtime.robots.wheeled_biped.episode import BipedEpisode
from climblab_runtime.robots.wheeled_biped.family import WheeledBipedFamily
from climblab_runtime.robots.wheeled_biped.joints import get_wheel_joint_ids
from climblab_runtime.robots.wheeled_biped.simulation import SimulatedBiped

from .buildings import Building
from .bundle import NavigationBundle
from .depth import preprocess_depth
from .navigator import ROBOT_IDS, Navigator
from .policy_io import DECIMATION, assist_driver, decode_outputs, encode_decision, filter_gravity
from .route import follow_route
from .scoring import NavigationScorer
from .sensors import DriftingOdometry, RayScene, SimulatedCamera
from .teacher import Teacher
from .trials import MAX_START_HEADING_DEG, NavigationTrial


class NavigationEpisode(Episode):
    """Commands an episode of the low-level policy. A command that is passed to :meth:`step` is assisted."""

    robot: SimulatedBiped

    def __init__(
        self,
        bundle: NavigationBundle,
        world: mujoco.MjModel,
        building: Building,
        trial: NavigationTrial,
        rng: np.random.Generator,
        randomize: bool,
        **conditions: Any,
    ) -> None:
        """The camera and the odometry have their errors even without ``randomize``."""
        episode = WheeledBipedFamily().create_episode(
            bundle.low_level, world, building, trial, rng, randomize, **conditions
        )
        self._low_level = cast(BipedEpisode, episode)
        self.robot = self._low_level.robot
        self.dt = episode.dt
        offset, heading = rng.uniform(-1, 1, 2) * (trial.max_lateral_offset, np.radians(MAX_START_HEADING_DEG))
        self.robot.reset_pose(building.obstacle_start, rng.uniform(*trial.distance), offset, heading)
        self._scorer = NavigationScorer(1, self.dt)
        self._scorer.start_episodes(ROBOT_IDS, trial, building, self.robot.mass)

        assert bundle.low_level.position_hold
        self._rolling_radii = np.array(bundle.low_level.position_hold.rolling_radii)
        self._follower = trial.follower
        self._navigator = Navigator(bundle)
        self._teacher = Teacher(1)
        self._teacher.set_building(0, building)
        self._waypoints = building.sample_waypoints(rng)
        self._camera = SimulatedCamera(1, trial.camera_errors, rng)
        self._camera.start_episode(0, RayScene(building), self.robot.data.qpos[:7])
        self._odometry = DriftingOdometry(1, self.dt, rng)
        self._odometry.start_episode(0, self._read_true_pose(), self._read_wheel_travel())
        self._gravity = np.array([0.0, 0.0, -1.0])
        self._step_count = 0

    @property
    def record(self) -> np.ndarray:
        """The scorer's record of this episode."""
        return self._scorer.records[0]

    def step(self, command: np.ndarray | None = None) -> bool:
        """Runs one low-level step, after a high-level one if that is due. Returns whether the episode has ended."""
        if self._step_count % DECIMATION == 0:
            self._command = self._compute_command(command)
        self._step_count += 1
        self._low_level.simulate_step(self._low_level.compute_output(self._command))
        readings = self.robot.read_sensors()
        self._gravity = filter_gravity(self._gravity, readings.gravity)
        self._odometry.update(np.array([self._read_wheel_travel()]), readings.gyro[None], readings.gravity[None])
        self._camera.record_poses(self.robot.data.qpos[:7])
        return bool(self._scorer.update(self.robot.get_sample())[0])

    def _compute_command(self, driver_command: np.ndarray | None) -> np.ndarray:
        grid = preprocess_depth(self._camera.capture_images(ROBOT_IDS)[0])
        waypoints = self._waypoints if driver_command is None else None
        decision = self._navigator.compute_decision(grid, self._odometry.poses[0], self._gravity, waypoints)
        if driver_command is not None:
            return assist_driver(decision, *driver_command[::2])[0]
        if self._follower == "blind":
            speed, yaw_rate = follow_route(self._navigator.tracker.locate_robots(ROBOT_IDS, self._odometry.poses))
            return np.concatenate([speed, [0.0], yaw_rate])
        truth = self._teacher.compute_decision(ROBOT_IDS, self._read_true_pose()[None])
        if self._follower == "teacher":
            decision = decode_outputs(encode_decision(truth), np.ones(1, bool))
        self._scorer.score_decisions(ROBOT_IDS, decision, truth)
        return decision.command[0]

    def _read_true_pose(self) -> np.ndarray:
        return np.append(self.robot.data.qpos[:2], self.robot.heading)

    def _read_wheel_travel(self) -> float:
        angles, _ = self.robot.read_joints()
        return float(angles[get_wheel_joint_ids(len(angles))] @ self._rolling_radii / 2)
