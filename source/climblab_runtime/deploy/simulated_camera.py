"""The simulated robot's depth camera."""

from __future__ import annotations

import numpy as np

from climblab_runtime.navigation.camera_errors import CameraErrors
from climblab_runtime.navigation.depth import preprocess_depth
from climblab_runtime.navigation.navigator import ROBOT_IDS
from climblab_runtime.navigation.sensors import RayScene, SimulatedCamera

from .client import Motion
from .control_loop import ControlLoop
from .navigation import NavigationCommandSource
from .simulated import SimulatedInterface


class SimulatedDepthSource:
    """Gives a navigation command source the images of the simulated camera, with the errors of training."""

    def __init__(self, robot: SimulatedInterface, navigation: NavigationCommandSource) -> None:
        self._base_pose = robot.robot.data.qpos[:7]
        self._navigation = navigation
        self._camera = SimulatedCamera(1, CameraErrors(), np.random.default_rng(0))
        self._camera.start_episode(0, RayScene(robot.tile), self._base_pose)

    def update(self, loop: ControlLoop, motion: Motion | None, now: float) -> None:
        """Renders an image. Call this once per policy period."""
        self._camera.record_poses(self._base_pose)
        self._navigation.set_depth(preprocess_depth(self._camera.capture_images(ROBOT_IDS)[0]), now)
