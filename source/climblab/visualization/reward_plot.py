"""Plots an episode's reward terms against time."""

from __future__ import annotations

import csv
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from climblab.files import write_atomically

COLUMN_COUNT = 4


def plot_rewards(rates: dict[str, np.ndarray], dt: float, path: Path) -> None:
    """Plots each nonzero term of ``rates``, the largest first, and writes all of them to a CSV file beside ``path``."""
    rates = {"total": np.sum(list(rates.values()), axis=0)} | rates
    times = dt * np.arange(1, len(rates["total"]) + 1)
    names = sorted((name for name in rates if rates[name].any()), key=lambda name: -np.abs(rates[name]).sum())
    row_count = math.ceil(len(names) / COLUMN_COUNT)
    figure = Figure(figsize=(3.2 * COLUMN_COUNT, 1.6 * row_count + 0.4), layout="constrained")
    for index, name in enumerate(names):
        episode_sum = rates[name].sum() * dt
        axes = figure.add_subplot(row_count, COLUMN_COUNT, index + 1)
        axes.plot(times, rates[name], linewidth=0.8, color="C0" if episode_sum > 0 else "C3")
        axes.set_title(f"{name}: {episode_sum:+.2f}", fontsize=10)
        axes.tick_params(labelsize=8)
    figure.supxlabel("Weighted reward per second against time, s. Titles give the episode's sum.", fontsize=10)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=90)
    rows = np.column_stack([times, *rates.values()]).round(6).tolist()
    with write_atomically(path.with_suffix(".csv")) as temporary_path, temporary_path.open("w", newline="") as file:
        csv.writer(file).writerows([["seconds", *rates], *rows])
