"""A short evaluation of a bundle's balance, velocity tracking and climbing, in plain MuJoCo."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from .evaluation.trial import EVALUATION_SEED, Trial
from .families import get_robot_family
from .interfaces import RobotFamily
from .io.manifest import ROBOT_FILE, Manifest, Measurement, Qualification
from .sim.world import build_world, load_robot, strip_visuals

FLAT_DURATION_S = 4.0
"""The duration of each episode on level ground."""
MAX_TRACKING_ERROR = 0.4
"""As a fraction of the command, which is half of the largest trained one."""
CLIMB_EPISODE_COUNT = 4
MIN_CLIMB_SUCCESS_PCT = 75.0


def qualify_bundle(directory: Path, manifest: Manifest) -> Qualification:
    """Evaluates the bundle in ``directory`` on its own robot model, without randomization. The result is repeatable."""
    family = get_robot_family(manifest.family)
    bundle = family.load_nominal_bundle(directory)
    robot = strip_visuals(load_robot(directory / ROBOT_FILE))
    ranges = manifest.trained_ranges
    evaluate_trial = partial(_evaluate_trial, family, bundle, robot)
    if family.qualification_courses:
        measurements = [
            _create_success_measurement(
                f"success on {trial.name}, %", evaluate_trial(trial, CLIMB_EPISODE_COUNT)["success_pct"], minimum
            )
            for course, minimum in family.qualification_courses.items()
            for trial in family.courses[course]
        ]
        return Qualification(passed=all(each.has_passed for each in measurements), measurements=measurements)

    stand = replace(family.courses["flat"][0], seconds=FLAT_DURATION_S)
    upright_pct = evaluate_trial(stand)["success_pct"]
    measurements = [Measurement(name="upright at zero command, %", value=upright_pct, minimum=100, maximum=100)]

    speeds = {bound / 2 for bound in ranges["speed_m_s"]}
    yaw_rates = {max(ranges["yaw_rate_rad_s"], key=abs) / 2} if family.can_turn_in_place else set()
    for quantity, unit, commands in (("speed", "m/s", speeds), ("yaw_rate", "rad/s", yaw_rates)):
        for command in sorted(commands - {0.0}):
            error = evaluate_trial(replace(stand, **{quantity: command})).get(f"{quantity}_error")
            name = f"{quantity.replace('_', ' ')} error at {command:+g} {unit}"
            max_error = round(MAX_TRACKING_ERROR * abs(command), 3)
            measurements.append(Measurement(name=name, value=error, maximum=max_error))

    climb = _clip_to_trained_ranges(family.create_qualification_trial(bundle, robot), ranges)
    can_drive = all(measurement.has_passed for measurement in measurements)
    success_pct = evaluate_trial(climb, CLIMB_EPISODE_COUNT)["success_pct"] if can_drive else None
    name = f"success at a rise of {100 * climb.rise:g} cm, %"
    measurements.append(_create_success_measurement(name, success_pct))
    return Qualification(passed=can_drive and measurements[-1].has_passed, measurements=measurements)


def _create_success_measurement(
    name: str, success_pct: float | None, minimum: float = MIN_CLIMB_SUCCESS_PCT
) -> Measurement:
    return Measurement(name=name, value=success_pct, minimum=minimum, maximum=100)


def _clip_to_trained_ranges(trial: Trial, ranges: dict[str, Any]) -> Trial:
    rise = min(trial.rise, max(ranges.get("rise_m") or [trial.rise]))
    speed = min(trial.speed, max(ranges["speed_m_s"]))
    return replace(trial, rise=round(rise, 2), speed=speed)


def _evaluate_trial(
    family: RobotFamily, bundle: object, robot: mujoco.MjSpec, trial: Trial, episode_count: int = 1
) -> dict[str, Any]:
    rng = np.random.default_rng(EVALUATION_SEED)
    records = []
    for index in range(episode_count):
        if index % family.episodes_per_tile == 0:
            tile = trial.build_tile(trial.size, rng)
            world = build_world(robot, tile)
        episode = family.create_episode(bundle, world, tile, trial, rng, randomize=False)
        records += family.run_episodes([episode])
    return family.summarize_episodes(trial, records)
