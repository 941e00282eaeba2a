"""Episode outcomes, and the scoring that all robot families share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np

from climblab_runtime.terrain.ground import Tile

from .trial import Trial

OUTCOMES = (
    "running",
    "success",
    "trunk_contact",
    "tipped",
    "stuck",
    "not_finite",
    "left_side",
    "moved_too_far",
    "missed_command",
)
"""The names that results store. A record's ``outcome`` is an index into them."""
(RUNNING, SUCCESS, BASE_CONTACT, BAD_ORIENTATION, TIMED_OUT, NOT_FINITE, OFF_ROUTE, MOVED_TOO_FAR, MISSED_COMMAND) = (
    range(len(OUTCOMES))
)
FAILURE_CAUSES = {
    "fell": (BASE_CONTACT, BAD_ORIENTATION, NOT_FINITE),
    "left_side": (OFF_ROUTE,),
    "moved_too_far": (MOVED_TOO_FAR,),
    "timed_out": (TIMED_OUT, MISSED_COMMAND),
}
"""The outcomes that each reported cause covers."""
SETTLING_TIME_S = 2.0
"""Velocity tracking is measured from this time on."""
GRAVITY_M_S2 = 9.81
RECORD_FIELDS: list[tuple] = [
    ("obstacle_start", float),
    ("obstacle_end", float),  # infinite on level ground
    ("time_limit", float),
    ("weight", float),  # [N]
    ("seconds", float),  # since the start of the episode
    ("path_length", float),
    ("work", float),  # positive mechanical work of the motors [J]
    ("tracked_step_count", float),  # the number of terms in speed_sum and yaw_rate_sum
    ("speed_sum", float),
    ("yaw_rate_sum", float),
    ("drift", float),  # lateral, or in any direction on level ground [m]
    ("outcome", int),
    ("start_position", float, 2),
]
"""The fields that every scorer's ``record_dtype`` includes."""


class MotionSample(Protocol):
    """The fields that every family's sample has. A sample is a named tuple of arrays with one row per robot."""

    @property
    def wheel_positions(self) -> np.ndarray:
        """The x and y of each wheel's center [m]."""

    @property
    def tilt_cosine(self) -> np.ndarray:
        """The cosine of the base's tilt."""

    @property
    def speed(self) -> np.ndarray:
        """The forward speed [m/s]."""

    @property
    def yaw_rate(self) -> np.ndarray:
        """The angular velocity about the base's z axis [rad/s]."""

    @property
    def torques(self) -> np.ndarray:
        """The torque of each motor [N m]."""

    @property
    def joint_speeds(self) -> np.ndarray:
        """The speed of each motor [rad/s]."""

    def __iter__(self) -> Iterator[np.ndarray]: ...

    @property
    def _make(self) -> Any:
        """The named tuple's constructor from an iterable. mypy matches no method signature to it."""


