"""The robot family of wheeled bipeds that navigate with a depth camera."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from climblab_runtime.arguments import make_range_parser
from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S
from climblab_runtime.interfaces import Episode, RobotFamily

from . import trials
from .buildings import Building
from .route import CRUISE_SPEED_M_S
from .trials import NavigationTrial

if TYPE_CHECKING:
    import mujoco

    from climblab_runtime.terrain.ground import Tile

    from .bundle import NavigationBundle

TRIAL_OPTIONS = ("follower", "depth_noise", "camera_error")
"""The command-line options that replace the trial's field of the same name."""


class NavigationFamily(RobotFamily["NavigationBundle", NavigationTrial]):
    """A bundle holds the high-level network, and the whole bundle of the low-level policy."""

    name = "navigation"
    description = "navigation policies"
    courses = trials.COURSES
    adjustable_fields = dict.fromkeys(trials.COURSES, ())
    result_tables = trials.RESULT_TABLES
    demo_rise_cm = 0
    camera_distance_m = 3.0
    full_stick_command = (CRUISE_SPEED_M_S, 0.0, MAX_YAW_RATE_RAD_S)
    options = TRIAL_OPTIONS
    is_deployable = True
    episodes_per_tile = 1
    qualification_courses = {"drop": 100.0, "straight_up": 75.0, "straight_down": 75.0}

    def load_bundle(self, directory: Path) -> NavigationBundle:
        from .bundle import NavigationBundle

        return NavigationBundle.load(directory)

    def create_episode(
        self,
        bundle: NavigationBundle,
        world: mujoco.MjModel,
        tile: Tile,
        trial: NavigationTrial,
        rng: np.random.Generator,
        randomize: bool,
        **conditions: Any,
    ) -> Episode:
        from .episode import NavigationEpisode

        assert isinstance(tile, Building)
        return NavigationEpisode(bundle, world, tile, trial, rng, randomize, **conditions)

    def summarize_episodes(self, trial: NavigationTrial, records: Sequence[np.ndarray]) -> dict[str, Any]:
        from .scoring import summarize_episodes

        return summarize_episodes(trial, records)

    def add_trial_arguments(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group(self.description)
        group.add_argument("--follower", choices=trials.FOLLOWERS, help="what follows the route (default: policy)")
        group.add_argument(
            "--depth_noise", type=make_range_parser(0, 10), metavar="FACTOR", help="on the trained noise"
        )
        group.add_argument(
            "--camera_error", type=make_range_parser(0, 30), metavar="DEGREES", help="from its mount (default: 0 to 2)"
        )

    def apply_trial_arguments(self, trial: NavigationTrial, args: argparse.Namespace) -> NavigationTrial:
        return replace(trial, **{name: value for name in TRIAL_OPTIONS if (value := getattr(args, name)) is not None})
