"""The simulated depth camera and odometry of a batch of robots, for every simulator."""

from __future__ import annotations

import math

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from climblab_runtime.readings import compute_heading_rate
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain.ground import Tile

from .camera_errors import CameraErrors
from .depth import CAMERA_POSITION_M, DEPTH_RANGE_M, GRID_SHAPE, RAY_VECTORS

RAY_LENGTHS = np.linalg.norm(RAY_VECTORS, axis=-1).ravel()
RAY_DIRECTIONS = RAY_VECTORS.reshape(-1, 3) / RAY_LENGTHS[:, None]
SCENE_MEMORY_BYTES = 1 << 18
"""The size of MuJoCo's arena for one tile."""
DEPTH_NOISE_M = (0.005, 0.01)
"""The standard deviation of a depth is the first value, plus the second times the squared depth in meters."""
HOLE_PROBABILITY = 0.03
EDGE_HOLE_PROBABILITY = 0.15
"""Added where the depth differs by ``EDGE_DEPTH_M`` from that of the ray above."""
EDGE_DEPTH_M = 0.15
PATCH_PROBABILITY = 0.15
"""That an image has a rectangular hole, of up to a third of its height and width."""
MAX_DEPTH_SCALE_ERROR = 0.01
MAX_MOUNT_SHIFT_M = 0.01
MAX_ODOMETRY_SCALE_ERROR = 0.02
MAX_YAW_DRIFT_RAD_S = math.radians(0.2)


