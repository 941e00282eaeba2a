"""The config of a reward term with a limit and a second-stage weight."""

from __future__ import annotations

from collections.abc import Callable

from isaaclab.managers import RewardTermCfg
from isaaclab.utils import configclass


@configclass
class RewardCfg(RewardTermCfg):
    """A reward term that ``ClippedRewardManager`` clips, and whose weight it interpolates between two stages."""

    limit: float = 5.0
    """The maximum magnitude of the weighted reward per second."""
    late_weight: float | None = None
    """The weight in the second stage of training, if it differs."""


def term(func: Callable, weight: float, late: float | None = None, limit: float = 5.0, **params: object) -> RewardCfg:
    """Returns the config of a reward term, for tables with one term per line."""
    return RewardCfg(func=func, weight=weight, late_weight=late, limit=limit, params=params)
