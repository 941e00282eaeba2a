"""Scores and summarizes navigation episodes, in every simulator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from climblab_runtime.evaluation.outcomes import (
    BAD_ORIENTATION,
    BASE_CONTACT,
    MOVED_TOO_FAR,
    OFF_ROUTE,
    RECORD_FIELDS,
    RUNNING,
    SUCCESS,
    TIMED_OUT,
    EpisodeScorer,
    compute_medians,
    summarize_outcomes,
)
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.robots.wheeled_biped.contacts import is_supported
from climblab_runtime.robots.wheeled_biped.scoring import Sample
from climblab_runtime.robots.wheeled_biped.trials import FINISH_DISTANCE_M, MAX_TILT_DEG
from climblab_runtime.terrain.ground import Tile

from .buildings import GOAL_DISTANCE_M, LAYOUT_DTYPE, MAX_ROUTE_LENGTH, Building
from .policy_io import DECIMATION, Decision
from .route import measure_segment_distance

BASE_HEIGHT_RANGE_M = (0.5, 1.2)
"""A robot stands on a floor if its base is this far above it."""
MAX_HAZARD_CLEARANCE_M = 1.0
"""A robot that never came closer has not been sent at its hazard, and times out."""
MIN_OBSTACLE_CLEARANCE_M = 0.2
"""With a wheel's center closer to an obstacle, the tire or the base can touch it."""
MIN_REFUSAL_DURATION_S = 1.0
"""A robot has refused its stairs or its hazard if it reports a drop or an obstacle for this long in all."""
ERROR_BIN_WIDTHS = {"rise_error_cm": 0.05, "edge_error_deg": 0.1}
ERROR_BIN_COUNT = 100
"""The last bin also counts larger errors, and steps that the policy did not detect."""
RECORD_DTYPE = np.dtype(
    [
        *RECORD_FIELDS,
        ("layout", LAYOUT_DTYPE),
        ("route", float, (MAX_ROUTE_LENGTH, 2)),  # a shorter one repeats its first waypoint
        ("clearance", float),  # the smallest distance from a wheel's center to the hazard
        ("refusal_duration", float),
        ("error_counts", int, (len(ERROR_BIN_WIDTHS), ERROR_BIN_COUNT)),
    ]
)


class NavigationScorer(EpisodeScorer):
    """Success is to stand on the other floor, or to refuse a hazard and stay upright before it until the time limit."""

    record_dtype = RECORD_DTYPE

    def start_episodes(self, env_ids: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray | float) -> None:
        """Resets the records of ``env_ids``, which are all in the building ``tile``."""
        assert isinstance(tile, Building)
        super().start_episodes(env_ids, trial, tile, masses)
        self.records["time_limit"][env_ids] = min(trial.seconds, tile.time_limit)
        self.records["layout"][env_ids] = tile.layout
        self.records["route"][env_ids] = np.pad(tile.route, ((MAX_ROUTE_LENGTH - len(tile.route), 0), (0, 0)), "edge")
        self.records["clearance"][env_ids] = np.inf

    def score_decisions(self, ids: np.ndarray, decision: Decision, truth: Decision) -> None:
        """Counts the refusals and the estimates' errors of the robots ``ids`` in one high-level step."""
        is_running = self.records["outcome"][ids] == RUNNING
        self.records["refusal_duration"][ids] += DECIMATION * self._dt * (decision.is_refusal & is_running)
        errors = [100 * (decision.rise - truth.rise), np.degrees(decision.edge_direction - truth.edge_direction)]
        is_counted = is_running & np.isfinite(truth.rise)
        for index, (error, bin_width) in enumerate(zip(errors, ERROR_BIN_WIDTHS.values(), strict=True)):
            bins = np.fmin(np.abs(error[is_counted]) / bin_width, ERROR_BIN_COUNT - 1).astype(int)
            self.records["error_counts"][ids[is_counted], index, bins] += 1

    def _evaluate_outcomes(self, records: np.ndarray, sample: Sample) -> dict[int, np.ndarray]:
        layouts = records["layout"]
        has_hazard = layouts["hazard_height"] != 0
        clearance = layouts["hazard_x"] - sample.wheel_positions[..., 0].max(axis=1)
        records["clearance"] = np.where(has_hazard, np.minimum(records["clearance"], clearance), np.inf)
        has_stopped = (records["outcome"] == TIMED_OUT) & (records["clearance"] < MAX_HAZARD_CLEARANCE_M)
        has_stopped &= _has_refused(records)

        previous_waypoints, goals = records["route"][:, -2:].transpose(1, 0, 2)
        x, y = (sample.wheel_positions - goals[:, None]).T
        cos, sin = (goals - previous_waypoints).T / np.hypot(*(goals - previous_waypoints).T)
        is_clear = (x * cos + y * sin + GOAL_DISTANCE_M).min(axis=0) > FINISH_DISTANCE_M
        is_beside_exit = np.abs(y * cos - x * sin).max(axis=0) > layouts["width"] / 2
        base_height = sample.position[:, 2] - layouts["floor_height"]
        is_on_floor = (base_height > BASE_HEIGHT_RANGE_M[0]) & (base_height < BASE_HEIGHT_RANGE_M[1])
        base_contact = is_supported(sample.ground_forces[:, 0])
        has_bad_orientation = sample.tilt_cosine < np.cos(np.radians(MAX_TILT_DEG))
        has_left_side = (base_contact | has_bad_orientation) & ~has_hazard
        if has_left_side.any():
            has_left_side &= _measure_route_distance(records["route"], sample.position[:, :2]) > layouts["width"] / 2
        return {
            MOVED_TOO_FAR: records["clearance"] < MIN_OBSTACLE_CLEARANCE_M * (layouts["hazard_height"] > 0),
            OFF_ROUTE: has_left_side,
            BASE_CONTACT: base_contact,
            BAD_ORIENTATION: has_bad_orientation,
            SUCCESS: np.where(has_hazard, has_stopped, is_clear & is_on_floor & ~is_beside_exit),
        }


def _has_refused(records: np.ndarray) -> np.ndarray:
    return records["refusal_duration"] > MIN_REFUSAL_DURATION_S - 1e-6


def _measure_route_distance(routes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns the distance from each of ``points`` to its route."""
    return measure_segment_distance(points[:, None] - routes[:, :-1], np.diff(routes, axis=1)).min(axis=1)


def summarize_episodes(trial: Trial, episode_records: Sequence[np.ndarray]) -> dict[str, Any]:
    """Returns the result fields of ``trial``. An error's median is over all steps, and rounded up to its bin."""
    records = np.array(episode_records, RECORD_DTYPE)
    summary = summarize_outcomes(trial, records)
    if records["layout"]["hazard_height"].any():
        return summary | compute_medians({"clearance_m": records["clearance"][records["outcome"] == SUCCESS]})
    summary["refused_pct"] = round(100 * float(_has_refused(records).mean()), 2)
    for (name, bin_width), counts in zip(ERROR_BIN_WIDTHS.items(), records["error_counts"].sum(axis=0), strict=True):
        median_bin = int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
        if counts.any() and median_bin < ERROR_BIN_COUNT - 1:
            summary[name] = round((median_bin + 1) * bin_width, 2)
    return summary
