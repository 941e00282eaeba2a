"""Runs the high-level policy of one robot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import policy_io
from .depth import is_usable
from .policy_io import Decision, StopReason
from .route import RouteTracker

if TYPE_CHECKING:
    from .bundle import NavigationBundle

ROBOT_IDS = np.zeros(1, int)
"""The indices of a batch of one robot."""
GOAL_RANGE_M = 1.5
"""Stairs that are first seen within this distance of a route's end are not on the route."""


class Navigator:
    """Follows waypoints. Without any, its decisions are for ``assist_driver``."""

    def __init__(self, bundle: NavigationBundle) -> None:
        self.tracker = RouteTracker(1)
        self._policy = bundle.create_policy()
        self._waypoints: np.ndarray | None = None
        self._route_length = np.inf
        self._has_stairs_on_route = False
        self._has_arrived = False
        self._previous_poses: np.ndarray | None = None

    def compute_decision(
        self, grid: np.ndarray, pose: np.ndarray, gravity: np.ndarray, waypoints: np.ndarray | None
    ) -> Decision:
        """Runs one high-level step, and returns a batch of one decision.

        Args:
            grid: From ``preprocess_depth``.
            pose: The odometry's x, y and heading.
            gravity: From ``filter_gravity``.
            waypoints: At least two, in the odometry's frame. Another array than the last call's starts a new route.
        """
        if waypoints is not None and waypoints is not self._waypoints:
            self.tracker.set_route(0, waypoints)
            self._route_length = np.hypot(*np.diff(waypoints, axis=0).T).sum()
            self._has_stairs_on_route = self._has_arrived = False
        self._waypoints = waypoints
        poses = np.array([pose])
        previous_poses = poses if self._previous_poses is None else self._previous_poses
        self._previous_poses = poses
        location = self.tracker.locate_robots(ROBOT_IDS, poses)
        outputs = self._policy.compute_action(
            policy_io.encode_depth(grid[None], gravity[None])[0],
            policy_io.encode_motion(poses, previous_poses, gravity[None])[0],
            policy_io.encode_route(location, np.array([waypoints is not None]))[0],
        )
        decision = policy_io.decode_outputs(outputs[None], is_usable(grid[None]))
        if waypoints is None:
            return decision

        # The network continues past the goal while it sees stairs. Only after stairs is the odometry that inexact.
        remaining_length = self._route_length - location.progress[0]
        self._has_stairs_on_route |= bool(np.isfinite(decision.rise[0]) and remaining_length > GOAL_RANGE_M)
        self._has_arrived |= bool(location.is_last[0] and remaining_length < 0 and not self._has_stairs_on_route)
        if not self._has_arrived:
            return decision
        return decision._replace(speed=np.zeros(1), yaw_rate=np.zeros(1), stop_reason=np.array([StopReason.ARRIVED]))
