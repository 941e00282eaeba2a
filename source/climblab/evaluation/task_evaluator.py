"""The interface through which a task's trials run in Isaac Lab."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from isaaclab.envs.mdp import time_out
from isaaclab.managers import TerminationTermCfg

from climblab.config import MISSING, typed_configclass
from climblab.envs.cfg import ClimbEnvCfg
from climblab.physics.cfg import allow_more_obstacles
from climblab.terrains.cfg import CourseCfg, TileTerrainCfg
from climblab_runtime.evaluation.outcomes import EpisodeScorer
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.terrain.ground import Tile

from .schedule import choose_group_count

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

EPISODE_END_TERM = "evaluation"
"""The termination term that fires when the scorer has an outcome. ``TrialRunner`` supplies its function."""
RESET_INTERVAL_STEPS = 8
RANDOM_TILE_COUNT = 4
"""The number of tiles that are sampled for a trial on random blocks."""


@typed_configclass
class TrialCourseCfg(CourseCfg):
    """The terrain of one trial."""

    build_tile: Callable[[float, np.random.Generator], Tile] = MISSING

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        return self.build_tile(size, rng)


class TaskEvaluator(ABC):
    """Starts a task's episodes and scores them. ``TrialRunner`` constructs it after the startup events have run."""

    scorer_type: type[EpisodeScorer]
    sample_type: Any
    """The named tuple that ``scorer_type`` reads at each step."""

    def __init__(self, env: ClimbEnv) -> None:
        self._env = env
        self.scorer = self.scorer_type(env.num_envs, env.step_dt)

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg, trials: Sequence[Trial], episode_count: int) -> None:
        """Replaces the training conditions in ``cfg`` with those of ``trials``. The robot and the policy's I/O stay."""
        durations = [trial.expected_duration for trial in trials]
        cfg.scene.num_envs = episode_count * choose_group_count(durations, episode_count)
        courses = {
            str(index): TrialCourseCfg(
                build_tile=trial.build_tile, columns=RANDOM_TILE_COUNT if trial.ground == "blocks" else 1
            )
            for index, trial in enumerate(trials)
        }
        cfg.scene.terrain = TileTerrainCfg(courses=courses, levels=1, size=max(trial.size for trial in trials))
        if any(trial.ground == "file" for trial in trials):
            allow_more_obstacles(cfg.sim.physics)
        cfg.terminations = {EPISODE_END_TERM: TerminationTermCfg(func=time_out)}
        cfg.rewards = {}
        cfg.curriculum = {}
        cfg.reset_interval = RESET_INTERVAL_STEPS

    @abstractmethod
    def get_sample(self) -> Sequence[torch.Tensor]:
        """Returns the fields of ``sample_type`` for all environments."""

    @abstractmethod
    def start_episodes(self, env_ids: torch.Tensor, trial: Any) -> None:
        """Sets the initial state and command of ``env_ids``, which are on a tile of ``trial``."""

    def start_scoring(self, env_indices: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray) -> None:
        """Starts the scorer's records of ``env_indices``, after :meth:`start_episodes`."""
        self.scorer.start_episodes(env_indices, trial, tile, masses)

    def score_step(self) -> np.ndarray:
        """Scores the current state, and returns whether each episode has ended."""
        return self.scorer.update(self.sample_type._make(values.cpu().numpy() for values in self.get_sample()))

    def update_commands(self) -> None:  # noqa: B027
        """Sets the commands for the next step, in a task whose commands change during an episode."""
