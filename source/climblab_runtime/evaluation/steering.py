"""The operator's steering laws. Training runs them on torch tensors, and evaluation on NumPy arrays."""

from __future__ import annotations

import math
from typing import Any, TypeVar

ArrayT = TypeVar("ArrayT", bound=Any)
"""A NumPy array or a torch tensor."""

MAX_YAW_RATE_RAD_S = 0.6
"""The limit of the yaw rate command."""
LATERAL_GAIN_RAD_PER_M = 1.5
"""Approach angle to the center line per unit of lateral offset."""
MAX_APPROACH_ANGLE_RAD = 0.5
"""The limit of the approach angle, which keeps a robot far from the center line from circling."""
CORNER_SPEED_M_S = 0.3
"""The speed limit before a corner."""
PIVOT_SPEED_M_S = 0.1
"""The speed limit in a turn while the heading error is large."""
ALIGNMENT_RANGE_RAD = (0.05, 0.3)
"""Over this range of heading errors, the speed in a turn falls linearly to ``PIVOT_SPEED_M_S``."""


def compute_yaw_rate(
    heading_error: ArrayT, lateral_offset: ArrayT, speed: ArrayT, max_yaw_rate: float = MAX_YAW_RATE_RAD_S
) -> ArrayT:
    """Returns the yaw rate command [rad/s] that steers onto a straight center line. Inputs are arrays or tensors.

    Args:
        heading_error: The line's heading minus the robot's, within [-pi, pi] [rad].
        lateral_offset: How far the robot is to the left of the line, looking along the line's heading [m].
        speed: The commanded forward speed. Only its sign is used: at zero, ``lateral_offset`` has no effect.
        max_yaw_rate: The limit of the result [rad/s].
    """
    return (heading_error - compute_approach_angle(lateral_offset, speed)).clip(-max_yaw_rate, max_yaw_rate)


def compute_approach_angle(lateral_offset: ArrayT, speed: ArrayT) -> ArrayT:
    """Returns how far to the right of the line's heading a robot should head [rad]. See :func:`compute_yaw_rate`."""
    direction = 1.0 * (speed > 0) - 1.0 * (speed < 0)
    return direction * (lateral_offset * LATERAL_GAIN_RAD_PER_M).clip(-MAX_APPROACH_ANGLE_RAD, MAX_APPROACH_ANGLE_RAD)


def compute_turn_speed(speed: ArrayT, heading_error: ArrayT, is_approaching_corner: ArrayT) -> ArrayT:
    """Returns ``speed`` [m/s], reduced in a turn: before each corner, and until the robot is aligned after it.

    ``heading_error`` [rad] includes the approach angle, so that it tends to zero at any lateral offset.
    """
    aligned_speed = speed + is_approaching_corner * (speed.clip(-CORNER_SPEED_M_S, CORNER_SPEED_M_S) - speed)
    low, high = ALIGNMENT_RANGE_RAD
    misalignment = ((abs(heading_error) - low) / (high - low)).clip(0.0, 1.0)
    return aligned_speed + misalignment * (speed.clip(-PIVOT_SPEED_M_S, PIVOT_SPEED_M_S) - aligned_speed)


def wrap_angle(angle: ArrayT) -> ArrayT:
    """Returns ``angle`` within [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi
