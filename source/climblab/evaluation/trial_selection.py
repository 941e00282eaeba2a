"""The options that select trials. Robot families define theirs with argparse, so the API parses its own that way."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.families import load_robot_families
from climblab_runtime.interfaces import RobotFamily
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.terrain.terrain_file import Terrain

MAX_TILE_SIZE_M = 100
"""The height map's memory grows with the square of a tile's side."""

TrialOptions = Mapping[str, object] | argparse.Namespace
"""Values by flag name, where a list is joined by commas, or the flags that a command has already parsed."""


def add_trial_arguments(parser: argparse.ArgumentParser, is_demo: bool = False) -> None:
    """Adds the shared trial options, and those of every robot family. A demo runs one trial of each course."""
    families = load_robot_families().values()
    courses = "; ".join(f"{family.name}: {_format_course_names(family)}" for family in families)
    list_help = "; repeat it, or separate by commas, for several"
    parser.add_argument(
        "--course",
        action="append",
        help=f"{courses}{'' if is_demo else '; or all'} (default: the first){list_help}. "
        "Some courses' single trials are named COURSE_TRIAL: see docs/evaluation.md",
    )
    parser.add_argument("--terrain", type=Path, metavar="FILE", help="a terrain file: see docs/own.md")
    if is_demo:
        parser.set_defaults(around=False)
    else:
        parser.add_argument(
            "--around", action="store_true", help="with --terrain: vary speed, angle, friction and payload"
        )
    parser.add_argument(
        "--rise", action="append", metavar="CM", help=f"of a step, hole or block{'' if is_demo else list_help}"
    )
    parser.add_argument("--tread", type=make_range_parser(15, 200), metavar="CM")
    parser.add_argument("--steps", type=make_range_parser(1, 40, int))
    parser.add_argument("--speed", type=make_range_parser(-2, 2), metavar="M/S")
    parser.add_argument(
        "--seconds", type=make_range_parser(0.1, 3600), help="the time limit (default: 20, or by the distance)"
    )
    for family in families:
        family.add_trial_arguments(parser)


def parse_trial_options(options: TrialOptions | None) -> argparse.Namespace:
    """Validates ``options`` as the command line does, and returns them with the defaults of the others."""
    if isinstance(options, argparse.Namespace):
        return options
    argv = []
    for name, value in (options or {}).items():
        if value is True:
            argv.append(f"--{name}")
        elif isinstance(value, list | tuple | range):
            argv.append(f"--{name}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            argv.append(f"--{name}={value}")
    parser = CommandParser(add_help=False, allow_abbrev=False)
    add_trial_arguments(parser)
    return parser.parse_args(argv)


def select_trials(
    family: RobotFamily, args: argparse.Namespace, is_demo: bool = False, max_tile_size_m: float = MAX_TILE_SIZE_M
) -> list[Trial]:
    """Returns the trials of ``family`` that ``args`` select.

    If ``is_demo``, each course gives only its first trial, and the default course has the family's ``demo_rise_cm``.
    """
    _check_family_options(family, args)
    trials = _select_on_terrain(family, args) if args.terrain else _select_from_courses(family, args, is_demo)
    trials = [family.apply_trial_arguments(trial, args) for trial in trials]
    trials = [replace(trial, seconds=args.seconds or trial.seconds) for trial in trials]
    if max(trial.size for trial in trials) > max_tile_size_m:
        raise InputError(f"That course needs more than the limit of {max_tile_size_m} m of ground: shorten it.")
    return list(dict.fromkeys(trials))


def _check_family_options(family: RobotFamily, args: argparse.Namespace) -> None:
    """Refuses an option in ``args`` that another family supports and ``family`` does not."""
    for other_family in load_robot_families().values():
        for option in other_family.options:
            if option not in family.options and getattr(args, option, None) is not None:
                raise InputError(f"--{option} is for {other_family.description} only.")


def _format_course_names(family: RobotFamily) -> str:
    """Returns the course names, without those of the form COURSE_TRIAL."""
    return ", ".join(name for name in family.courses if "_" not in name or name.partition("_")[0] not in family.courses)


def _select_from_courses(family: RobotFamily, args: argparse.Namespace, is_demo: bool) -> list[Trial]:
    if args.around:
        raise InputError("--around needs --terrain.")
    courses = family.courses
    names = [name.strip() for name in ",".join(args.course or list(courses)[:1]).lower().split(",")]
    if "all" in names:
        names = list(courses)
    if unknown_names := [name for name in names if name not in courses]:
        raise InputError(f"There is no course '{unknown_names[0]}'. The courses are: {_format_course_names(family)}.")
    if args.rise:
        rises = _parse_rises(",".join(args.rise))
    else:
        rises = [family.demo_rise_cm / 100] if is_demo and not args.course else []
    fields = {"tread": args.tread and args.tread / 100, "steps": args.steps, "speed": args.speed}
    for name in names:
        is_flat = all(trial.is_flat for trial in courses[name])
        _check_changes(name, family.adjustable_fields[name], {"rise": args.rise, **fields}, is_flat)
    changes = {name: value for name, value in fields.items() if value is not None}
    count = 1 if is_demo else None
    return [
        replace(trial, rise=rise if trial.rise >= 0 else -rise, **changes)
        for name in names
        for trial in courses[name][:count]
        for rise in (rises[:count] if rises and trial.rise else [abs(trial.rise)])
    ]


def _parse_rises(text: str) -> list[float]:
    """Converts comma-separated centimeters to meters."""
    try:
        return [make_range_parser(1, 60)(rise) / 100 for rise in text.split(",")]
    except argparse.ArgumentTypeError:
        raise InputError(f"--rise takes centimeters from 1 to 60, not '{text}'.") from None


def _select_on_terrain(family: RobotFamily, args: argparse.Namespace) -> list[Trial]:
    terrain = parse_file(args.terrain, Terrain)
    changes = {name: getattr(args, name) for name in ("course", "rise", "tread", "steps", "speed")}
    _check_changes(terrain.name, () if args.around else ("speed",), changes, is_flat=False)
    return family.create_terrain_trials(terrain, args.speed, vary_conditions=args.around)


def _check_changes(course: str, adjustable_fields: tuple[str, ...], changes: dict[str, Any], is_flat: bool) -> None:
    for option, value in changes.items():
        if value is not None and option not in adjustable_fields:
            raise InputError(f"--{option} does not apply to the course '{course}'.")
    if changes["speed"] is not None and changes["speed"] <= 0 and not is_flat:
        raise InputError("--speed must be above zero on a course with obstacles.")
