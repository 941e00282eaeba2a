"""Trains a task from scratch, resumes a run, or fine-tunes a trained policy."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from climblab.api.resolution import DEFAULT_LOG_DIRECTORY, LoadedCheckpoint
from climblab.api.training import launch_trainer, resolve_training, run_training
from climblab.rl import launcher
from climblab.visualization.rendering import ClipSchedule, prepare_video
from climblab_runtime.arguments import make_range_parser
from climblab_runtime.errors import InputError

from .arguments import create_task_parser, get_task_options, parse_count, parse_seed
from .visualizers import add_visualizer_arguments

if TYPE_CHECKING:
    from climblab.tasks import Task


class StopRequest:
    """Turns SIGINT and SIGTERM into a request to stop after the iteration. A second SIGINT interrupts at once."""

    def __init__(self, is_distributed: bool) -> None:
        self._is_distributed = is_distributed
        self._local_signal_number = 0
        self.signal_number = 0
        """The signal that any rank had received at the last :meth:`poll`, or 0."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle_signal)

    def poll(self) -> bool:
        """Returns whether any rank has received a signal. Every rank must call it."""
        from climblab.rl import distributed

        self.signal_number = max(distributed.gather_objects(self._local_signal_number))
        return bool(self.signal_number)

    def _handle_signal(self, number: int, _: object) -> None:
        # The launcher forwards Ctrl-C, so each rank receives it twice.
        if self._local_signal_number == number == signal.SIGINT and not self._is_distributed:
            raise KeyboardInterrupt
        self._local_signal_number = number


def main(argv: list[str]) -> None:
    """Runs ``train``."""
    args = parse_arguments(argv)
    if args.ranks and not args.distributed:
        sys.exit(launcher.run_ranks(args.ranks, ["--distributed", *argv]))
    task, checkpoint = resolve_arguments(args)

    from climblab.visualization.visualizers import add_visualizers, print_viewer_urls

    add_visualizers(task, args.visualizer if os.environ.get("RANK", "0") == "0" else [], args.port)
    clips = ClipSchedule(args.video_length, args.video_interval) if args.video else None
    command = shlex.join(["train.py", *argv])
    with launch_trainer(task, checkpoint, args.fine_tune, command, args.distributed) as trainer:
        print_viewer_urls(trainer.env.unwrapped.sim.visualizers)
        stop_request = StopRequest(args.distributed)
        run_training(trainer, args.log_dir, stop_request.poll, clips)
    if not trainer.is_finished:
        sys.exit(128 + stop_request.signal_number)


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """Parses and validates the arguments of ``train``."""
    parser = create_task_parser(__doc__, "start from scratch")
    parser.add_argument("--num_envs", type=parse_count, help="environments on each rank")
    parser.add_argument(
        "--max_iterations", type=parse_count, help="the whole run's iterations, those before a resume included"
    )
    parser.add_argument("--terrain", type=Path, metavar="FILE", help="a terrain file to train on: see docs/own.md")
    parser.add_argument(
        "--fine_tune",
        action="store_true",
        help="start a new run from --checkpoint's policy, or else the pretrained one",
    )
    parser.add_argument(
        "--current_recipe", action="store_true", help="fine-tune with the task's current settings, not the checkpoint's"
    )
    parser.add_argument("--seed", type=parse_seed)
    parser.add_argument("--run_name", help="a suffix for the run directory's name")
    parser.add_argument(
        "--log_dir", type=Path, default=DEFAULT_LOG_DIRECTORY, help="the root of run directories (default: logs)"
    )
    parser.add_argument(
        "--ranks", type=make_range_parser(1, 1024, int), help="processes that share the run on this machine"
    )
    parser.add_argument("--distributed", action="store_true", help="under torchrun: see docs/scaling.md")
    parser.add_argument("--video", action="store_true", help="record clips of one robot into the run directory")
    parser.add_argument("--video_length", type=parse_count, default=200, help="in policy steps (default: 200)")
    parser.add_argument("--video_interval", type=parse_count, default=2000, help="in policy steps (default: 2000)")
    add_visualizer_arguments(parser)
    args = parser.parse_intermixed_args(argv)
    if args.distributed and "WORLD_SIZE" not in os.environ:
        raise InputError("--distributed needs torchrun. On one machine, give --ranks N instead.")
    if not args.distributed and os.environ.get("WORLD_SIZE", "1") != "1":
        raise InputError("Under torchrun, give --distributed: without it each rank would train alone.")
    is_single_machine = os.environ.get("LOCAL_WORLD_SIZE") == os.environ.get("WORLD_SIZE")
    if args.distributed and not args.ranks and is_single_machine and os.environ.get("RANK") == "0":
        print("torchrun listens on every interface. On one machine, use train.py --ranks N instead.", file=sys.stderr)
    if args.video:
        prepare_video()
    return args


def resolve_arguments(args: argparse.Namespace) -> tuple[Task, LoadedCheckpoint | None]:
    """Returns the task and checkpoint that the parsed ``args`` select."""
    return resolve_training(
        args.task,
        args.checkpoint,
        vars(args),
        args.terrain,
        args.fine_tune,
        args.log_dir,
        args.current_recipe,
        **get_task_options(args),
    )
