"""Converts the viewer's sliders and keys to a velocity command."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from climblab_runtime.evaluation.steering import wrap_angle

SPEED_INCREMENT_COUNT = 4
"""The number of key presses from rest to the largest speed."""
HEADING_INCREMENT_RAD = math.radians(15)
MAX_HEADING_ERROR_RAD = math.radians(110)
"""The target heading leads by at most this, so that a repeating key cannot wrap it around."""
HEADING_TOLERANCE_RAD = math.radians(3)
"""A turn in place ends at this error. The command is then zero, which engages a policy's position hold."""
HEADING_GAIN_PER_S = 1.5


class ManualControl:
    """A speed and a yaw rate within ``full_stick_command``. At zero yaw rate, a moving robot holds its heading."""

    def __init__(self, full_stick_command: Sequence[float]) -> None:
        self._max_speed, _, self._max_yaw_rate = full_stick_command
        self.stop()

    def stop(self) -> None:
        """Zeroes the command."""
        self.speed = 0.0
        self.yaw_rate = 0.0
        self.target_heading: float | None = None

    def set_speed(self, speed: float) -> None:
        """Sets ``speed`` [m/s], clipped to its range."""
        self.speed = round(float(np.clip(speed, -self._max_speed, self._max_speed)), 6)

    def set_yaw_rate(self, yaw_rate: float) -> None:
        """Sets ``yaw_rate`` [rad/s], clipped to its range, instead of a target heading."""
        self.yaw_rate = float(np.clip(yaw_rate, -self._max_yaw_rate, self._max_yaw_rate))
        self.target_heading = None

    def increment_speed(self, sign: int) -> None:
        """Changes the speed by one key press."""
        self.set_speed(self.speed + sign * self._max_speed / SPEED_INCREMENT_COUNT)

    def increment_heading(self, sign: int, heading: float) -> None:
        """Turns the target heading by one key press, to the left if ``sign`` is 1. ``heading`` is the robot's [rad]."""
        self.yaw_rate = 0.0
        target_heading = wrap_angle(self._get_target_heading(heading) + sign * HEADING_INCREMENT_RAD)
        if sign * wrap_angle(target_heading - heading) < MAX_HEADING_ERROR_RAD:
            self.target_heading = target_heading

    def compute_command(self, heading: float) -> tuple[float, float]:
        """Returns the speed and yaw rate for a robot at ``heading`` [rad]."""
        if self.yaw_rate or (not self.speed and self.target_heading is None):
            return self.speed, self.yaw_rate
        self.target_heading = self._get_target_heading(heading)
        error = wrap_angle(self.target_heading - heading)
        if not self.speed and abs(error) < HEADING_TOLERANCE_RAD:
            self.target_heading = None
        return self.speed, float(np.clip(HEADING_GAIN_PER_S * error, -self._max_yaw_rate, self._max_yaw_rate))

    def _get_target_heading(self, heading: float) -> float:
        """The default is the multiple of the increment nearest to ``heading``, which aligns with a course's axes."""
        if self.target_heading is None:
            return HEADING_INCREMENT_RAD * round(heading / HEADING_INCREMENT_RAD)
        return self.target_heading
