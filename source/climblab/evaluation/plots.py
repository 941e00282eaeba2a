"""Plots of an evaluation's success rates."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from climblab.files import write_atomically
from climblab.registry import PublishedResults
from climblab_runtime.evaluation.trial import format_trial_name

CONDITION_LABELS = {
    "speed": "Speed, m/s",
    "oblique": "Largest approach angle, degrees",
    "friction": "Friction",
    "payload": "Added payload, kg",
}
TARGET_SUCCESS_PCT = 90
DPI = 110


def plot_success(
    results: list[dict[str, Any]], default_course: str, published: PublishedResults | None, path: Path
) -> None:
    """Plots success against rise for ``default_course``, beside any ``published`` results, and bars for the others."""
    default_results = [result for result in results if result["course"] == default_course]
    other_results = [result for result in results if result["course"] != default_course]
    panel_count = bool(default_results) + bool(other_results)
    figure = Figure(figsize=(6 * panel_count, max(4.5, 0.2 * len(other_results))), layout="constrained")
    panels = figure.subplots(1, panel_count, squeeze=False)[0]
    if default_results:
        _draw_success_by_rise(panels[0], default_results, published)
    if other_results:
        _draw_success_bars(panels[-1], other_results[::-1])
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=DPI)


def plot_success_by_condition(results: list[dict[str, Any]], path: Path) -> None:
    """Plots success against each varied condition, and shades the range below ``TARGET_SUCCESS_PCT``."""
    figure = Figure(figsize=(13, 3.5), layout="constrained")
    panels = figure.subplots(1, len(CONDITION_LABELS), sharey=True)
    for axes, (condition, label) in zip(panels, CONDITION_LABELS.items(), strict=True):
        selected = [result for result in results if result["course"].startswith(condition)]
        values = [float(result["course"].partition("=")[2]) for result in selected]
        axes.errorbar(values, *_compute_error_bars(selected), marker="o")
        axes.axhspan(0, TARGET_SUCCESS_PCT, color="red", alpha=0.06)
        axes.set(xlabel=label, ylim=(0, 102))
    panels[0].set_ylabel("Success, %")
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=DPI)


def _draw_success_by_rise(axes: Axes, results: list[dict[str, Any]], published: PublishedResults | None) -> None:
    rises = [result["rise_cm"] for result in results]
    axes.errorbar(rises, *_compute_error_bars(results), marker="o", label="this policy")
    if published:
        success_by_rise = published.full_method_success_pct
        axes.plot(list(success_by_rise), list(success_by_rise.values()), "s--", color="gray", label=published.label)
    axes.set(xlabel="Rise, cm", ylabel="Success, %", ylim=(0, 102), title=f"Course: {results[0]['course']}")
    axes.legend(loc="lower left")


def _draw_success_bars(axes: Axes, results: list[dict[str, Any]]) -> None:
    names = [format_trial_name(result["course"], result["rise_cm"]).replace("$", r"\$") for result in results]
    success, errors = _compute_error_bars(results)
    axes.barh(names, success, xerr=errors)
    axes.set(xlabel="Success, %", xlim=(0, 102))


def _compute_error_bars(results: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the success rates, and their distances to the lower and upper ends of their intervals."""
    success = np.array([result["success_pct"] for result in results])
    return success, np.abs(np.array([result["interval_pct"] for result in results]).T - success)
