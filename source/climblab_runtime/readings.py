"""The sensor readings that a controller receives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Readings(NamedTuple):
    """One robot's sensor values, in SI units."""

    gyro: np.ndarray
    """The angular velocity in the IMU's frame."""
    gravity: np.ndarray
    """The direction of gravity in the IMU's frame: (0, 0, -1) when upright."""
    angles: np.ndarray
    speeds: np.ndarray
    privileged: np.ndarray = np.empty(0)
    """The values of the bundle's ``NetworkSpec.privileged_inputs``, which only a simulator provides."""


def compute_projected_gravity(quat: np.ndarray) -> np.ndarray:
    """Returns gravity's direction in a body's frame. ``quat`` is (w, x, y, z), as in MuJoCo and the LimX SDK."""
    w, x, y, z = quat
    return np.array([2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1])


def compute_heading(quat: Sequence[float]) -> float:
    """Returns a body's yaw angle [rad]. ``quat`` is (w, x, y, z)."""
    w, x, y, z = quat
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def compute_heading_rate(gyro: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Returns the rate of a body's yaw angle [rad/s]. The first axis of both arguments is x, y and z in its frame."""
    lateral_norm = np.maximum(gravity[1] ** 2 + gravity[2] ** 2, 1e-6)
    return -np.sqrt(gravity[0] ** 2 + lateral_norm) * (gyro[1] * gravity[1] + gyro[2] * gravity[2]) / lateral_norm
