"""Summarizes each variant's metrics as medians over seeds, with 95 % bootstrap intervals."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from climblab_runtime.evaluation.trial import format_trial_name

from .results import CheckpointResult, Result

TARGET_SUCCESS_PCT = 90.0
"""The success rate at which the speed of learning is measured."""
RESAMPLE_COUNT = 2000


class SummaryRow(NamedTuple):
    """One metric of one variant."""

    variant: str
    metric: str
    seeds: int
    median: float
    low: float
    high: float
    seeds_not_reached: int
    """Seeds that never reached the target. Their time to it is infinite, and so is a statistic that depends on it."""


def summarize_variants(variants: dict[str, list[Result]], curve_metrics: Mapping[str, str]) -> list[SummaryRow]:
    """Returns a row for each metric of each variant. ``curve_metrics`` is the family's ``learning_curve_metrics``."""
    rows = []
    for variant, results in variants.items():
        values_by_metric: dict[str, list[float]] = {}
        for result in results:
            for metric, value in compute_run_metrics(result, curve_metrics):
                values_by_metric.setdefault(metric, []).append(value)
        for metric, values in values_by_metric.items():
            statistics = compute_median_interval(values)
            rows.append(SummaryRow(variant, metric, len(values), *statistics, values.count(math.inf)))
    return rows


def compute_median_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """Returns the median and the ends of its 95 % bootstrap interval. ``values`` may be infinite."""
    medians = np.median(np.random.default_rng(0).choice(values, (RESAMPLE_COUNT, len(values))), axis=1)
    low, high = np.percentile(medians, (2.5, 97.5), method="nearest")
    return float(np.median(values)), float(low), float(high)


def average_over_trials(point: CheckpointResult, field: str) -> float:
    """Returns the mean of the result ``field`` over the trials that have it, or NaN if none has."""
    return mean([result[field] for result in point.results if field in result] or [np.nan])


def compute_run_metrics(result: Result, curve_metrics: Mapping[str, str]) -> Iterator[tuple[str, float]]:
    """Yields the label and value of each metric of one run."""
    if len(result.points) > 1:
        yield from _compute_learning_speed(result.points)
        for field, label in curve_metrics.items():
            if np.isfinite(value := mean(average_over_trials(point, field) for point in result.points)):
                yield f"{label}, mean of the checkpoints", value
    final_point = result.points[-1]
    if len(final_point.results) > 1:
        yield "Success, %: mean of the trials", average_over_trials(final_point, "success_pct")
    for trial in final_point.results:
        yield f"Success, %: {_get_trial_name(trial)}", trial["success_pct"]
    for trial in final_point.results:
        if "energy_j" in trial:
            yield f"Energy, J: {_get_trial_name(trial)}", trial["energy_j"]


def _compute_learning_speed(points: list[CheckpointResult]) -> Iterator[tuple[str, float]]:
    def find_first_at_target(success_rates: Iterable[float]) -> CheckpointResult | None:
        pairs = zip(points, success_rates, strict=True)
        return next((point for point, success_pct in pairs if success_pct >= TARGET_SUCCESS_PCT), None)

    target = f"{TARGET_SUCCESS_PCT:g} %"
    first = find_first_at_target(average_over_trials(point, "success_pct") for point in points)
    yield f"Million steps to {target}", first.env_steps / 1e6 if first else math.inf
    yield f"Seconds to {target}", first.training_seconds if first else math.inf
    yield f"CPU seconds to {target}", first.training_cpu_seconds if first else math.inf
    if len(points[-1].results) > 1:
        for history in zip(*(point.results for point in points), strict=True):
            first = find_first_at_target(trial["success_pct"] for trial in history)
            label = f"Million steps to {target}: {_get_trial_name(history[0])}"
            yield label, first.env_steps / 1e6 if first else math.inf


def _get_trial_name(trial: dict[str, Any]) -> str:
    return format_trial_name(trial["course"], trial["rise_cm"])
