"""Plots a sweep's curves: for each variant, the median over seeds and the range from its lowest seed to its highest."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from climblab.registry import TaskSpec
from climblab_runtime.interfaces import RobotFamily

from .results import Result
from .summary import average_over_trials

Curve = list[tuple[float, float]]
STEPS_LABEL = "Million env steps"
CPU_TIME_LABEL = "CPU seconds of training"
RISE_LABEL = "Rise, cm"
COLUMN_COUNT = 3


class _Panel(NamedTuple):
    x_label: str
    title: str
    get_curve: Callable[[Result], Curve]


def plot_variants(spec: TaskSpec, variants: dict[str, list[Result]]) -> Figure:
    """Returns a figure with a panel for each curve that any run has, beside the task's published results."""
    published = spec.published_results
    all_results = [result for results in variants.values() for result in results]
    panels = [
        panel
        for panel in _list_panels(spec.family, all_results)
        if any(_has_line_segment(panel.get_curve(result)) for result in all_results)
    ]
    row_count = math.ceil(len(panels) / COLUMN_COUNT) or 1
    figure = Figure(figsize=(13, 3.3 * row_count + 0.5), layout="constrained")
    legend_lines = {}
    for panel_index, panel in enumerate(panels):
        axes = figure.add_subplot(row_count, COLUMN_COUNT, panel_index + 1, xlabel=panel.x_label, title=panel.title)
        for variant_index, (name, results) in enumerate(variants.items()):
            color = f"C{variant_index}"
            legend_lines[name] = _draw_median_curve(axes, list(map(panel.get_curve, results)), color)
            if panel.x_label == RISE_LABEL and published and name in published.success_pct:
                _draw_published_curve(axes, published.success_pct[name], color).set_zorder(3)
        if panel.x_label == RISE_LABEL and published:
            legend_lines[published.label] = _draw_published_curve(axes, published.full_method_success_pct, "gray")
    if legend_lines:
        legend = figure.legend(legend_lines.values(), [""] * len(legend_lines), loc="outside lower center", ncols=4)
        for text, name in zip(legend.texts, legend_lines, strict=True):
            text.set(text=name, parse_math=False)
    return figure


def _list_panels(family: RobotFamily, results: list[Result]) -> Iterator[_Panel]:
    yield _Panel(RISE_LABEL, "Final success, %", partial(_get_success_by_rise, next(iter(family.courses))))
    yield _Panel(CPU_TIME_LABEL, "Success, %", _get_success_by_cpu_time)
    for field, label in {"success_pct": "Success, %", **family.learning_curve_metrics}.items():
        yield _Panel(STEPS_LABEL, label, partial(_get_evaluation_curve, field))
    yield _Panel(CPU_TIME_LABEL, "Train/reward_per_s", _get_reward_by_cpu_time)
    for tag in sorted({tag for result in results for tag in result.training} - {"Train/cpu_seconds"}):
        if len({value for result in results for _, value in result.training.get(tag, ())}) > 1:
            yield _Panel(STEPS_LABEL, tag, partial(_get_training_curve, tag))


def _get_success_by_rise(course: str, result: Result) -> Curve:
    trials = [trial for trial in result.points[-1].results if trial["course"] == course]
    return sorted((trial["rise_cm"], trial["success_pct"]) for trial in trials)


def _get_success_by_cpu_time(result: Result) -> Curve:
    return [(point.training_cpu_seconds, average_over_trials(point, "success_pct")) for point in result.points]


def _get_evaluation_curve(field: str, result: Result) -> Curve:
    return [(point.env_steps / 1e6, average_over_trials(point, field)) for point in result.points]


def _get_training_curve(tag: str, result: Result) -> Curve:
    return [(steps / 1e6, value) for steps, value in result.training.get(tag, ())]


def _get_reward_by_cpu_time(result: Result) -> Curve:
    cpu_seconds = dict(result.training["Train/cpu_seconds"])
    return [(cpu_seconds[steps], reward) for steps, reward in result.training["Train/reward_per_s"]]


def _has_line_segment(curve: Curve) -> bool:
    return len({x for x, y in curve if np.isfinite(y)}) > 1


def _draw_median_curve(axes: Axes, curves: list[Curve], color: str) -> Line2D:
    arrays = [np.array(curve).T for curve in curves if curve] or [np.full((2, 1), np.nan)]
    x = np.unique(np.concatenate([array[0] for array in arrays]))
    y = np.array([np.interp(x, *array) for array in arrays])
    axes.fill_between(x, y.min(axis=0), y.max(axis=0), color=color, alpha=0.15, linewidth=0)
    return axes.plot(x, np.median(y, axis=0), color=color)[0]


def _draw_published_curve(axes: Axes, success_by_rise: Mapping[int, float], color: str) -> Line2D:
    return axes.plot(list(success_by_rise), list(success_by_rise.values()), "s--", color=color, markersize=4)[0]
