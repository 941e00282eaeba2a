"""Runs a bundle in plain MuJoCo. With no arguments, shows the default task's pretrained policy."""

from __future__ import annotations

import argparse
import math
from dataclasses import replace
from pathlib import Path

from climblab import registry
from climblab.api.resolution import get_pretrained_policy_path
from climblab.evaluation.trial_selection import add_trial_arguments, select_trials
from climblab.files import check_writable, write_json
from climblab.visualization.rendering import has_display, prepare_video
from climblab_runtime.arguments import CommandParser, make_range_parser
from climblab_runtime.errors import InputError
from climblab_runtime.families import get_robot_family, load_robot_families
from climblab_runtime.interfaces import RobotFamily
from climblab_runtime.io.manifest import Manifest

from .arguments import parse_seed

DEFAULT_VIDEO_PATH = Path("outputs/sim2sim.mp4")


def main(argv: list[str]) -> None:
    """Runs ``sim2sim``."""
    args = _parse_arguments(argv)
    bundle_directory = args.bundle or get_pretrained_policy_path(args.task)
    if args.vendor_mode:
        family = _get_families_by_vendor_mode()[args.vendor_mode]
    else:
        family = get_robot_family(Manifest.load(bundle_directory).family).adapt_to_bundle(bundle_directory)
    trials = select_trials(family, args, is_demo=True, max_tile_size_m=math.inf)
    if args.yaw_rate is not None:
        trials = [replace(trial, yaw_rate=args.yaw_rate) for trial in trials]
    if args.log and len(trials) > 1:
        raise InputError(f"--log records one course, and {len(trials)} are selected.")
    if args.keyboard and (not has_display() or args.video or args.headless):
        raise InputError("--keyboard needs a display, and neither --video nor --headless.")
    if args.json:
        check_writable(args.json)
    video_path = args.video or (None if has_display() or args.headless else DEFAULT_VIDEO_PATH)
    if video_path:
        prepare_video(video_path)

    # This imports MuJoCo, which must follow prepare_video.
    from climblab.evaluation.sim2sim import Sim2SimCfg, run_sim2sim

    conditions = {"friction": args.friction, "delay": args.delay and args.delay / 1000, "push": args.push}
    cfg = Sim2SimCfg(
        bundle_directory=bundle_directory,
        vendor_mode=args.vendor_mode,
        mjcf_path=args.mjcf,
        conditions={name: value for name, value in conditions.items() if value is not None},
        randomize=args.randomize,
        seed=args.seed,
        handover=bool(args.handover),
        keyboard=args.keyboard,
        headless=args.headless,
        video_path=video_path,
        log_path=args.log,
        torque_fraction=(args.torque_cap or 100.0) / 100,
    )
    results = run_sim2sim(family, trials, cfg)
    if video_path:
        print(f"Wrote {video_path}")
    if args.json:
        write_json(args.json, {"format_version": 1, "results": results})


def _get_families_by_vendor_mode() -> dict[str, RobotFamily]:
    return {mode: family for family in load_robot_families().values() for mode in family.vendor_modes}


def _parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = CommandParser(description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("bundle", nargs="?", type=Path)
    source.add_argument(
        "--task", default=registry.get_default_task(), help="run this task's pretrained bundle (default: %(default)s)"
    )
    parser.add_argument("--mjcf", type=Path, help="the robot's model (default: the bundle's)")
    parser.add_argument(
        "--vendor_mode",
        choices=_get_families_by_vendor_mode(),
        help="run a directory with no manifest, such as the vendor's",
    )
    add_trial_arguments(parser, is_demo=True)
    parser.add_argument("--yaw_rate", type=make_range_parser(-3, 3), metavar="RAD/S", help="default: steer")
    parser.add_argument("--friction", type=make_range_parser(0.01, 3), help="default: the robot's nominal friction")
    parser.add_argument(
        "--delay", type=make_range_parser(0, 200), metavar="MS", help="from the controller to the motors"
    )
    parser.add_argument("--push", type=make_range_parser(0, 5), metavar="M/S", help="at most, on each axis, every 8 s")
    parser.add_argument("--randomize", action="store_true", help="use evaluation's domain randomization and noise")
    parser.add_argument(
        "--handover", action="store_true", default=None, help="begin with the vendor controller's stand-up"
    )
    parser.add_argument("--seed", type=parse_seed, default=0)
    parser.add_argument("--keyboard", action="store_true", help="drive with the arrow keys; the space bar stops")
    parser.add_argument("--video", type=Path, help=f"write this file (default without a display: {DEFAULT_VIDEO_PATH})")
    parser.add_argument("--headless", action="store_true", help="no window, and no video without --video")
    parser.add_argument("--json", type=Path, help="write each episode's metrics here")
    parser.add_argument("--log", type=Path, help="a new MCAP file, for replay.py")
    args = parser.parse_args(argv)
    if args.vendor_mode and args.log:
        raise InputError("--log needs a bundle's manifest, so it excludes --vendor_mode.")
    return args
