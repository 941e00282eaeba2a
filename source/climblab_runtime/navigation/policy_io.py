"""The high-level policy's inputs and outputs for a batch of robots, in training and at run time alike."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S, wrap_angle

from .depth import GRID_SHAPE, compute_heights
from .route import CRUISE_SPEED_M_S, RouteLocation

DECIMATION = 10
"""The number of low-level policy steps in a high-level one."""
GRAVITY_FILTER_FACTOR = 0.35
"""The weight of each low-level step in the moving average of gravity, whose lag then resembles the camera's."""
HEIGHT_SCALE_M = 0.25
MOTION_SIGNS = (1.0, -1.0, 1.0, -1.0)
"""The mirror image of each value of :func:`encode_motion`."""
ROUTE_SIGNS = (1.0, -1.0, 1.0, -1.0, 1.0, 1.0, 1.0, -1.0, 1.0, -1.0, -1.0, 1.0)
"""The same for :func:`encode_route`."""
INPUT_SIZE = GRID_SHAPE[0] * GRID_SHAPE[1] + len(MOTION_SIGNS) + len(ROUTE_SIGNS)
OUTPUT_SCALES = np.array([0.4, 0.4, 0.1, 0.25, 0.5, 0.5, 0.5, 0.5])
"""From the network's outputs to speed, yaw rate, rise, edge direction, and flags for stairs and each stop reason."""
OUTPUT_SIGNS = (1.0, -1.0, 1.0, -1.0, 1.0, 1.0, 1.0, 1.0)
ESTIMATE_OUTPUTS = slice(2, 4)
"""The indices of the rise and the edge's direction."""
STAIRS_OUTPUT = 4
"""The index of the flag without which those two have no meaning."""


class StopReason(IntEnum):
    """Why the command is zero. The network has a flag for each of the first three."""

    DROP = 0
    OBSTACLE = 1
    ARRIVED = 2
    UNUSABLE_DEPTH = 3
    NONE = 4


class Decision(NamedTuple):
    """The result of a high-level step, with one value per robot."""

    speed: np.ndarray
    yaw_rate: np.ndarray
    rise: np.ndarray
    """Of the steps ahead, negative for a descent, and NaN if there are none [m]."""
    edge_direction: np.ndarray
    """The turn to the left that would make the robot square to those steps, or NaN [rad]."""
    stop_reason: np.ndarray

    @property
    def command(self) -> np.ndarray:
        """Forward speed, sideways speed and yaw rate, shape (robot_count, 3)."""
        return np.stack([self.speed, np.zeros_like(self.speed), self.yaw_rate], axis=1)

    @property
    def is_refusal(self) -> np.ndarray:
        """Whether the stop is for a drop or an obstacle."""
        return self.stop_reason <= StopReason.OBSTACLE


def filter_gravity(average: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Returns the moving ``average`` after one more low-level step."""
    return average + GRAVITY_FILTER_FACTOR * (gravity - average)


def encode_depth(grid: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Returns the scaled height of each ray. See ``compute_heights``."""
    return compute_heights(grid, gravity).reshape(len(grid), -1) / HEIGHT_SCALE_M


def encode_motion(poses: np.ndarray, previous_poses: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Returns the base's tilt, and the odometry's travel and turn since the previous high-level step."""
    x, y, turn = (poses - previous_poses).T
    travel = x * np.cos(poses[:, 2]) + y * np.sin(poses[:, 2])
    return np.column_stack([4 * gravity[:, :2], 8 * travel, 8 * wrap_angle(turn)]).clip(-3.0, 3.0)


def encode_route(location: RouteLocation, has_route: np.ndarray) -> np.ndarray:
    """Returns the features of a ``location`` by odometry. They are zero without a route, as when assisting a driver."""
    next_features = [
        np.sin(location.next_heading_error),
        np.cos(location.next_heading_error),
        np.tanh(location.next_lateral_offset),
        wrap_angle(location.next_heading_error - location.heading_error),
        np.tanh(location.next_length / 2),
    ]
    features = [
        np.ones(len(has_route)),
        2 * np.sin(location.heading_error),
        np.cos(location.heading_error),
        2 * np.tanh(location.lateral_offset),
        np.tanh(3 * location.remaining_length),
        2 * np.tanh(location.remaining_length / 2),
        location.is_last,
        *(np.array(next_features) * ~location.is_last),
    ]
    return (np.array(features) * has_route).T


def encode_decision(decision: Decision) -> np.ndarray:
    """Returns the network outputs that :func:`decode_outputs` converts to ``decision``."""
    flags = decision.stop_reason[:, None] == np.arange(StopReason.UNUSABLE_DEPTH)
    return np.nan_to_num(np.column_stack([*decision[:4], np.isfinite(decision.rise), flags])) / OUTPUT_SCALES


def decode_outputs(outputs: np.ndarray, has_usable_depth: np.ndarray) -> Decision:
    """Converts the network's ``outputs``, shape (robot_count, output_size). A stop makes the command exactly zero."""
    speed, yaw_rate, rise, edge_direction, stairs_flag, *stop_flags = (outputs * OUTPUT_SCALES).T
    stop_reason = np.where(np.sum(stop_flags, axis=0) > 0.5, np.argmax(stop_flags, axis=0), StopReason.NONE)
    stop_reason[~has_usable_depth] = StopReason.UNUSABLE_DEPTH
    is_moving = stop_reason == StopReason.NONE
    sees_stairs = (stairs_flag > 0.5) & has_usable_depth
    return Decision(
        np.where(is_moving, speed.clip(0.0, CRUISE_SPEED_M_S), 0.0),
        np.where(is_moving, yaw_rate.clip(-MAX_YAW_RATE_RAD_S, MAX_YAW_RATE_RAD_S), 0.0),
        np.where(sees_stairs, rise, np.nan),
        np.where(sees_stairs, edge_direction, np.nan),
        stop_reason,
    )


def assist_driver(decision: Decision, speed: np.ndarray | float, yaw_rate: np.ndarray | float) -> np.ndarray:
    """Returns a driver's command, shape (robot_count, 3), changed only while the driver's ``speed`` is forward.

    The speed is then limited to the decision's. On stairs the decision also steers, and a stop makes both zero.
    """
    is_steered = np.greater(speed, 0) & (np.isfinite(decision.rise) | (decision.stop_reason != StopReason.NONE))
    return decision._replace(
        speed=np.minimum(speed, decision.speed), yaw_rate=np.where(is_steered, decision.yaw_rate, yaw_rate)
    ).command
