"""Measures success by course and height: a checkpoint in Isaac Lab, or an exported bundle in plain MuJoCo."""

from __future__ import annotations

from pathlib import Path

from climblab.api.evaluation import DEFAULT_EPISODE_COUNT, MAX_EPISODE_COUNT, evaluate_bundle, evaluate_policy
from climblab.evaluation.trial_selection import add_trial_arguments
from climblab.files import check_writable
from climblab_runtime.arguments import make_range_parser
from climblab_runtime.errors import InputError

from .arguments import create_task_parser, get_task_options


def main(argv: list[str]) -> None:
    """Runs ``evaluate``."""
    parser = create_task_parser(__doc__)
    add_trial_arguments(parser)
    parser.add_argument(
        "--robots",
        "--num_envs",
        type=make_range_parser(1, MAX_EPISODE_COUNT, int),
        default=DEFAULT_EPISODE_COUNT,
        help="episodes of each trial (default: %(default)s)",
    )
    parser.add_argument("--every_checkpoint", action="store_true", help="of the run directory, for a learning curve")
    parser.add_argument("--bundle", type=Path, help="evaluate this bundle in plain MuJoCo instead")
    parser.add_argument("--mjcf", type=Path, help="with --bundle: the robot's model (default: the bundle's)")
    parser.add_argument("--json", type=Path, help="write the results here, and a plot beside them")
    args = parser.parse_intermixed_args(argv)
    if args.json:
        check_writable(args.json)
    if args.bundle and (args.checkpoint or args.robot or args.overrides):
        raise InputError("--bundle excludes --checkpoint, --robot and KEY=VALUE: give them to export instead.")
    if args.bundle and args.every_checkpoint:
        raise InputError("--every_checkpoint needs a run directory as --checkpoint, not a --bundle.")
    if args.mjcf and not args.bundle:
        raise InputError("--mjcf needs --bundle.")

    if args.bundle:
        report = evaluate_bundle(args.bundle, trials=args, episode_count=args.robots, mjcf=args.mjcf, task=args.task)
    else:
        report = evaluate_policy(
            args.task,
            args.checkpoint,
            trials=args,
            episode_count=args.robots,
            every_checkpoint=args.every_checkpoint,
            **get_task_options(args),
        )
    report.print_tables()
    if args.json:
        plot_path = report.save(args.json)
        print(f"Wrote {args.json} and {plot_path}")
