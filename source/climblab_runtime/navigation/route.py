"""Tracks a batch of robots along their waypoints, and steers them. A pose is x, y [m] and heading [rad]."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from climblab_runtime.evaluation.steering import (
    MAX_YAW_RATE_RAD_S,
    compute_approach_angle,
    compute_turn_speed,
    wrap_angle,
)
from climblab_runtime.terrain.center_line import CORNER_APPROACH_M, TURN_RADIUS_M

MAX_WAYPOINT_COUNT = 64
MAX_COORDINATE_M = 1e6
PATH_TOLERANCE_M = 0.15
"""A simplified path is at most this far from the original."""
CRUISE_SPEED_M_S = 0.5
HEADING_GAIN_PER_S = 1.5
"""Yaw rate per unit of heading error."""
LATERAL_OFFSET_FACTOR = 1.5
"""Strengthens the operator's steering onto the line, because the camera sees a flight only 1.2 m ahead."""
CORNER_RANGE_M = 0.3
"""A robot can pass a corner from this far before it, plus the tracker's ``range_per_angle``."""
CORNER_ANGLE_MARGIN_RAD = 0.3
"""A robot has passed a corner once its heading error is at most this much larger for the next segment."""


class RouteLocation(NamedTuple):
    """Each robot relative to its segment and the next one. The last segment is its own next one."""

    heading_error: np.ndarray
    """The segment's heading minus the robot's [rad]."""
    lateral_offset: np.ndarray
    """How far the robot is to the left of the segment [m]."""
    remaining_length: np.ndarray
    """To the segment's end, negative beyond it [m]."""
    progress: np.ndarray
    """From the first waypoint [m]."""
    is_last: np.ndarray
    next_heading_error: np.ndarray
    next_lateral_offset: np.ndarray
    next_length: np.ndarray


class RouteTracker:
    """A robot passes a corner by turning, not by its position, because the wheels slip by a meter on a flight."""

    def __init__(self, robot_count: int, capacity: int = MAX_WAYPOINT_COUNT, range_per_angle: float = 0.8) -> None:
        """``capacity`` limits the waypoints of a route. ``range_per_angle`` extends ``CORNER_RANGE_M`` [m/rad]."""
        self._range_per_angle = range_per_angle
        self._segments = np.zeros((robot_count, capacity - 1, 5))
        """The x, y and progress of each start, the heading and the length."""
        self._last_indices = np.zeros(robot_count, int)
        self._indices = np.zeros(robot_count, int)

    def set_route(self, robot_index: int, waypoints: np.ndarray) -> None:
        """Starts a robot on the first segment of at least two ``waypoints``, shape (waypoint_count, 2)."""
        x, y = np.diff(waypoints, axis=0).T
        lengths = np.hypot(x, y)
        segments = np.column_stack([waypoints[:-1], lengths.cumsum() - lengths, np.arctan2(y, x), lengths])
        self._segments[robot_index, : len(segments)] = segments
        self._last_indices[robot_index] = len(segments) - 1
        self._indices[robot_index] = 0

    def locate_robots(self, ids: np.ndarray, poses: np.ndarray) -> RouteLocation:
        """Advances the robots ``ids`` past any corner that they have turned, and returns their locations."""
        location = self._project_poses(ids, poses)
        corner_angle = np.abs(wrap_angle(location.next_heading_error - location.heading_error))
        is_near = location.remaining_length < CORNER_RANGE_M + self._range_per_angle * corner_angle
        has_turned = np.abs(location.next_heading_error) < np.abs(location.heading_error) + CORNER_ANGLE_MARGIN_RAD
        has_passed = is_near & has_turned & ~location.is_last
        if not has_passed.any():
            return location
        self._indices[ids] += has_passed
        return self._project_poses(ids, poses)

    def _project_poses(self, ids: np.ndarray, poses: np.ndarray) -> RouteLocation:
        indices = np.minimum(self._indices[ids] + [[0], [1]], self._last_indices[ids])
        start_x, start_y, start_progress, heading, length = self._segments[ids, indices].transpose(2, 0, 1)
        x = poses[:, 0] - start_x
        y = poses[:, 1] - start_y
        along = x[0] * np.cos(heading[0]) + y[0] * np.sin(heading[0])
        across = y * np.cos(heading) - x * np.sin(heading)
        error = wrap_angle(heading - poses[:, 2])
        is_last = indices[0] == indices[1]
        return RouteLocation(
            error[0], across[0], length[0] - along, start_progress[0] + along, is_last, error[1], across[1], length[1]
        )


def follow_route(location: RouteLocation) -> tuple[np.ndarray, np.ndarray]:
    """Returns the speed [m/s] and yaw rate [rad/s] that follow a route blind, slowly until the robot is aligned."""
    is_turning = location.remaining_length < TURN_RADIUS_M
    lateral_offset = np.where(is_turning, location.next_lateral_offset, location.lateral_offset)
    cruise_speed = np.full_like(lateral_offset, CRUISE_SPEED_M_S)
    heading_error = np.where(is_turning, location.next_heading_error, location.heading_error)
    heading_error -= compute_approach_angle(LATERAL_OFFSET_FACTOR * lateral_offset, cruise_speed)
    is_near_corner = ~location.is_last & (location.remaining_length < TURN_RADIUS_M + CORNER_APPROACH_M)
    speed = compute_turn_speed(cruise_speed, heading_error / HEADING_GAIN_PER_S, is_near_corner)
    return speed, (HEADING_GAIN_PER_S * heading_error).clip(-MAX_YAW_RATE_RAD_S, MAX_YAW_RATE_RAD_S)


def measure_segment_distance(points: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Returns the distance from ``points`` to the segments from the origin to ``ends``. The last axis is x and y."""
    fractions = (points * ends).sum(axis=-1) / np.maximum(np.square(ends).sum(axis=-1), 1e-12)
    return np.linalg.norm(points - fractions.clip(0.0, 1.0)[..., None] * ends, axis=-1)


def simplify_path(path: ArrayLike) -> np.ndarray:
    """Returns the corners of ``path``, shape (point_count, 2), by the Ramer-Douglas-Peucker algorithm.

    Raises:
        ValueError: If ``path`` is not finite, has no two distinct points, or has too many corners.
    """
    points = np.asarray(path, float)
    if points.shape[1:] != (2,) or not len(points) or not (np.abs(points) < MAX_COORDINATE_M).all():
        raise ValueError(f"a path must be pairs of finite x and y, within {MAX_COORDINATE_M:g} m of the origin")
    indices = [0]
    pending_ends = [len(points) - 1]
    while pending_ends and len(indices) <= MAX_WAYPOINT_COUNT:
        offsets = points[indices[-1] : pending_ends[-1] + 1] - points[indices[-1]]
        distances = measure_segment_distance(offsets, offsets[-1])
        if distances.max() > PATH_TOLERANCE_M:
            pending_ends.append(indices[-1] + int(distances.argmax()))
        else:
            indices.append(pending_ends.pop())
    if not are_valid_waypoints(points[indices]):
        raise ValueError(f"a path must have from 2 to {MAX_WAYPOINT_COUNT} distinct corners")
    return points[indices]


def are_valid_waypoints(waypoints: np.ndarray) -> bool:
    """Returns whether a tracker can follow ``waypoints``, shape (waypoint_count, 2)."""
    is_in_range = 2 <= len(waypoints) <= MAX_WAYPOINT_COUNT and (np.abs(waypoints) < MAX_COORDINATE_M).all()
    return bool(is_in_range and np.diff(waypoints, axis=0).any(axis=1).all())
