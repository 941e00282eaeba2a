"""Measures env steps per second on each backend, beside a MuJoCo baseline, and then during training."""

from __future__ import annotations

from pathlib import Path

from climblab.benchmark.runner import DEFAULT_ENV_COUNTS, run_benchmark
from climblab.files import check_writable, write_json
from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.errors import InputError

from .arguments import parse_count


def main(argv: list[str]) -> None:
    """Runs ``benchmark``."""
    parser = CommandParser(description=__doc__)
    parser.add_argument("--task", required=True)
    parser.add_argument("--physics", nargs="+", choices=DEFAULT_ENV_COUNTS, default=list(DEFAULT_ENV_COUNTS))
    parser.add_argument(
        "--num_envs", nargs="+", type=parse_count, help="default: a few sizes that suit each backend on a CPU"
    )
    parser.add_argument(
        "--seconds", type=make_range_parser(0.1, 600), default=5.0, help="for each measurement (default: 5)"
    )
    parser.add_argument("--json", type=Path)
    args, overrides = parser.parse_known_args(argv)
    if invalid_overrides := [text for text in overrides if not text.startswith(("env.", "agent."))]:
        raise InputError(f"'{invalid_overrides[0]}' is neither an option nor env.x= or agent.x= (see --help)")
    if args.json:
        check_writable(args.json)
    report = run_benchmark(args.task, args.physics, args.num_envs, args.seconds, overrides)
    if args.json:
        write_json(args.json, report)
