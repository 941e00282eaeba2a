"""Replays episodes from training through a controller, to verify that it computes the same motor targets."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import TEST_VECTORS_FILE
from climblab_runtime.readings import Readings, compute_projected_gravity

RecordedEpisode = Mapping[str, np.ndarray]
"""One row per policy step of ``quat``, ``gyro``, ``angles``, ``speeds``, ``command`` and the resulting ``targets``.

Format 2 adds ``privileged`` and the actor's ``raw_action``.
"""
REPLAY_TOLERANCE = 1e-4
"""The largest accepted error of a target, after the controller's ``error_weights``."""


class ReplayableController(Protocol):
    """A controller whose last action can be replaced by a recorded one."""

    error_weights: np.ndarray
    """Scales each target's error to the unit of ``REPLAY_TOLERANCE``."""

    def reset(self) -> None:
        """Prepares for a new episode."""

    def compute_targets(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Runs one whole policy step on constant ``readings``, and returns the motors' targets."""

    def set_last_action(self, targets: np.ndarray, raw_action: np.ndarray) -> None:
        """Makes the next step observe the action that produced ``targets``."""


def replay_episode(controller: ReplayableController, episode: RecordedEpisode) -> np.ndarray:
    """Returns the absolute error of each target after resetting ``controller``, shape (step_count, joint_count).

    Each step observes the recorded last action: in open loop, the controller's own would amplify rounding errors.
    """
    controller.reset()
    empty = np.empty((len(episode["targets"]), 0))
    columns = {"privileged": empty, "raw_action": empty, **episode}
    errors = []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        gravity = compute_projected_gravity(row["quat"].astype(float))
        readings = Readings(row["gyro"], gravity, row["angles"], row["speeds"], row["privileged"])
        errors.append(controller.compute_targets(readings, row["command"]) - row["targets"])
        controller.set_last_action(row["targets"], row["raw_action"])
    return np.abs(errors)


def is_within_tolerance(controller: ReplayableController, errors: np.ndarray) -> bool:
    """Returns whether all ``errors`` from :func:`replay_episode` are acceptable. NaN is not."""
    return bool((errors * controller.error_weights <= REPLAY_TOLERANCE).all())


def verify_test_vectors(controller: ReplayableController, directory: Path) -> None:
    """Raises ``InputError`` unless ``controller`` reproduces the test vectors of the bundle in ``directory``."""
    with np.load(directory / TEST_VECTORS_FILE, allow_pickle=False) as episode:
        errors = replay_episode(controller, episode)
    if not is_within_tolerance(controller, errors):
        raise InputError(f"{directory} fails its test vectors: its scales or networks are not those exported.")
