"""Runs trials in Isaac Lab. Each environment runs its episodes in sequence, each on the tile of its trial."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from isaaclab.envs import ManagerBasedRLEnv
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.physics.cfg import get_backend_name
from climblab.rl.policy import Policy
from climblab_runtime.evaluation.outcomes import RUNNING
from climblab_runtime.evaluation.trial import Trial

from .schedule import assign_trials
from .task_evaluator import EPISODE_END_TERM, TaskEvaluator


class TrialRunner:
    """Assigns trials to the environments of an ``env`` that ``evaluator_type`` has configured."""

    last_outcome: int
    """The outcome of the last episode that ended in environment 0."""

    def __init__(self, env: RslRlVecEnvWrapper, evaluator_type: type[TaskEvaluator]) -> None:
        self.env = env
        self.evaluator = evaluator_type(env.unwrapped)
        self._can_freeze = get_backend_name(env.cfg.sim.physics) == "mujoco_cpu"
        self._set_schedule([], [[]])
        env.unwrapped.termination_manager.get_term_cfg(EPISODE_END_TERM).func = self._detect_episode_ends
        env.unwrapped.post_reset_callbacks.append(self._start_next_episodes)

    @property
    def current_record(self) -> np.ndarray:
        """The scorer's record of the episode in environment 0."""
        return self.evaluator.scorer.records[0]

    @torch.inference_mode()
    def run_trials(self, policy: Policy, trials: Sequence[Trial], episode_count: int) -> list[list[np.ndarray]]:
        """Runs ``episode_count`` episodes of each trial, and returns each trial's records."""
        durations = [trial.expected_duration for trial in trials]
        self._set_schedule(trials, assign_trials(durations, self.env.num_envs // episode_count))
        obs, _ = self.env.reset()
        policy.reset()
        while sum(map(len, self._records)) < len(trials) * episode_count:
            obs, _, dones, _ = self.env.step(policy(obs))
            policy.reset(dones)
        return self._records

    def repeat_trial(self, trials: Sequence[Trial], index: int) -> None:
        """Makes every environment repeat ``trials[index]``, from its next reset."""
        self._set_schedule(trials, [[]])
        self._trial_indices[:] = index

    def _set_schedule(self, trials: Sequence[Trial], groups: list[list[int]]) -> None:
        """Divides the environments equally among ``groups``. Each runs one episode of each trial index in its group."""
        num_envs = self.env.num_envs
        self.last_outcome = RUNNING
        self._trials = trials
        self._queues = [deque(groups[index * len(groups) // num_envs]) for index in range(num_envs)]
        self._trial_indices = np.zeros(num_envs, int)
        self._is_counted = np.zeros(num_envs, bool)
        self._is_frozen = np.zeros(num_envs, bool)
        self._freezes_when_idle = any(groups)
        self._records: list[list[np.ndarray]] = [[] for _ in trials]

    def _detect_episode_ends(self, env: ManagerBasedRLEnv) -> torch.Tensor:
        has_ended = self.evaluator.score_step()
        self.last_outcome = int(self.current_record["outcome"]) or self.last_outcome
        self.evaluator.update_commands()
        return torch.from_numpy(has_ended & ~self._is_frozen).to(env.device)

    def _start_next_episodes(self, env_ids: torch.Tensor | slice) -> None:
        if not self._trials:
            return
        env_indices = torch.arange(self.env.num_envs, device=self.env.device)[env_ids].cpu().numpy()
        for env_index in env_indices:
            self._advance_queue(env_index)
        # An environment with an empty queue is frozen if the backend allows. Otherwise it repeats its trial, uncounted.
        if self._can_freeze:
            self._is_frozen[env_indices] = self._freezes_when_idle & ~self._is_counted[env_indices]
            self.env.unwrapped.sim.physics_manager.set_active_envs(~self._is_frozen)
            env_indices = env_indices[~self._is_frozen[env_indices]]
        trial_indices = self._trial_indices[env_indices]
        for trial_index in np.unique(trial_indices):
            self._start_episodes(env_indices[trial_indices == trial_index], int(trial_index))

    def _advance_queue(self, env_index: int) -> None:
        """Stores the record of the episode that has ended, and takes the next trial from the queue."""
        if self._is_counted[env_index]:
            self._records[self._trial_indices[env_index]].append(self.evaluator.scorer.records[env_index].copy())
        self._is_counted[env_index] = bool(self._queues[env_index])
        if self._queues[env_index]:
            self._trial_indices[env_index] = self._queues[env_index].popleft()

    def _start_episodes(self, env_indices: np.ndarray, trial_index: int) -> None:
        scene = self.env.unwrapped.scene
        trial = self._trials[trial_index]
        env_ids = torch.from_numpy(env_indices).to(self.env.device)
        scene.terrain.course_ids[env_ids] = trial_index
        scene.terrain.assign_tiles(env_ids, torch.zeros_like(env_ids))
        self.evaluator.start_episodes(env_ids, trial)
        tile = scene.terrain.tiles[0][scene.terrain.terrain_types[env_ids[0]]]
        masses = scene["robot"].data.body_mass.torch[env_ids].sum(dim=1).cpu().numpy()
        self.evaluator.start_scoring(env_indices, trial, tile, masses)
