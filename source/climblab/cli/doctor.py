"""Checks versions, assets and backends, or else a robot file, and gives a remedy for each problem."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from climblab import registry
from climblab.api.startup import initialize_libraries
from climblab.diagnostics import BACKENDS, check_installation
from climblab.files import check_png_path
from climblab.robots.inspection import Finding, RobotInspector
from climblab_runtime.arguments import CommandParser
from climblab_runtime.errors import InputError


def main(argv: list[str]) -> None:
    """Runs ``doctor``."""
    parser = CommandParser(description=__doc__)
    parser.add_argument(
        "--physics", nargs="*", choices=BACKENDS, help=f"to check (default: all, or {BACKENDS[0]} with --robot)"
    )
    parser.add_argument("--robot", type=Path, help="a robot file to summarize, draw and drop (docs/own.md)")
    parser.add_argument("--plot", type=Path, help="the picture of --robot (default: logs/doctor/NAME.png)")
    args = parser.parse_args(argv)
    if args.plot and not args.robot:
        raise InputError("--plot needs --robot.")
    default_backends = BACKENDS[:1] if args.robot else BACKENDS
    backends = default_backends if args.physics is None else args.physics
    results = _inspect_robot(args.robot, args.plot, backends) if args.robot else check_installation(backends)
    problem_count = 0
    for status, message in results:
        print(f"{status:8}{message}", flush=True)
        problem_count += status == "PROBLEM"
    if problem_count:
        raise InputError(f"problems found: {problem_count}")


def _inspect_robot(path: Path, picture_path: Path | None, backends: Iterable[str]) -> Iterable[Finding]:
    picture_path = picture_path or Path("logs/doctor") / f"{path.stem}.png"
    check_png_path("--plot", picture_path)
    initialize_libraries()
    task_id = registry.get_default_task()
    customizer = registry.get_task_spec(task_id).customizer
    if not isinstance(customizer, RobotInspector):
        raise InputError(f"{task_id} cannot inspect a robot file.")
    return customizer.inspect_robot(task_id, path, picture_path, backends)
