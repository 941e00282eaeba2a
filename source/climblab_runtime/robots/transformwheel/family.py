"""The robot family of the transformable-wheel robot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from climblab_runtime.interfaces import Episode, RobotFamily
from climblab_runtime.replay import verify_test_vectors

from . import trials
from .trials import StepTrial

if TYPE_CHECKING:
    import mujoco

    from climblab_runtime.terrain.ground import Tile

    from .bundle import Bundle

QUALIFICATION_RISE_M = 0.04


class TransformWheelFamily(RobotFamily["Bundle", StepTrial]):
    """A torque-controlled chassis on four or more wheels with extending legs."""

    name = "transformwheel"
    description = "transformable-wheel robots"
    courses = trials.COURSES
    adjustable_fields = trials.ADJUSTABLE_FIELDS
    result_tables = trials.RESULT_TABLES
    demo_rise_cm = 5
    camera_distance_m = 0.45
    full_stick_command = (trials.MAX_SPEED_M_S, 0.0, 0.6)
    learning_curve_metrics = {
        "mounted_pct": "Onto the step, %",
        "yaw_rate_rms": "Spinning: yaw rate, rad/s",
        "left_right_speed_rms": "Spinning: left-right mismatch, rad/s",
        "pitch_rms_deg": "Heaving: pitch, degrees",
        "vertical_speed_rms_cm_s": "Heaving: vertical speed, cm/s",
        "front_back_speed_rms": "Heaving: front-back mismatch, rad/s",
    }

    def load_bundle(self, directory: Path) -> Bundle:
        from .bundle import Bundle
        from .controller import Controller

        bundle = Bundle.load(directory)
        verify_test_vectors(Controller(bundle), directory)
        return bundle

    def create_episode(
        self,
        bundle: Bundle,
        world: mujoco.MjModel,
        tile: Tile,
        trial: StepTrial,
        rng: np.random.Generator,
        randomize: bool,
        **conditions: Any,
    ) -> Episode:
        from .episode import TransformWheelEpisode
        from .simulation import Conditions

        motor_count = len(bundle.interface.joint_names)
        defaults = Conditions.sample_randomization(rng, world.nbody, motor_count) if randomize else Conditions()
        return TransformWheelEpisode(bundle, world, tile, trial, replace(defaults, **conditions), rng)

    def summarize_episodes(self, trial: StepTrial, records: Sequence[np.ndarray]) -> dict[str, Any]:
        from .scoring import summarize_episodes

        return summarize_episodes(trial, records)

    def run_episodes(self, episodes: Sequence[Episode]) -> list[np.ndarray]:
        from climblab_runtime.sim.episode import SimulatedEpisode, run_episodes

        return run_episodes(cast(Sequence[SimulatedEpisode], episodes))

    def create_qualification_trial(self, bundle: Bundle, robot: mujoco.MjSpec) -> StepTrial:
        return replace(trials.COURSES["step"][0], rise=QUALIFICATION_RISE_M)
