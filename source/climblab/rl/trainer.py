"""The training loop: collects rollouts, updates the models, computes metrics and saves checkpoints."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab_runtime.errors import InputError

from . import checkpoint, distributed
from .algorithms.factory import create_learner, get_planned_steps
from .algorithms.learner import translate_load_errors
from .cpu_kernels import use_onednn_matmul
from .validation import check_logger

if TYPE_CHECKING:
    from climblab.tasks import Task


@dataclass
class RolloutStatistics:
    """What one rollout contributes to the metrics. The tensors stay on their device until it ends."""

    reward_rates: list[torch.Tensor] = field(default_factory=list)
    done_counts: list[torch.Tensor] = field(default_factory=list)
    episode_logs: dict[int, dict[str, torch.Tensor | float]] = field(default_factory=dict)
    """Each distinct ``extras["log"]``, by ``id``. Isaac Lab creates one at each reset."""
    simulation_s: float = 0.0

    def average_episode_logs(self) -> dict[str, float]:
        """Returns the mean of each key, under the tag that rsl_rl's logger gives it."""
        values = defaultdict(list)
        for log in self.episode_logs.values():
            for key, value in log.items():
                is_array = isinstance(value, torch.Tensor) and value.ndim
                values[key].append(float(torch.as_tensor(value).float().mean() if is_array else value))
        return {key if "/" in key else f"Episode/{key}": fmean(samples) for key, samples in values.items()}


