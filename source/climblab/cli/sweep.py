"""Trains and evaluates variants over seeds, and writes a report. A second invocation resumes the sweep."""

from __future__ import annotations

from pathlib import Path

from climblab.api.resolution import DEFAULT_LOG_DIRECTORY
from climblab.sweep.scheduler import run_sweep
from climblab_runtime.arguments import CommandParser
from climblab_runtime.errors import InputError

from .arguments import parse_count


def main(argv: list[str]) -> None:
    """Runs ``sweep``."""
    parser = CommandParser(description=__doc__)
    parser.add_argument("file", type=Path, help="see docs/sweeps.md")
    parser.add_argument(
        "--out", type=Path, help="the directory for results and the report (default: the file without its suffix)"
    )
    parser.add_argument("--log_dir", type=Path, default=DEFAULT_LOG_DIRECTORY, help="for checkpoints (default: logs)")
    parser.add_argument("--jobs", type=parse_count, help="concurrent runs (default: as many as the cores allow)")
    parser.add_argument(
        "--ray", nargs="?", const="", metavar="ADDRESS", help="run on this Ray cluster, or else on a new local one"
    )
    parser.add_argument("--report_only", action="store_true", help="start no run")
    args = parser.parse_args(argv)
    if args.ray and args.jobs:
        raise InputError("--jobs does not apply to a Ray cluster, whose resources set the number of concurrent runs.")
    output_directory = args.out or args.file.with_suffix("")
    run_sweep(args.file, output_directory, args.log_dir, args.jobs, args.ray, args.report_only)
