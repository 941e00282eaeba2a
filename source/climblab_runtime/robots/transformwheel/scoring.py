"""Scores and summarizes the transformable-wheel robot's episodes, in every simulator."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from climblab_runtime.evaluation.outcomes import (
    BAD_ORIENTATION,
    MISSED_COMMAND,
    RECORD_FIELDS,
    SUCCESS,
    EpisodeScorer,
    compute_medians,
    summarize_outcomes,
)
from climblab_runtime.evaluation.steering import ArrayT
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.terrain.ground import Tile

from .constants import MAX_REACH_M, compute_extension

MIN_SUCCESS_TILT_COSINE = float(np.cos(np.radians(45.0)))
"""Success needs less tilt than this. A tilt of over 90 degrees is a failure."""
STEP_RANGE_M = 0.05
"""The robot has reached the step once a wheel's center is this close to it."""
MAX_SPEED_ERROR_M_S = 0.04
"""Success on level ground needs a mean speed within this of the command."""
MAX_YAW_RATE_ERROR_RAD_S = 0.15
"""Success on level ground needs a mean yaw rate within this of the command."""
SPIN_METRICS = ("yaw_rate_rms", "left_right_speed_rms", "left_right_extension_rms")
"""Measured over the whole episode."""
HEAVE_METRICS = ("pitch_rms_deg", "vertical_speed_rms_cm_s", "front_back_speed_rms", "front_back_extension_rms")
"""Measured before the robot reaches the step."""
RECORD_DTYPE = np.dtype(
    [
        *RECORD_FIELDS,
        ("commanded_speed", float),
        ("commanded_yaw_rate", float),
        ("has_reached_step", bool),
        ("has_mounted_step", bool),  # every wheel has been past the step's face
        ("flat_seconds", float),  # before reaching the step
        ("flat_extension", float),  # the integral of the mean extension over that time
        ("step_extension", float),  # the largest extension afterwards
        ("spin_integrals", float, len(SPIN_METRICS)),  # of the squares
        ("heave_integrals", float, len(HEAVE_METRICS)),
    ]
)


class Sample(NamedTuple):
    """The robots' state after a policy step, in SI units, with one row per robot."""

    wheel_positions: np.ndarray
    """The x and y of the wheels' centers, relative to the tile's center."""
    tilt_cosine: np.ndarray
    """The cosine of the base's tilt."""
    pitch: np.ndarray
    speed: np.ndarray
    vertical_speed: np.ndarray
    yaw_rate: np.ndarray
    torques: np.ndarray
    """Of each motor."""
    joint_speeds: np.ndarray
    """Of each motor."""
    leg_angles: np.ndarray


def has_crossed_step(rear_wheel_x: ArrayT, tilt_cosine: ArrayT, far_edge_x: ArrayT) -> ArrayT:
    """Returns whether a robot is upright and entirely past the step. Inputs are arrays or tensors."""
    return (rear_wheel_x - MAX_REACH_M > far_edge_x) & (tilt_cosine > MIN_SUCCESS_TILT_COSINE)


@cache
def compute_mismatch_weights(module_count: int) -> np.ndarray:
    """Returns the modules' weights for the left mean minus the right, and the front half's mean minus the rear's."""
    axle_count = module_count // 2
    signs = np.array([np.repeat([1.0, -1.0], axle_count), np.tile(np.sign(np.linspace(1, -1, axle_count)), 2)])
    return signs / (signs > 0).sum(axis=1, keepdims=True)


class StepScorer(EpisodeScorer):
    """Also measures the legs' extension, and the spinning and heaving that the paper reports."""

    record_dtype = RECORD_DTYPE

    def start_episodes(self, env_ids: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray | float) -> None:
        """Also records the trial's command."""
        super().start_episodes(env_ids, trial, tile, masses)
        self.records["commanded_speed"][env_ids] = trial.speed
        self.records["commanded_yaw_rate"][env_ids] = trial.yaw_rate

    def _evaluate_outcomes(self, records: np.ndarray, sample: Sample) -> dict[int, np.ndarray]:
        wheel_x = sample.wheel_positions[..., 0]
        extension = compute_extension(sample.leg_angles)
        module_count = extension.shape[1]
        wheel_speeds = sample.joint_speeds[:, :module_count]
        left_right, front_back = compute_mismatch_weights(module_count)
        records["has_mounted_step"] |= wheel_x.min(axis=1) > records["obstacle_start"]
        records["has_reached_step"] |= wheel_x.max(axis=1) > records["obstacle_start"] - STEP_RANGE_M
        has_reached_step = records["has_reached_step"]
        flat_dt = self._dt * ~has_reached_step
        records["flat_seconds"] += flat_dt
        records["flat_extension"] += flat_dt * extension.mean(axis=1)
        records["step_extension"] = np.maximum(records["step_extension"], has_reached_step * extension.max(axis=1))
        spin = [sample.yaw_rate, wheel_speeds @ left_right, extension @ left_right]
        heave = [
            np.degrees(sample.pitch),
            100 * sample.vertical_speed,
            wheel_speeds @ front_back,
            extension @ front_back,
        ]
        records["spin_integrals"] += (self._dt * np.square(spin)).T
        records["heave_integrals"] += (flat_dt * np.square(heave)).T
        return {
            BAD_ORIENTATION: sample.tilt_cosine < 0.0,
            SUCCESS: has_crossed_step(wheel_x.min(axis=1), sample.tilt_cosine, records["obstacle_end"]),
            # At this point, only an episode that has reached its time limit on level ground is a success.
            MISSED_COMMAND: (records["outcome"] == SUCCESS) & _has_missed_command(records),
        }


def _has_missed_command(records: np.ndarray) -> np.ndarray:
    step_count = records["tracked_step_count"]
    speed_error_sum = np.abs(records["speed_sum"] - step_count * records["commanded_speed"])
    yaw_rate_error_sum = np.abs(records["yaw_rate_sum"] - step_count * records["commanded_yaw_rate"])
    has_missed_speed = speed_error_sum > step_count * MAX_SPEED_ERROR_M_S
    return has_missed_speed | (yaw_rate_error_sum > step_count * MAX_YAW_RATE_ERROR_RAD_S)


def summarize_episodes(trial: Trial, episode_records: Sequence[np.ndarray]) -> dict[str, Any]:
    """Returns the result fields of ``trial``. Extension, spin and heave are medians that include the failures."""
    records = np.array(episode_records, RECORD_DTYPE)
    measured = records[records["flat_seconds"] > 0]
    metrics = {
        "flat_extension_pct": 100 * measured["flat_extension"] / measured["flat_seconds"],
        "step_extension_pct": 100 * measured["step_extension"][measured["has_reached_step"]],
        **dict(zip(SPIN_METRICS, np.sqrt(measured["spin_integrals"].T / measured["seconds"]), strict=True)),
        **dict(zip(HEAVE_METRICS, np.sqrt(measured["heave_integrals"].T / measured["flat_seconds"]), strict=True)),
    }
    mounted = {} if trial.is_flat else {"mounted_pct": round(100 * float(records["has_mounted_step"].mean()), 3)}
    return summarize_outcomes(trial, records) | compute_medians(metrics) | mounted
