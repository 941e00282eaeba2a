"""The command line. Each command's module parses its arguments, and calls the API."""

from __future__ import annotations

import importlib
import sys
from contextlib import nullcontext

from climblab_runtime.arguments import run_main

from .process import tune_process
from .visualizers import launch_kit_if_requested

ISAAC_LAB_COMMANDS = ("train", "play", "evaluate", "export")
COMMANDS = (*ISAAC_LAB_COMMANDS, "sim2sim", "deploy", "replay", "sweep", "benchmark", "doctor", "make_assets")


def run_command(command: str, argv: list[str] | None = None) -> None:
    """Runs one of ``COMMANDS`` with ``argv``, or else with the process's arguments. An error raises SystemExit."""
    tune_process()

    def run_module(argv: list[str]) -> None:
        with launch_kit_if_requested(argv) if command in ISAAC_LAB_COMMANDS else nullcontext():
            importlib.import_module(f"{__name__}.{command}").main(argv)

    run_main(command, run_module, argv)


def main() -> None:
    """Runs the command that the first argument names."""
    command, *argv = sys.argv[1:] or [""]
    if command not in COMMANDS:
        print(f"usage: climblab {{{','.join(COMMANDS)}}} [--help] ...")
        sys.exit(0 if command in ("-h", "--help") else 2)
    run_command(command, argv)
