"""Shows a policy live in the browser, where you pick the course, drive, push, pause and step. Or records an episode."""

from __future__ import annotations

import argparse
from itertools import pairwise
from pathlib import Path

from climblab.api.playback import play_policy, record_policy
from climblab.evaluation.trial_selection import add_trial_arguments
from climblab_runtime.arguments import make_range_parser
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.trial import EVALUATION_SEED

from .arguments import create_task_parser, get_task_options, parse_count, parse_seed
from .visualizers import add_visualizer_arguments

DEFAULT_VIDEO_PATH = Path("outputs/play.mp4")


def main(argv: list[str]) -> None:
    """Runs ``play``."""
    args = _parse_arguments(argv)
    options = {"seed": args.seed, "duration_s": args.stop_after, **get_task_options(args)}
    if not (args.video or args.rewards):
        play_policy(args.task, args.checkpoint, args, visualizers=args.visualizer, port=args.port, **options)
    elif args.visualizer:
        raise InputError("--visualizer excludes --video and --rewards.")
    else:
        options |= {"video_path": args.video, "reward_plot_path": args.rewards, "max_step_count": args.video_length}
        record_policy(args.task, args.checkpoint, args, **options)


def _parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = create_task_parser(__doc__)
    add_trial_arguments(parser, is_demo=True)
    add_visualizer_arguments(parser)
    parser.add_argument(
        "--seed", type=parse_seed, default=EVALUATION_SEED, help="of the randomization, initial state and noise"
    )
    parser.add_argument(
        "--stop_after", type=make_range_parser(0.02, 1e6), metavar="S", help="default: run until Ctrl-C"
    )
    parser.add_argument(
        "--video", nargs="?", type=Path, const=DEFAULT_VIDEO_PATH, help="record an episode (default: %(const)s)"
    )
    parser.add_argument("--video_length", type=parse_count, help="the largest number of policy steps to record")
    parser.add_argument("--rewards", type=Path, metavar="PNG", help="record an episode, and plot each reward term")
    # Isaac Lab's --video takes no value, so users put overrides directly after it.
    return parser.parse_intermixed_args(
        [
            f"--video={DEFAULT_VIDEO_PATH}" if argument == "--video" and "=" in next_argument else argument
            for argument, next_argument in pairwise([*argv, ""])
        ]
    )
