"""The base class of evaluation trials, which is independent of the robot and the simulator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from climblab_runtime.terrain.ground import Tile

EVALUATION_SEED = 2**31 - 1
"""Reserved for evaluation: training refuses this seed."""


def format_trial_name(course: str, rise_cm: float) -> str:
    """Returns the label of a trial in tables and plots."""
    return course + (f", {rise_cm:g} cm" if rise_cm else "")


@dataclass(frozen=True)
class Trial(ABC):
    """The terrain, the velocity command and the time limit that a set of episodes share."""

    course: str
    """The name that ``--course`` selects."""
    ground: str
    """The terrain type."""
    rise: float = 0.0
    """The height of a step or of the tallest block, or the depth of a hole [m]. Negative for a descent."""
    speed: float = 0.0
    """The commanded forward speed [m/s]."""
    yaw_rate: float | None = None
    """The commanded yaw rate [rad/s], or None to compute it from the heading error."""
    oblique: float = 0.0
    """The largest angle between the approach direction and the obstacle's normal [degrees]."""
    seconds: float = 20.0
    """The time limit of an episode."""

    @property
    def name(self) -> str:
        """The trial's label in tables and plots."""
        return format_trial_name(self.course, abs(100 * self.rise))

    @property
    def is_flat(self) -> bool:
        """Whether the ground is level. An episode then succeeds if it reaches its time limit."""
        return self.ground == "flat"

    @property
    def expected_duration(self) -> float:
        """An estimate of an episode's length, for scheduling [s]."""
        return self.seconds

    @property
    @abstractmethod
    def size(self) -> float:
        """The side length of the smallest tile that contains the course and its finish line [m]."""

    def disable_default_pushes(self) -> Trial:
        """Returns this trial without the pushes of domain randomization. A trial that tests pushes keeps them."""
        return self

    @abstractmethod
    def build_tile(self, size: float, rng: np.random.Generator) -> Tile:
        """Builds the trial's terrain on a tile of side length ``size`` [m]."""
