"""Height scans in MuJoCo, with the conventions of Isaac Lab's ``RayCaster``."""

from __future__ import annotations

import copy

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from climblab_runtime.io.manifest import RayCasterSpec

TERRAIN_GROUP_MASK = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class RayCaster:
    """Casts rays at the terrain of a model. They pass through the robot."""

    def __init__(self, model: mujoco.MjModel, spec: RayCasterSpec) -> None:
        self._spec = spec
        self._starts = np.array(spec.starts)
        self._directions = np.array(spec.directions)
        self._model = copy.copy(model)
        self._model.geom_group[:] = model.geom_bodyid != 0
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)

    def scan_heights(self, position: np.ndarray, quat: np.ndarray) -> np.ndarray:
        """Returns the height of ``position`` above each ray's hit point [m], or minus infinity for a miss.

        ``position`` and ``quat`` (w, x, y, z) are the base's pose.
        """
        rotation = Rotation.from_quat(quat, scalar_first=True).as_matrix()
        starts = self._starts
        directions = self._directions
        if self._spec.alignment == "base":
            starts = starts @ rotation.T
            directions = directions @ rotation.T
        elif self._spec.alignment == "yaw":
            starts = Rotation.from_euler("z", np.arctan2(rotation[1, 0], rotation[0, 0])).apply(starts)
        distances = np.array([self._cast_ray(*ray) for ray in zip(position + starts, directions, strict=True)])
        is_hit = (distances >= 0) & (distances <= self._spec.max_distance)
        return np.where(is_hit, -starts[:, 2] - distances * directions[:, 2], -np.inf)

    def _cast_ray(self, start: np.ndarray, direction: np.ndarray) -> float:
        return mujoco.mj_ray(self._model, self._data, start, direction, TERRAIN_GROUP_MASK, True, -1, None)