class RayScene:
    """The terrain of one tile. Rays pass through the robot."""

    def __init__(self, tile: Tile) -> None:
        spec = mujoco.MjSpec()
        spec.memory = SCENE_MEMORY_BYTES
        self._model = build_world(spec, tile)
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)

    def cast_rays(self, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Returns the distance along each of the unit ``directions``, shape (ray_count, 3), or -1 for a miss."""
        count = len(directions)
        distances = np.empty(count)
        geom_ids = np.empty(count, np.int32)
        cutoff = DEPTH_RANGE_M[1] * RAY_LENGTHS.max()
        mujoco.mj_multiRay(
            self._model,
            self._data,
            origin,
            directions.ravel(),
            None,
            True,
            -1,
            geom_ids,
            distances,
            None,
            count,
            cutoff,
        )
        return distances


class SimulatedCamera:
    """Renders 16-bit depth images with one pixel per ray of the grid. Poses are in the tile's frame."""

    def __init__(self, robot_count: int, errors: CameraErrors, rng: np.random.Generator) -> None:
        self.origins = np.zeros((robot_count, 3))
        """Each camera's position at its last image."""
        self.hit_points = np.zeros((robot_count, len(RAY_DIRECTIONS), 3))
        """Where each ray of that image ended."""
        self._errors = errors
        self._rng = rng
        self._scenes: dict[int, RayScene] = {}
        self._poses = np.zeros((errors.latency_steps[1] + 1, robot_count, 7))
        """The base's position and quaternion (w, x, y, z) in the last steps, newest first."""
        self._mount_rotations = np.zeros((robot_count, 3, 3))
        self._mount_positions = np.zeros((robot_count, 3))
        self._depth_scales = np.ones(robot_count)

    def start_episode(self, robot_index: int, scene: RayScene, pose: np.ndarray) -> None:
        """Puts a robot in ``scene`` at ``pose``, and samples its camera's mounting and scale errors."""
        rng = self._rng
        axis = rng.normal(size=3)
        rotation_vector = axis / np.linalg.norm(axis) * math.radians(rng.uniform(*self._errors.mount_error_deg))
        self._scenes[robot_index] = scene
        self._poses[:, robot_index] = pose
        self._mount_rotations[robot_index] = Rotation.from_rotvec(rotation_vector).as_matrix()
        self._mount_positions[robot_index] = CAMERA_POSITION_M + MAX_MOUNT_SHIFT_M * rng.uniform(-1, 1, 3)
        self._depth_scales[robot_index] = 1 + MAX_DEPTH_SCALE_ERROR * rng.uniform(-1, 1)

    def record_poses(self, poses: np.ndarray) -> None:
        """Stores every base's position and quaternion. Call this once per low-level policy step."""
        self._poses[1:] = self._poses[:-1]
        self._poses[0] = poses

    def capture_images(self, ids: np.ndarray) -> np.ndarray:
        """Returns the depth images of the robots ``ids`` [mm], as uint16 of shape (len(ids), *GRID_SHAPE)."""
        poses = self._poses[self._rng.integers(*self._errors.latency_steps, len(ids), endpoint=True), ids]
        rotations = Rotation.from_quat(poses[:, 3:], scalar_first=True).as_matrix()
        origins = poses[:, :3] + np.einsum("nij,nj->ni", rotations, self._mount_positions[ids])
        directions = RAY_DIRECTIONS @ (rotations @ self._mount_rotations[ids]).transpose(0, 2, 1)
        distances = np.array(
            [self._scenes[index].cast_rays(*rays) for index, *rays in zip(ids, origins, directions, strict=True)]
        )
        depths = np.where(distances < 0, np.inf, distances / RAY_LENGTHS).clip(max=DEPTH_RANGE_M[1])
        self.origins[ids] = origins
        self.hit_points[ids] = origins[:, None] + directions * (depths * RAY_LENGTHS)[..., None]
        return self._add_noise((depths * self._depth_scales[ids, None]).reshape(-1, *GRID_SHAPE))

    def _add_noise(self, depths: np.ndarray) -> np.ndarray:
        rng = self._rng
        scale = self._errors.noise_scale
        is_edge = np.abs(np.diff(depths, axis=1, prepend=depths[:, :1])) > EDGE_DEPTH_M
        is_hole = rng.random(depths.shape) < scale * (HOLE_PROBABILITY + EDGE_HOLE_PROBABILITY * is_edge)
        is_in_rows, is_in_columns = (
            np.abs(np.linspace(0, 1, count) - rng.random((len(depths), 1))) < rng.random((len(depths), 1)) / 6
            for count in GRID_SHAPE
        )
        has_patch = rng.random((len(depths), 1, 1)) < scale * PATCH_PROBABILITY
        is_hole |= has_patch & is_in_rows[:, :, None] & is_in_columns[:, None]
        depths = rng.normal(depths, scale * (DEPTH_NOISE_M[0] + DEPTH_NOISE_M[1] * depths**2))
        return (1000 * depths * ~is_hole).clip(0, np.iinfo(np.uint16).max).round().astype(np.uint16)


class DriftingOdometry:
    """Integrates the wheels' travel and the gyro, with slip, a scale error and a yaw drift."""

    def __init__(self, robot_count: int, period: float, rng: np.random.Generator) -> None:
        self.poses = np.zeros((robot_count, 3))
        """x, y and heading. Each episode's odometry starts at the true pose."""
        self._period = period
        self._rng = rng
        self._wheel_travel = np.zeros(robot_count)
        self._scales = np.ones(robot_count)
        self._yaw_drifts = np.zeros(robot_count)

    def start_episode(self, robot_index: int, pose: np.ndarray, wheel_travel: float) -> None:
        """Sets a robot's pose, and samples its errors."""
        self.poses[robot_index] = pose
        self._wheel_travel[robot_index] = wheel_travel
        self._scales[robot_index] = 1 + MAX_ODOMETRY_SCALE_ERROR * self._rng.choice([-1, 1])
        self._yaw_drifts[robot_index] = MAX_YAW_DRIFT_RAD_S * self._rng.uniform(-1, 1)

    def update(self, wheel_travel: np.ndarray, gyro: np.ndarray, gravity: np.ndarray) -> None:
        """Advances one period. ``wheel_travel`` is each robot's mean wheel angle times the wheel's radius [m]."""
        distance = self._scales * (wheel_travel - self._wheel_travel)
        self._wheel_travel[:] = wheel_travel
        x, y, heading = self.poses.T
        heading += self._period * (compute_heading_rate(gyro.T, gravity.T) + self._yaw_drifts)
        x += distance * np.cos(heading)
        y += distance * np.sin(heading)
