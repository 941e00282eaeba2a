"""The simulated operator of every evaluator: it steers, slows down in turns, and gives timed commands.

Its state is in the episode records, one row per robot, under the names in ``OPERATOR_FIELDS``.
"""

from __future__ import annotations

import numpy as np

from climblab_runtime.evaluation.steering import (
    compute_approach_angle,
    compute_turn_speed,
    compute_yaw_rate,
    wrap_angle,
)
from climblab_runtime.terrain.center_line import Target

from .trials import MAX_COMMAND_COUNT, OBSTACLE_START_M, StairTrial

MID_FLIGHT_RANGE = (0.3, 0.55)
"""Timed commands are triggered at a uniform sample of this range, as a fraction of the longest flight."""
MAX_TRIGGER_DELAY_S = 1.0
"""They start a uniform sample of up to this long afterwards, so that every phase of the gait is as likely."""
BEFORE_COMMANDS = -1
"""The ``command_index`` until the timed commands start. After their end it is ``command_count``."""
OPERATOR_FIELDS = [
    ("command", float, 3),  # forward speed, sideways speed and yaw rate for the next step
    ("cruise_speed", float),
    ("fixed_yaw_rate", float),  # NaN to steer
    ("held_heading", float),  # NaN to follow the center line
    ("trigger_progress", float),
    ("trigger_delay", float),
    ("commands_start", float),
    ("command_count", int),
    ("command_index", int),
    ("command_speeds", float, MAX_COMMAND_COUNT),
    ("command_starts", float, MAX_COMMAND_COUNT + 1),  # from commands_start, followed by the end of the last
]


def start_commands(
    records: np.ndarray, trial: StairTrial, heading: np.ndarray | float, rng: np.random.Generator
) -> None:
    """Initializes the operator's fields of ``records``. ``heading`` is held if the trial follows no center line."""
    records["cruise_speed"] = trial.speed
    records["command"] = trial.speed, 0.0, trial.yaw_rate or 0.0
    records["fixed_yaw_rate"] = np.nan if trial.yaw_rate is None else trial.yaw_rate
    records["held_heading"] = np.nan if trial.follows_center_line else heading
    records["command_index"] = BEFORE_COMMANDS
    records["trigger_progress"] = records["commands_start"] = records["command_starts"] = np.inf
    if not trial.commands:
        return
    speeds, durations = np.transpose(trial.commands)
    records["command_count"] = len(speeds)
    records["command_speeds"][:, : len(speeds)] = speeds
    records["command_starts"][:, : len(speeds) + 1] = np.append(0.0, durations.cumsum())
    if trial.commands_at is None:
        assert trial.terrain
        start, end = trial.terrain.find_longest_flight(OBSTACLE_START_M)
        records["trigger_progress"] = start + (end - start) * rng.uniform(*MID_FLIGHT_RANGE, len(records))
        records["trigger_delay"] = rng.uniform(0.0, MAX_TRIGGER_DELAY_S, len(records))
    elif np.isfinite(trial.commands_at):
        records["trigger_progress"] = OBSTACLE_START_M + trial.commands_at
    else:
        records["commands_start"] = 0.0


def is_in_timed_command(records: np.ndarray) -> np.ndarray:
    """Returns which robots have one of their trial's timed commands."""
    return (records["command_index"] > BEFORE_COMMANDS) & (records["command_index"] < records["command_count"])


def schedule_speed(records: np.ndarray, progress: np.ndarray, dt: float) -> np.ndarray:
    """Advances the timed commands to the time in ``records``, and returns each robot's commanded speed."""
    if not records["command_count"].any():
        return records["cruise_speed"]
    is_triggered = np.isinf(records["commands_start"]) & (progress >= records["trigger_progress"])
    records["commands_start"][is_triggered] = (records["seconds"] + records["trigger_delay"])[is_triggered]
    elapsed = records["seconds"] + dt / 2 - records["commands_start"]
    index = (records["command_starts"] <= elapsed[:, None]).sum(axis=1) - 1
    records["command_index"] = index
    timed_speed = records["command_speeds"][np.arange(len(records)), index % MAX_COMMAND_COUNT]
    return np.where(is_in_timed_command(records), timed_speed, records["cruise_speed"])


def compute_route_speed(speed: np.ndarray, heading_error: np.ndarray, target: Target) -> np.ndarray:
    """Returns ``speed``, reduced in turns. ``heading_error`` is the center line's heading minus the robot's."""
    heading_error = heading_error - compute_approach_angle(target.lateral_offset, speed)
    return np.where(target.is_in_turn, compute_turn_speed(speed, heading_error, target.is_approaching_corner), speed)


def update_commands(records: np.ndarray, speed: np.ndarray, heading: np.ndarray, target: Target) -> None:
    """Writes the next command to ``records``. At zero ``speed`` it is all zero, which engages the position hold."""
    follows_line = np.isnan(records["held_heading"])
    heading_error = wrap_angle(np.where(follows_line, target.heading, records["held_heading"]) - heading)
    yaw_rate = compute_yaw_rate(heading_error, target.lateral_offset * follows_line, speed)
    yaw_rate[(speed == 0) & (records["command_count"] > 0)] = 0.0
    if target.is_in_turn.any():
        speed = compute_route_speed(speed, heading_error, target)
    records["command"][:, 0] = speed
    records["command"][:, 2] = np.where(np.isnan(records["fixed_yaw_rate"]), yaw_rate, records["fixed_yaw_rate"])