class Trainer:
    """Trains the agent of ``task`` in ``env``, one iteration per call."""

    def __init__(self, task: Task, env: RslRlVecEnvWrapper) -> None:
        check_logger(task.agent_cfg)
        self.task = task
        self.env = env
        self.iteration = 0
        self.seconds = 0.0
        self.cpu_seconds = 0.0
        self.commands: list[str] = []
        """The command that started the run, then each that resumed it."""
        self.commit = ""
        """The commit that each of those ran at, separated by spaces."""
        agent_cfg = task.agent_cfg.to_dict()
        self.algorithm = create_learner(env, agent_cfg, task.agent_cfg.device)
        self.algorithm.train_mode()
        env.unwrapped.start_schedules(get_planned_steps(agent_cfg))
        self._randomize_episode_lengths()

    @property
    def env_steps(self) -> int:
        """The number of transitions that all ranks have collected."""
        return self.env.unwrapped.common_step_counter * self.env.num_envs * distributed.get_world_size()

    @property
    def is_finished(self) -> bool:
        """Whether the run has completed ``agent.max_iterations``."""
        return self.iteration >= self.task.agent_cfg.max_iterations

    @use_onednn_matmul()
    def run_iteration(self, after_step: Callable[[], None] = lambda: None) -> dict[str, float]:
        """Collects one rollout, updates the models, and returns the metrics by TensorBoard tag."""
        env = self.env.unwrapped
        start_time = time.perf_counter()
        start_cpu_time = time.process_time()
        rollout = self._collect_rollout(after_step)
        losses = self.algorithm.update_models(env.progress)
        self.iteration += 1
        env.end_iteration()

        rates = torch.stack(rollout.reward_rates).mean(dim=0).tolist()
        metrics = {f"Reward/{name}": rate for name, rate in zip(env.reward_manager.active_terms, rates, strict=True)}
        metrics |= {f"Loss/{name}": value for name, value in losses.items()}
        metrics |= rollout.average_episode_logs() | env.get_metrics()
        elapsed_s = time.perf_counter() - start_time
        self.seconds += elapsed_s
        self.cpu_seconds += time.process_time() - start_cpu_time
        transition_count = self.task.agent_cfg.num_steps_per_env * env.num_envs
        metrics |= {
            "Train/reward_per_s": sum(rates),
            "Train/episode_s": transition_count * env.step_dt / max(int(sum(rollout.done_counts)), 1),
            "Train/seconds": self.seconds,
            "Train/cpu_seconds": self.cpu_seconds,
            "Train/learning_rate": self.algorithm.learning_rate,
            "Train/action_std": self.algorithm.models["actor"].output_std.mean().item(),
            "NonFinite/gradient_steps": self.algorithm.skipped_step_count,
            "Speed/env_steps_per_s": transition_count * distributed.get_world_size() / elapsed_s,
            "Speed/learner_share": 1 - rollout.simulation_s / elapsed_s,
        }
        return distributed.average_across_ranks(metrics)

    def save_checkpoint(self, run_directory: Path) -> Path:
        """Writes ``model_<iteration>.pt`` on rank 0, and returns its path. Every rank must call it."""
        run_info = checkpoint.RunInfo(
            task=self.task.name,
            presets=self.task.presets,
            settings=self.task.recorded_settings,
            files=self.task.files,
            commands=self.commands,
            commit=self.commit,
            env_steps=self.env_steps,
            seconds=self.seconds,
            cpu_seconds=self.cpu_seconds,
            physics=self.task.physics,
            feedforward_scale=self.env.unwrapped.feedforward_scale,
        )
        path = run_directory / f"model_{self.iteration}.pt"
        rank_state = checkpoint.collect_rank_state(self.env.unwrapped, self.task.agent_cfg.device)
        other_ranks = distributed.gather_objects(rank_state)[1:]
        if distributed.get_rank() == 0:
            run_state = {"iter": self.iteration, "infos": run_info.model_dump(), "other_ranks": other_ranks}
            checkpoint.save(path, self.algorithm.state_dict() | rank_state | run_state)
        return path

    def load_pretrained_weights(self, state: dict[str, Any]) -> None:
        """Starts a new run from the models of the checkpoint ``state``, with every curriculum at its end."""
        self._load_models(state)
        self.env.unwrapped.skip_to_end()
        self._randomize_episode_lengths()

    def resume(self, state: dict[str, Any]) -> None:
        """Continues the run that saved the checkpoint ``state``."""
        self._check_resumable(state)
        agent_cfg = self.task.agent_cfg
        run_info = state["infos"]
        self._load_models(state)
        self.algorithm.load_optimizers(state)
        if agent_cfg.algorithm.learning_rate != run_info["settings"]["agent.algorithm.learning_rate"]:
            self.algorithm.set_learning_rate(agent_cfg.algorithm.learning_rate)
        self.iteration = state["iter"]
        self.seconds = run_info["seconds"]
        self.cpu_seconds = run_info["cpu_seconds"] or 0.0

        rank_state = [state, *state["other_ranks"]][distributed.get_rank()]
        checkpoint.restore_random_state(rank_state, self.env.unwrapped, agent_cfg.device)
        env_state = dict(rank_state["env_state_dict"])
        if env_state["planned"] is not None:
            # A shortened run compresses its schedules, so that it still completes them.
            remaining_steps = (agent_cfg.max_iterations - self.iteration) * agent_cfg.num_steps_per_env
            env_state["planned"] = min(env_state["planned"], env_state["steps"] + remaining_steps)
        with translate_load_errors("env"):
            self.env.unwrapped.load_state_dict(env_state)
        self._randomize_episode_lengths()

    @torch.inference_mode()
    def _collect_rollout(self, after_step: Callable[[], None]) -> RolloutStatistics:
        device = self.task.agent_cfg.device
        statistics = RolloutStatistics()
        obs = self.env.get_observations().to(device)
        for _ in range(self.task.agent_cfg.num_steps_per_env):
            actions = self.algorithm.act(obs)
            start_time = time.perf_counter()
            obs, rewards, dones, extras = self.env.step(actions.to(self.env.device))
            statistics.simulation_s += time.perf_counter() - start_time
            after_step()
            obs = obs.to(device)
            self.algorithm.process_env_step(obs, rewards.to(device), dones.to(device), extras)
            statistics.reward_rates.append(self.env.unwrapped.reward_manager.reward_rates.mean(dim=0))
            statistics.done_counts.append(dones.sum())
            statistics.episode_logs[id(extras["log"])] = extras["log"]
        self.algorithm.compute_returns(obs)
        return statistics

    def _load_models(self, state: dict[str, Any]) -> None:
        self.algorithm.load_models(state)
        self.commands = list(state["infos"]["commands"])
        self.commit = state["infos"]["commit"]

    def _check_resumable(self, state: dict[str, Any]) -> None:
        if not self.algorithm.can_resume(state):
            raise InputError(
                "A distillation resumes with agent.distillation.teacher_path, and a PPO run without it. "
                "To change the algorithm, give --fine_tune."
            )
        if (num_envs := state["infos"]["settings"]["env.scene.num_envs"]) != self.env.num_envs:
            raise InputError(
                f"This run has a curriculum for {num_envs} environments, and cannot resume with {self.env.num_envs}."
            )
        if (rank_count := 1 + len(state["other_ranks"])) != distributed.get_world_size():
            raise InputError(
                f"This run has a curriculum for {rank_count} ranks, not for {distributed.get_world_size()}."
            )

    def _randomize_episode_lengths(self) -> None:
        """Prevents environments that start together from being truncated together."""
        if self.task.agent_cfg.init_at_random_ep_len:
            self.env.episode_length_buf.random_(self.env.max_episode_length)
