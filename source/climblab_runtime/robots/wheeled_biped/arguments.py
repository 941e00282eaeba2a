"""The arguments that change how a wheeled biped is driven in a trial."""

from __future__ import annotations

import argparse
from dataclasses import replace

from climblab_runtime.arguments import make_range_parser
from climblab_runtime.errors import InputError

from .trials import (
    BUILDING_CONDITIONS,
    MAX_COMMAND_COUNT,
    REVERSE_SPEED_M_S,
    StairTrial,
    TimedCommand,
    add_commands,
)

COMMAND_NAMES = ("stop", "go", "reverse")
DURATION_RANGE_S = (0.1, 60.0)
"""Of one timed command."""


def add_biped_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the trial options of wheeled bipeds to ``parser``."""
    parser.add_argument(
        "--steering",
        choices=["heading", "center_line"],
        help="hold the heading or follow the center line (default: the latter if the terrain has a top-level width)",
    )
    parser.add_argument(
        "--conditions", choices=["building"], help="of --terrain: the building course's friction, torque and steering"
    )
    parser.add_argument(
        "--commands", type=parse_commands, metavar="NAME:S,...", help="timed commands, such as stop:5,go:2,reverse:3"
    )
    parser.add_argument(
        "--commands_at",
        type=make_range_parser(0, 20),
        metavar="M",
        help="where --commands start, from the first section (default: a random moment in the longest flight)",
    )
    parser.add_argument(
        "--torque_cap", type=make_range_parser(5, 100), metavar="PERCENT", help="of each limit, as in deploy.py"
    )


def parse_commands(text: str) -> list[tuple[str, float]]:
    """Returns the name and duration [s] of each comma-separated command."""
    commands = []
    for entry in text.lower().split(","):
        name, _, duration = (part.strip() for part in entry.partition(":"))
        if name not in COMMAND_NAMES or not duration:
            raise argparse.ArgumentTypeError(
                f"'{entry}' must be one of {', '.join(COMMAND_NAMES)}, a colon and seconds"
            )
        commands.append((name, make_range_parser(*DURATION_RANGE_S)(duration)))
    if len(commands) > MAX_COMMAND_COUNT:
        raise argparse.ArgumentTypeError(f"has {len(commands)} commands, and the limit is {MAX_COMMAND_COUNT}")
    return commands


def apply_biped_arguments(trial: StairTrial, args: argparse.Namespace) -> StairTrial:
    """Returns ``trial`` with the changes that ``args`` ask for."""
    if args.conditions:
        if not args.terrain:
            raise InputError("--conditions needs --terrain.")
        trial = replace(trial, **BUILDING_CONDITIONS)
        trial = replace(trial, leg_torque_limit=trial.scale.torque * trial.leg_torque_limit)
    if args.steering:
        if args.steering == "heading" and trial.terrain and trial.terrain.quarter_turn_count:
            raise InputError(f"--steering heading cannot follow the turns of '{trial.course}'.")
        trial = replace(trial, follows_center_line=args.steering == "center_line")
    if args.torque_cap:
        trial = replace(trial, torque_fraction=args.torque_cap / 100)
    if args.commands:
        return _add_timed_commands(trial, args.commands, args.commands_at)
    if args.commands_at is not None:
        raise InputError("--commands_at needs --commands.")
    return trial


def _add_timed_commands(trial: StairTrial, commands: list[tuple[str, float]], start: float | None) -> StairTrial:
    if not trial.terrain:
        raise InputError(f"--commands needs --terrain or a scenario of the building course, not '{trial.course}'.")
    if trial.commands:
        raise InputError(f"--commands does not apply to '{trial.course}', which has timed commands of its own.")
    if start is not None and start > trial.terrain.length:
        raise InputError(f"--commands_at is {start:g} m, and '{trial.course}' is {trial.terrain.length:g} m long.")
    speeds = dict(zip(COMMAND_NAMES, (0.0, trial.speed, trial.scale.speed * REVERSE_SPEED_M_S), strict=True))
    return add_commands(trial, tuple(TimedCommand(speeds[name], duration) for name, duration in commands), start)
