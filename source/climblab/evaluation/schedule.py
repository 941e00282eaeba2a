"""Assigns trials to groups of environments, so that all groups finish at about the same time."""

from __future__ import annotations

from collections.abc import Sequence

MAX_BATCH_SIZE = 2048
"""The largest number of environments, unless one trial has more episodes."""
STEP_OVERHEAD_ENVS = 250
"""The fixed cost of a batched step, as the number of environments whose physics costs as much."""


def assign_trials(durations: Sequence[float], group_count: int) -> list[list[int]]:
    """Returns the trial indices of each group, from each trial's expected duration. Longer trials are assigned first.

    The assignment is fixed beforehand. With a shared queue, robots that fall early would run more episodes.
    """
    groups: list[list[int]] = [[] for _ in range(group_count)]
    for index in sorted(range(len(durations)), key=lambda index: -durations[index]):
        min(groups, key=lambda group: sum(durations[member] for member in group)).append(index)
    return [sorted(group) for group in groups]


def choose_group_count(durations: Sequence[float], episode_count: int) -> int:
    """Returns the number of groups, of ``episode_count`` environments each, with the least estimated cost."""

    def estimate_cost(group_count: int) -> float:
        longest = max(sum(durations[index] for index in group) for group in assign_trials(durations, group_count))
        return longest * (STEP_OVERHEAD_ENVS + group_count * episode_count)

    max_group_count = min(max(MAX_BATCH_SIZE // episode_count, 1), len(durations))
    return min(range(1, max_group_count + 1), key=estimate_cost)
