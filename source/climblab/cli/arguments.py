"""The arguments that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path

from climblab import registry
from climblab.api.resolution import TaskOptions
from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.evaluation.trial import EVALUATION_SEED

parse_count = make_range_parser(1, 10**9, int)
parse_seed = make_range_parser(0, EVALUATION_SEED, int)


def create_task_parser(
    description: str | None, checkpoint_default: str = "the task's pretrained policy"
) -> CommandParser:
    """Returns a parser with ``--task``, ``--checkpoint`` and the flags of :class:`TaskOptions`."""
    parser = CommandParser(description=description)
    parser.add_argument("--task", help=f"{', '.join(registry.list_tasks())} (default: the checkpoint's)")
    parser.add_argument(
        "--checkpoint", type=Path, help=f"a file, a run directory or 'latest' (default: {checkpoint_default})"
    )
    parser.add_argument(
        "--policy", choices=["mlp", "gnn", "gru", "lstm"], help="default: the checkpoint's, or else the task's"
    )
    parser.add_argument("--rl_library", choices=["rsl_rl", "skrl"], help="default: the checkpoint's, or else rsl_rl")
    parser.add_argument("--robot", type=Path, metavar="FILE", help="default: the checkpoint's, or else the task's")
    parser.add_argument("--device", help="cpu or cuda:N (default: cuda:0 if there is one)")
    parser.add_argument("--headless", action="store_true", help="has no effect: only --visualizer opens a window")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="physics=, presets=, env.x= or agent.x=")
    return parser


def get_task_options(args: argparse.Namespace) -> TaskOptions:
    """Returns the API's keyword arguments for the flags of :func:`create_task_parser`."""
    return TaskOptions(
        overrides=args.overrides, robot=args.robot, device=args.device, policy=args.policy, rl_library=args.rl_library
    )
