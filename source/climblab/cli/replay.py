"""Replays a log through its policy, plots it, and reports where its signals leave the ranges of training."""

from __future__ import annotations

from pathlib import Path

from climblab.files import check_png_path
from climblab_runtime.arguments import CommandParser


def main(argv: list[str]) -> None:
    """Runs ``replay``."""
    parser = CommandParser(description=__doc__)
    parser.add_argument("log", type=Path, help="from deploy.py, or from sim2sim.py --log")
    parser.add_argument("--bundle", type=Path, help="default: the task's pretrained bundle that made the log")
    parser.add_argument("--plot", type=Path, help="a PNG file (default: beside the log)")
    args = parser.parse_args(argv)
    plot_path = args.plot or Path(f"{args.log}.png")
    check_png_path("--plot", plot_path)

    from climblab.evaluation.logs import analyze_log

    analyze_log(args.log, args.bundle, plot_path)
