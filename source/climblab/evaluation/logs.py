"""Replays a log through its policy, and compares its signals with the ranges of training."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from climblab import registry
from climblab.files import write_atomically
from climblab_runtime.errors import InputError
from climblab_runtime.families import get_robot_family
from climblab_runtime.interfaces import LogSignals
from climblab_runtime.io.log import Recording, read_log
from climblab_runtime.io.manifest import Manifest


def analyze_log(log_path: Path, bundle_directory: Path | None, plot_path: Path) -> None:
    """Prints the replay error, events and excursions of a log, and plots it. The default bundle is a pretrained one."""
    recording = read_log(log_path)
    hashes = recording.metadata["sha256"]
    bundle_directory = bundle_directory or _find_pretrained_bundle(hashes)
    if not bundle_directory:
        raise InputError(f"{log_path} was not made by a pretrained policy. Give its own bundle as --bundle.")
    manifest = Manifest.load(bundle_directory)
    if hashes != manifest.sha256:
        raise InputError(f"{log_path} was not made by {bundle_directory}. Give its own bundle as --bundle.")
    family = get_robot_family(manifest.family)
    errors = family.replay_log(family.load_bundle(bundle_directory), recording)
    signals = family.get_log_signals(len(recording.metadata["joint_names"]))
    times = recording.times
    warning = "" if recording.is_complete else " The log is truncated."
    print(f"{len(errors)} policy steps over {times[-1]:.1f} s, from {recording.metadata['source']}.{warning}")
    print(f"Replayed, targets differ by at most {errors.max():.1e}, at {times[errors.argmax()]:.2f} s.")
    for time, text in recording.events:
        print(f"{time:.2f} s: {text}")
    if ranges := manifest.trained_ranges.get("signals"):
        excursions = list(find_excursions(recording, signals, ranges))
        print(*excursions or ["Every signal stayed within the ranges of training."], sep="\n")
    else:
        print("The bundle has no ranges for its signals. Export it again to get them.")
    plot_log(recording, signals, errors, plot_path)
    print(f"Wrote {plot_path}")


def find_excursions(recording: Recording, signals: LogSignals, ranges: dict[str, list[list[float]]]) -> Iterator[str]:
    """Yields a message for each channel of ``signals`` that leaves its range."""
    for signal, channels in signals.values():
        for channel in channels if signal in ranges else ():
            values = recording.steps[signal][:, channel]
            low, high = ranges[signal][channel]
            excess = np.maximum(low - values, values - high)
            if (is_outside := excess > 0).any():
                yield (
                    f"{signal} of {_get_channel_name(recording, signal, channel)} left {low:.2f} to {high:.2f} in "
                    f"{is_outside.mean():.1%} of steps: first at {recording.times[is_outside][0]:.2f} s, and "
                    f"furthest at {recording.times[excess.argmax()]:.2f} s, at {values[excess.argmax()]:.2f}"
                )


def plot_log(recording: Recording, signals: LogSignals, errors: np.ndarray, path: Path) -> None:
    """Plots ``signals`` and the replay ``errors`` against time."""
    figure = Figure(figsize=(12, 12), layout="constrained")
    *signal_panels, error_panel = figure.subplots(len(signals) + 1, sharex=True)
    for axes, (title, (signal, channels)) in zip(signal_panels, signals.items(), strict=True):
        lines = axes.plot(recording.times, recording.steps[signal][:, channels], linewidth=0.8)
        names = [_get_channel_name(recording, signal, channel).replace("$", r"\$") for channel in channels]
        axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
        axes.set_ylabel(title)
    error_panel.plot(recording.times, errors, linewidth=0.8)
    error_panel.set(xlabel="Time, s", ylabel="Replay error")
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=90)


def _find_pretrained_bundle(hashes: Mapping[str, str]) -> Path | None:
    directories = (registry.get_task_spec(task).pretrained_policy_path for task in registry.list_tasks())
    return next((path for path in directories if path and Manifest.load(path).sha256 == hashes), None)


def _get_channel_name(recording: Recording, signal: str, channel: int) -> str:
    if signal == "command":
        return ("forward", "sideways", "turn")[channel]
    return recording.metadata["joint_names"][channel] if signal in ("angles", "speeds") else "xyz"[channel]
