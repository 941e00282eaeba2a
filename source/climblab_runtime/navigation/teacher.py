"""The scripted teacher, which knows the true pose and geometry. It also provides the truth for evaluation."""

from __future__ import annotations

import numpy as np

from .buildings import LAYOUT_DTYPE, MAX_ROUTE_LENGTH, Building
from .policy_io import Decision, StopReason
from .route import CRUISE_SPEED_M_S, RouteLocation, RouteTracker, follow_route

DESCENT_SPEED_M_S = 0.4
APPROACH_SPEED_M_S = 0.3
"""The limit within ``VIEW_RANGE_M`` of a descent or a hazard, which look alike until the camera sees over the edge."""
VIEW_RANGE_M = (0.3, 1.1)
"""The rise and the edge's direction are reported while a step edge is this far ahead of the base."""
MAX_VIEW_ANGLE_RAD = 0.9
"""They are not reported at a larger heading error."""
FLIGHT_RANGE_M = (-0.35, 0.2)
"""The robot is on a flight while a step edge is this far ahead of the base. One wheel may trail by a tread."""
ARRIVAL_CLEARANCE_M = 1.1
"""The robot has not arrived until it is this far past the last step, whatever its odometry says."""
DROP_STOP_DISTANCE_M = 0.7
OBSTACLE_STOP_DISTANCE_M = 0.6
PROBE_DISTANCES_M = np.linspace(0.0, 1.2, 25)
PROBE_OFFSETS_M = np.array([[-0.25], [0.0], [0.25]])
"""Hazards are sought at ``PROBE_DISTANCES_M`` ahead of the base, at each of these offsets to its left."""


class Teacher:
    """Follows each building's true route. Poses are in the tile's frame."""

    def __init__(self, robot_count: int) -> None:
        self.layouts = np.zeros(robot_count, LAYOUT_DTYPE)
        self.tracker = RouteTracker(robot_count, MAX_ROUTE_LENGTH, range_per_angle=0.2)

    def set_building(self, robot_index: int, building: Building) -> None:
        """Starts an episode of one robot."""
        self.layouts[robot_index] = building.layout
        self.tracker.set_route(robot_index, building.route)

    def compute_decision(
        self,
        ids: np.ndarray,
        poses: np.ndarray,
        has_route: np.ndarray | bool = True,
        is_at_goal: np.ndarray | bool = False,
    ) -> Decision:
        """Returns the decision for the robots ``ids``.

        Args:
            ids: The robots' indices.
            poses: Their true x, y and heading.
            has_route: If not, and the building has no stairs, the robot drives straight ahead.
            is_at_goal: Whether the odometry is past the last waypoint.
        """
        layouts = self.layouts[ids]
        location = self.tracker.locate_robots(ids, poses)
        has_stairs = layouts["rise"] != 0
        is_descent = layouts["rise"] < 0
        speed, yaw_rate = np.where(has_route | has_stairs, follow_route(location), [[CRUISE_SPEED_M_S], [0.0]])

        is_square = np.abs(location.heading_error) < MAX_VIEW_ANGLE_RAD
        sees_stairs = is_square & has_edge_within(layouts, location, *VIEW_RANGE_M)
        hazard_distance = measure_hazard_distance(layouts, poses)
        is_approaching = (sees_stairs & is_descent) | (hazard_distance < VIEW_RANGE_M[1])
        speed = np.where(is_approaching, speed.clip(max=APPROACH_SPEED_M_S), speed)
        is_on_flight = is_square & has_edge_within(layouts, location, *FLIGHT_RANGE_M)
        speed = np.where(is_on_flight, np.where(is_descent, DESCENT_SPEED_M_S, CRUISE_SPEED_M_S), speed)

        is_clear = ~has_stairs | (location.progress > layouts["flights"][:, 1, 1] + ARRIVAL_CLEARANCE_M)
        stop_conditions = [
            (layouts["hazard_height"] < 0) & (hazard_distance < DROP_STOP_DISTANCE_M),
            hazard_distance < OBSTACLE_STOP_DISTANCE_M,
            is_at_goal & is_clear,
        ]
        return Decision(
            speed,
            yaw_rate,
            np.where(sees_stairs, layouts["rise"], np.nan),
            np.where(sees_stairs, location.heading_error, np.nan),
            np.select(stop_conditions, [StopReason.DROP, StopReason.OBSTACLE, StopReason.ARRIVED], StopReason.NONE),
        )


def has_edge_within(layouts: np.ndarray, location: RouteLocation, near: float, far: float) -> np.ndarray:
    """Returns whether part of a flight on each robot's segment is from ``near`` to ``far`` ahead of it [m]."""
    first_edges, last_edges = layouts["flights"].T - location.progress
    is_on_segment = location.is_last | (first_edges < location.remaining_length)
    return (layouts["rise"] != 0) & ((first_edges < far) & (last_edges > near) & is_on_segment).any(axis=0)


def measure_hazard_distance(layouts: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Returns how far each robot can drive straight ahead to its hazard, or infinity beyond the probes [m]."""
    x, y, heading = poses.T[..., None, None]
    probe_x = x + PROBE_DISTANCES_M * np.cos(heading) - PROBE_OFFSETS_M * np.sin(heading)
    probe_y = y + PROBE_DISTANCES_M * np.sin(heading) + PROBE_OFFSETS_M * np.cos(heading)
    right, left = layouts["hazard_y"].T[..., None, None]
    is_inside = (probe_x > layouts["hazard_x"][:, None, None]) & (probe_y > right) & (probe_y < left)
    return np.where(is_inside, PROBE_DISTANCES_M, np.inf).min(axis=(1, 2))
