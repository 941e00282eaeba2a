"""Runs one episode of each trial with a bundle in plain MuJoCo: in a window, into a video, or headless."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from climblab.files import write_atomically
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.interfaces import Episode, RobotFamily
from climblab_runtime.io.log import LogWriter
from climblab_runtime.io.manifest import ROBOT_FILE, Manifest
from climblab_runtime.sim.video import VideoRecorder, add_scenery
from climblab_runtime.sim.world import build_world, load_robot

KEYBOARD_TILE_SIZE_M = 40.0
"""The smallest side of the tile for a robot that is driven by keyboard."""


@dataclass(frozen=True, kw_only=True)
class Sim2SimCfg:
    """The settings of :func:`run_sim2sim`. Each has the meaning of the corresponding flag of ``sim2sim``."""

    bundle_directory: Path
    vendor_mode: str | None
    mjcf_path: Path | None
    conditions: Mapping[str, float]
    """The keyword arguments of ``RobotFamily.create_episode``."""
    randomize: bool
    seed: int
    handover: bool
    keyboard: bool
    headless: bool
    video_path: Path | None
    log_path: Path | None
    torque_fraction: float
    """Recorded in the log. The trials apply it."""


def run_sim2sim(family: RobotFamily, trials: Sequence[Trial], cfg: Sim2SimCfg) -> list[dict[str, Any]]:
    """Runs ``trials``, prints each outcome, and returns each trial's result fields."""
    results = []
    video = None
    with ExitStack() as stack:
        for trial, episode in zip(trials, _create_episodes(family, trials, cfg), strict=True):
            if cfg.video_path and not video:
                temporary_path = stack.enter_context(write_atomically(cfg.video_path))
                video = stack.enter_context(VideoRecorder(temporary_path, episode.dt, family.camera_distance_m))
            with _open_log(cfg) or nullcontext() as episode.log:
                _run_episode(episode, family, video, cfg)
            outcome = OUTCOMES[episode.record["outcome"]].replace("_", " ")
            print(f"{trial.name}: {outcome} after {episode.record['seconds']:.1f} s")
            results.append(family.summarize_episodes(trial, [episode.record]))
    return results


def _create_episodes(family: RobotFamily, trials: Sequence[Trial], cfg: Sim2SimCfg) -> Iterator[Episode]:
    if cfg.vendor_mode:
        bundle = family.load_vendor_bundle(cfg.bundle_directory, cfg.vendor_mode)
    else:
        bundle = family.load_bundle(cfg.bundle_directory)
    robot = _load_robot_model(cfg.mjcf_path or cfg.bundle_directory / ROBOT_FILE)
    for trial in trials:
        rng = np.random.default_rng(cfg.seed)
        tile = trial.build_tile(max(trial.size, KEYBOARD_TILE_SIZE_M) if cfg.keyboard else trial.size, rng)
        yield family.create_episode(bundle, build_world(robot, tile), tile, trial, rng, cfg.randomize, **cfg.conditions)


def _load_robot_model(path: Path) -> mujoco.MjSpec:
    if not path.is_file():
        raise InputError(f"There is no robot model at {path}. Give one with --mjcf.")
    robot = load_robot(path)
    add_scenery(robot)
    return robot


def _open_log(cfg: Sim2SimCfg) -> LogWriter | None:
    if not cfg.log_path:
        return None
    return LogWriter(cfg.log_path, Manifest.load(cfg.bundle_directory), "sim2sim", cfg.torque_fraction)


def _run_episode(episode: Episode, family: RobotFamily, video: VideoRecorder | None, cfg: Sim2SimCfg) -> None:
    if cfg.handover:
        episode.run_handover()
    if video:
        video.record_step(episode.robot.data)
        while not episode.step():
            video.record_step(episode.robot.data)
    elif cfg.headless:
        while not episode.step():
            pass
    else:
        from climblab_runtime.sim.viewer import show_episode

        show_episode(episode, cfg.keyboard, family.full_stick_command, family.camera_distance_m)
