"""The robot family of wheeled bipeds."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S
from climblab_runtime.interfaces import Episode, LogSignals, RobotFamily

from . import trials
from .arguments import add_biped_arguments, apply_biped_arguments
from .joints import get_leg_joint_ids, get_wheel_joint_ids
from .params import JOINT_ORDER
from .scaling import TRON1_SCALE, TaskScale
from .trials import StairTrial

if TYPE_CHECKING:
    import mujoco

    from climblab_runtime.io.log import Recording
    from climblab_runtime.terrain.ground import Tile
    from climblab_runtime.terrain.terrain_file import Terrain

    from .bundle import Bundle
    from .params import Mode

QUALIFICATION_RISE_PER_HIP_HEIGHT = 0.15
"""Scales the qualification's steps to the robot: 10 cm for the Tron1."""


class WheeledBipedFamily(RobotFamily["Bundle", StairTrial]):
    """Bipeds with two to four joints and a wheel on each leg, which follow the rules of LimX's controller."""

    name = "biped"
    description = "wheeled bipeds"
    courses = trials.COURSES
    adjustable_fields = trials.ADJUSTABLE_FIELDS
    result_tables = trials.RESULT_TABLES
    demo_rise_cm = 20.0
    camera_distance_m = 2.3
    full_stick_command = (1.0, 0.0, MAX_YAW_RATE_RAD_S)
    options = (
        "handover",
        "delay",
        "push",
        "log",
        "terrain",
        "steering",
        "conditions",
        "commands",
        "commands_at",
        "torque_cap",
    )
    vendor_modes = tuple(JOINT_ORDER)
    is_deployable = True
    can_turn_in_place = True
    scale = TRON1_SCALE
    """The size of the trials in ``courses``."""

    def create_scaled_family(self, scale: TaskScale) -> WheeledBipedFamily:
        """Returns the family whose trials, manual commands and camera suit a robot of ``scale``."""
        family = WheeledBipedFamily()
        family.scale = scale
        family.courses = trials.scale_courses(scale)
        family.demo_rise_cm = 100 * trials.scale_rise(family.demo_rise_cm / 100, scale)
        family.camera_distance_m *= scale.length
        family.full_stick_command = (scale.speed * family.full_stick_command[0], *family.full_stick_command[1:])
        return family

    def adapt_to_bundle(self, directory: Path) -> WheeledBipedFamily:
        from .bundle import load_interface

        return self.create_scaled_family(load_interface(directory).task_scale)

    def load_bundle(self, directory: Path) -> Bundle:
        from .replay import load_verified_bundle

        return load_verified_bundle(directory)

    def create_episode(
        self,
        bundle: Bundle,
        world: mujoco.MjModel,
        tile: Tile,
        trial: StairTrial,
        rng: np.random.Generator,
        randomize: bool,
        **conditions: Any,
    ) -> Episode:
        from .episode import BipedEpisode
        from .simulation import Conditions

        if randomize:
            defaults = Conditions.sample_randomization(rng, world.nbody, trial, len(bundle.params.joint_names))
        else:
            defaults = Conditions.get_nominal(trial)
        return BipedEpisode(bundle, world, tile, trial, replace(defaults, **conditions), rng)

    def summarize_episodes(self, trial: StairTrial, records: Sequence[np.ndarray]) -> dict[str, Any]:
        from .scoring import summarize_episodes

        return summarize_episodes(trial, records)

    def run_episodes(self, episodes: Sequence[Episode]) -> list[np.ndarray]:
        from climblab_runtime.sim.episode import SimulatedEpisode, run_episodes

        return run_episodes(cast(Sequence[SimulatedEpisode], episodes))

    def load_nominal_bundle(self, directory: Path) -> Bundle:
        return self.load_bundle(directory).copy_without_imu_offsets()

    def create_qualification_trial(self, bundle: Bundle, robot: mujoco.MjSpec) -> StairTrial:
        from .simulation import measure_hip_height

        scale = bundle.task_scale
        hip_height = measure_hip_height(robot.compile(), bundle)
        rise = QUALIFICATION_RISE_PER_HIP_HEIGHT * hip_height * scale.step_height / scale.length
        return replace(trials.scale_trial(trials.COURSES["closed"][0], scale), steps=3, distance=(0.5, 0.8), rise=rise)

    def add_trial_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_biped_arguments(parser)

    def apply_trial_arguments(self, trial: StairTrial, args: argparse.Namespace) -> StairTrial:
        return apply_biped_arguments(trial, args)

    def create_terrain_trials(self, terrain: Terrain, speed: float | None, vary_conditions: bool) -> list[StairTrial]:
        if vary_conditions:
            return trials.create_condition_trials(terrain, self.scale)
        return [trials.create_terrain_trial(terrain, speed, self.scale)]

    def load_vendor_bundle(self, directory: Path, mode: str) -> Bundle:
        from .bundle import Bundle

        return Bundle.load_vendor_layout(directory, cast("Mode", mode))

    def get_log_signals(self, joint_count: int) -> LogSignals:
        return {
            "Command, m/s and rad/s": ("command", [0, 2]),
            "Gravity": ("gravity", [0, 1, 2]),
            "Gyro, rad/s": ("gyro", [0, 1, 2]),
            "Leg angles, rad": ("angles", get_leg_joint_ids(joint_count)),
            "Leg speeds, rad/s": ("speeds", get_leg_joint_ids(joint_count)),
            "Wheel speeds, rad/s": ("speeds", get_wheel_joint_ids(joint_count)),
        }

    def replay_log(self, bundle: Bundle, recording: Recording) -> np.ndarray:
        from .replay import replay_log

        return replay_log(bundle, recording)
