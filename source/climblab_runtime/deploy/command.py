"""Runs a biped's bundle on the simulated robot or, given its address, on a real one. No real robot has run this."""

from __future__ import annotations

import argparse
import ipaddress
from pathlib import Path
from typing import get_args

from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.errors import InputError

from .script import Fault

SIMULATION_CHECKS = ("faults", "limits")
SIMULATED_RUN_OPTIONS = ("terrain", "script", "stick", "external_depth")


def main(argv: list[str]) -> None:
    """Parses and checks the arguments before it imports MuJoCo and onnxruntime."""
    parser = CommandParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--address", type=_parse_address, metavar="IP", help="of a real robot (default: simulated)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry_run", action="store_true", help="run the policy on the readings, and send nothing")
    mode.add_argument(
        "--check",
        choices=["signs", "timing", *SIMULATION_CHECKS],
        help="signs and timing send nothing; faults and limits measure the bundle on simulated stairs",
    )
    parser.add_argument(
        "--torque_cap", type=make_range_parser(5, 100), default=100.0, metavar="PERCENT", help="of each limit"
    )
    parser.add_argument(
        "--seconds", type=make_range_parser(0.01, 1e6), help="default: 10 if simulated without --socket, else no limit"
    )
    parser.add_argument("--log", type=Path, help="a new MCAP file (default: under logs/deploy)")
    parser.add_argument("--socket", type=Path, metavar="PATH", help="a Unix socket for programs: see docs/ros2.md")
    simulation = parser.add_argument_group("the simulated robot")
    simulation.add_argument("--terrain", type=Path, metavar="FILE", help="see docs/own.md (default: level ground)")
    simulation.add_argument("--script", type=Path, metavar="FILE", help="commands and faults: see docs/deploy.md")
    simulation.add_argument(
        "--stick",
        type=make_range_parser(-1, 1),
        help="the forward stick at the start (default: 0.5, or 0 with --socket)",
    )
    simulation.add_argument(
        "--external_depth",
        action="store_true",
        default=None,
        help="take depth images from --socket, as a real robot does",
    )
    simulation.add_argument(
        "--episodes", type=make_range_parser(1, 10**5, int), help="of faults or limits (default: 200)"
    )
    simulation.add_argument("--fault", choices=get_args(Fault), help="the only one that --check faults injects")
    simulation.add_argument(
        "--jobs", type=make_range_parser(1, 1024, int), help="processes for faults or limits (default: one per core)"
    )
    args = parser.parse_args(argv)
    _check_combinations(args)

    from .deployment import Deployment

    Deployment(args).run()


def _parse_address(text: str) -> str:
    try:
        return str(ipaddress.IPv4Address(text.strip()))
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be an IPv4 address, not '{text}'") from None


def _check_combinations(args: argparse.Namespace) -> None:
    is_simulation_check = args.check in SIMULATION_CHECKS
    for option in SIMULATED_RUN_OPTIONS:
        if args.address and getattr(args, option) is not None:
            raise InputError(f"--{option} is for the simulated robot, and cannot be combined with --address.")
    for option in ("address", "seconds", "log", *SIMULATED_RUN_OPTIONS):
        if is_simulation_check and getattr(args, option) is not None:
            raise InputError(f"--check {args.check} runs its own simulated episodes, and does not take --{option}.")
    for option in ("episodes", "jobs"):
        if getattr(args, option) and not is_simulation_check:
            raise InputError(f"--{option} needs --check faults or --check limits.")
    if args.external_depth and not args.socket:
        raise InputError("--external_depth needs --socket.")
    if args.socket and args.check:
        raise InputError(f"--check {args.check} does not take --socket.")
    if args.fault and args.check != "faults":
        raise InputError("--fault needs --check faults.")
