"""The navigation trials in Isaac Lab."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from climblab.envs.cfg import ClimbEnvCfg
from climblab.evaluation.task_evaluator import TaskEvaluator
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.navigation.policy_io import DECIMATION, decode_outputs
from climblab_runtime.navigation.scoring import NavigationScorer
from climblab_runtime.navigation.trials import NavigationTrial
from climblab_runtime.robots.wheeled_biped.scoring import Sample
from climblab_runtime.terrain.ground import Tile
from ext_ctbc.evaluation import read_sample
from ext_ctbc.trial_conditions import TrialConditions

if TYPE_CHECKING:
    from .env import NavigationEnv

VIEWER_BUILDING_COUNT = 9
"""The least number of buildings of each trial. A single robot visits them in turn."""


class NavigationEvaluator(TaskEvaluator):
    """Gives each episode of a trial its own building."""

    scorer_type = NavigationScorer
    sample_type = Sample
    scorer: NavigationScorer
    _env: NavigationEnv

    def __init__(self, env: NavigationEnv) -> None:
        super().__init__(env)
        self._conditions = TrialConditions(env)
        self._episode_counts = torch.zeros(len(env.cfg.scene.terrain.courses), dtype=torch.long, device=env.device)
        env.post_reset_callbacks.append(self._deactivate_robots)

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg, trials: Sequence[Trial], episode_count: int) -> None:
        """Also applies the follower and the camera of the first trial, which all trials share."""
        super().configure(cfg, trials, episode_count)
        trial = trials[0]
        assert isinstance(trial, NavigationTrial)
        # A square grid keeps the coordinates small.
        building_count = max(episode_count, VIEWER_BUILDING_COUNT)
        cfg.scene.terrain.levels = min(math.isqrt(building_count * len(trials)), building_count)
        for course in cfg.scene.terrain.courses.values():
            course.columns = math.ceil(building_count / cfg.scene.terrain.levels)
        cfg.reset_interval = DECIMATION
        cfg.events.building = None
        # The environment never applies this mode: start_episodes calls the term.
        cfg.events.initial_pose.mode = "trial"
        cfg.commands.route.assist_probability = 0.0
        cfg.actions.low_level.override_probability = 0.0
        cfg.actions.low_level.follower = trial.follower
        cfg.observations.navigation.depth.params = vars(trial.camera_errors)

    def get_sample(self) -> Sequence[torch.Tensor]:
        """Returns the fields of ``Sample``."""
        return read_sample(self._env)

    def start_episodes(self, env_ids: torch.Tensor, trial: NavigationTrial) -> None:
        """Places the robots in the next buildings of ``trial``, and sets its physical conditions."""
        env = self._env
        terrain = env.scene.terrain
        course_id = terrain.course_ids[env_ids[0]]
        indices = self._episode_counts[course_id] + torch.arange(len(env_ids), device=env.device)
        self._episode_counts[course_id] += len(env_ids)
        terrain.assign_tiles(env_ids, indices % terrain.cfg.levels, indices // terrain.cfg.levels)
        event = env.event_manager.get_term_cfg("initial_pose")
        event.func(env, env_ids, **event.params)
        self._conditions.apply_trial(env_ids, trial)
        env.is_active[env_ids.cpu().numpy()] = True

    def start_scoring(self, env_indices: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray) -> None:
        """Starts each robot's record with its own building."""
        for index, mass in zip(env_indices, masses, strict=True):
            self.scorer.start_episodes(np.array([index]), trial, self._env.get_building(index), mass)

    def score_step(self) -> np.ndarray:
        """Also scores the decisions that the step began with."""
        env = self._env
        ids = np.flatnonzero((env.episode_length_buf.cpu().numpy() % DECIMATION == 1) & env.is_active)
        if len(ids):
            truth = decode_outputs(env.command_term.teacher_outputs[ids], env.is_active[ids])
            self.scorer.score_decisions(ids, env.action_term.get_decision(ids), truth)
        return super().score_step()

    def _deactivate_robots(self, env_ids: torch.Tensor | slice) -> None:
        """Runs before :meth:`start_episodes`, so only the robots that get no further episode stay inactive."""
        self._env.is_active[env_ids if isinstance(env_ids, slice) else env_ids.cpu().numpy()] = False
