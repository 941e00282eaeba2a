"""The visualizer flags, and the launch of Isaac Sim's Kit."""

from __future__ import annotations

import argparse
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from climblab.diagnostics import ISAAC_SIM_REMEDY
from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.errors import InputError


def add_visualizer_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds ``--visualizer`` and ``--port`` to ``parser``."""
    parser.add_argument(
        "--visualizer",
        "--viz",
        type=_parse_visualizer_names,
        default=[],
        metavar="viser,kit",
        help="the browser's page, Isaac Sim's window, or both",
    )
    parser.add_argument(
        "--port", type=make_range_parser(1024, 65535, int), default=8080, help="viser's (default: 8080)"
    )


def _parse_visualizer_names(text: str) -> list[str]:
    names = [] if text.lower() == "none" else text.lower().split(",")
    if not set(names) <= {"viser", "kit"}:
        raise argparse.ArgumentTypeError(f"must be viser, kit, viser,kit or none, not '{text}'")
    return names


@contextmanager
def launch_kit_if_requested(argv: list[str]) -> Iterator[None]:
    """Runs the block inside Kit if ``argv`` needs it. Kit must start before SciPy and USD are imported."""
    parser = CommandParser(add_help=False)
    add_visualizer_arguments(parser)
    parser.add_argument("--distributed", action="store_true")
    parser.add_argument("--device", default="cuda:0")
    args, other_arguments = parser.parse_known_args(argv)
    selectors = " ".join(text for text in other_arguments if text.startswith(("physics=", "presets=")))
    if "kit" not in args.visualizer and "isaacsim_physx" not in selectors:
        yield
        return
    if "ovphysx" in selectors:
        raise InputError("ovphysx cannot share a process with Kit. Choose physics=isaacsim_physx, or viser.")
    if not importlib.util.find_spec("isaacsim"):
        raise InputError(f"That needs Isaac Sim and an RTX GPU: {ISAAC_SIM_REMEDY}.")

    from isaaclab.app import launch_simulation
    from isaaclab_physx.physics import PhysxCfg

    with launch_simulation(PhysxCfg(), vars(args) | {"visualizer": args.visualizer or None}):
        try:
            yield
        except (InputError, OSError) as error:
            # Closing Kit ends the process, so the error is printed here.
            print(error, file=sys.stderr)
            sys.exit(1)
