"""Runs an exported bundle's trials in plain MuJoCo, on all cores."""

from __future__ import annotations

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import mujoco
import numpy as np

from climblab_runtime.evaluation.trial import EVALUATION_SEED, Trial
from climblab_runtime.interfaces import RobotFamily
from climblab_runtime.sim.world import build_world, strip_visuals

_worker_state: tuple[RobotFamily, object, mujoco.MjSpec]


def run_bundle_trials(
    family: RobotFamily, bundle: object, robot: mujoco.MjSpec, trials: list[Trial], episode_count: int
) -> list[list[np.ndarray]]:
    """Runs ``episode_count`` episodes of each trial, and returns each trial's records."""
    # This cannot be pickled, so the forked workers inherit it.
    global _worker_state
    _worker_state = (family, bundle, strip_visuals(robot))
    indices = range(episode_count)
    chunk_size = family.episodes_per_tile
    chunks = [indices[start : start + chunk_size] for start in indices[::chunk_size]]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("fork")) as pool:
        futures = [[pool.submit(_run_episodes, trial, chunk) for chunk in chunks] for trial in trials]
        return [[record for future in trial_futures for record in future.result()] for trial_futures in futures]


def _run_episodes(trial: Trial, episode_indices: range) -> list[np.ndarray]:
    family, bundle, robot = _worker_state
    tile = trial.build_tile(trial.size, np.random.default_rng([EVALUATION_SEED, episode_indices.start]))
    world = build_world(robot, tile)
    episodes = []
    for index in episode_indices:
        rng = np.random.default_rng([EVALUATION_SEED, 1, index])
        episodes.append(family.create_episode(bundle, world, tile, trial, rng, randomize=True))
    # Creating an MjData enables MuJoCo's profiling timers, which are not used here.
    mujoco.set_mjcb_time(None)
    return family.run_episodes(episodes)