class EpisodeScorer(ABC):
    """Scores a batch of episodes as they run, in any simulator. ``records`` has one row per robot."""

    record_dtype: np.dtype

    def __init__(self, num_envs: int, dt: float) -> None:
        self.records = np.zeros(num_envs, self.record_dtype)
        self._dt = dt

    def start_episodes(self, env_ids: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray | float) -> None:
        """Resets the records of ``env_ids``, whose robots have ``masses`` [kg]."""
        records = np.zeros(len(env_ids), self.record_dtype)
        records["obstacle_start"] = tile.obstacle_start
        records["obstacle_end"] = tile.obstacle_end
        records["time_limit"] = trial.seconds
        records["weight"] = GRAVITY_M_S2 * masses
        self.records[env_ids] = records

    def update(self, sample: MotionSample) -> np.ndarray:
        """Scores one policy step, and returns which episodes have ended. Their records no longer change."""
        outcomes = self.records["outcome"]
        is_finite = np.isfinite(sample.tilt_cosine + sample.joint_speeds.sum(axis=1))
        outcomes[(outcomes == RUNNING) & ~is_finite] = NOT_FINITE
        is_running = outcomes == RUNNING
        if is_running.all():
            self._update_records(self.records, sample)
        else:
            records = self.records[is_running]
            self._update_records(records, sample._make(values[is_running] for values in sample))
            self.records[is_running] = records
        return outcomes != RUNNING

    @abstractmethod
    def _evaluate_outcomes(self, records: np.ndarray, sample: Any) -> dict[int, np.ndarray]:
        """Updates the family's own fields, and returns a mask for each outcome, in order of precedence."""

    def _update_records(self, records: np.ndarray, sample: MotionSample) -> None:
        self._measure_motion(records, sample)
        outcomes = records["outcome"]
        is_timed_out = records["seconds"] > records["time_limit"] - self._dt / 2
        if is_timed_out.any():
            outcomes[is_timed_out] = np.where(np.isinf(records["obstacle_end"]), SUCCESS, TIMED_OUT)[is_timed_out]
        for outcome, mask in reversed(self._evaluate_outcomes(records, sample).items()):
            outcomes[mask] = outcome

    def _measure_motion(self, records: np.ndarray, sample: MotionSample) -> None:
        position = sample.wheel_positions.sum(axis=1) / sample.wheel_positions.shape[1]
        records["start_position"] = np.where(records["seconds"][:, None] == 0, position, records["start_position"])
        displacement = position - records["start_position"]
        is_level = np.isinf(records["obstacle_end"])
        records["drift"] = np.where(is_level, np.hypot(*displacement.T), np.abs(displacement[:, 1]))
        records["seconds"] += self._dt
        records["path_length"] += np.abs(sample.speed) * self._dt
        records["work"] += np.maximum(sample.torques * sample.joint_speeds, 0.0).sum(axis=1) * self._dt
        is_tracked = records["seconds"] > SETTLING_TIME_S
        records["tracked_step_count"] += is_tracked
        records["speed_sum"] += is_tracked * sample.speed
        records["yaw_rate_sum"] += is_tracked * sample.yaw_rate


def summarize_outcomes(trial: Trial, records: np.ndarray) -> dict[str, Any]:
    """Returns the success rate over all ``records``, and the median of each metric over the successful ones.

    The medians include episodes that only missed their command, so that they show the error.
    """
    success_count = int((records["outcome"] == SUCCESS).sum())
    completed = records[np.isin(records["outcome"], (SUCCESS, MISSED_COMMAND))]
    interval = compute_wilson_interval(success_count, len(records))
    metrics = {"seconds": completed["seconds"], "drift_m": completed["drift"], "energy_j": completed["work"]}
    if trial.speed:
        path_lengths = completed["path_length"].clip(min=1e-6)
        metrics["cost_of_transport"] = completed["work"] / (completed["weight"] * path_lengths)
    if trial.is_flat and trial.yaw_rate is not None:
        step_counts = completed["tracked_step_count"].clip(min=1.0)
        metrics["speed_error"] = np.abs(completed["speed_sum"] / step_counts - trial.speed)
        metrics["yaw_rate_error"] = np.abs(completed["yaw_rate_sum"] / step_counts - trial.yaw_rate)
    return {
        "course": trial.course,
        "rise_cm": round(abs(100 * trial.rise), 6),
        "robots": len(records),
        "success_pct": 100 * success_count / len(records),
        "interval_pct": [round(100 * bound, 2) for bound in interval],
        "failures": {name: int((records["outcome"] == OUTCOMES.index(name)).sum()) for name in OUTCOMES[2:]},
        "failure_causes": {
            cause: int(np.isin(records["outcome"], outcomes).sum()) for cause, outcomes in FAILURE_CAUSES.items()
        },
        **compute_medians(metrics),
    }


def compute_wilson_interval(success_count: int, episode_count: int) -> tuple[float, float]:
    """Returns the 95 % Wilson score interval of a success rate. SciPy's takes half a second to import."""
    z = NormalDist().inv_cdf(0.975)
    denominator = episode_count + z**2
    center = (success_count + z**2 / 2) / denominator
    half_width = z * math.sqrt(success_count * (1 - success_count / episode_count) + z**2 / 4) / denominator
    return max(0.0, center - half_width), min(1.0, center + half_width)


def compute_medians(metrics: dict[str, np.ndarray]) -> dict[str, float]:
    """Returns the rounded median of each metric that has any values."""
    return {name: round(float(np.median(values)), 3) for name, values in metrics.items() if len(values)}
