"""Records one episode's video and reward terms, without a browser."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.evaluation.runner import TrialRunner
from climblab.evaluation.task_evaluator import EPISODE_END_TERM
from climblab.rl.policy import Policy
from climblab.tasks import Task
from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.evaluation.trial import Trial

from .video_recorder import record_video


def configure_recording(task: Task, trial: Trial) -> None:
    """Configures ``task`` for evaluating ``trial``, but keeps training's rewards and the terminations they read."""
    cfg = task.env_cfg
    rewards = cfg.rewards
    terminations = {name: term for name, term in vars(cfg.terminations).items() if term and not term.time_out}
    task.spec.evaluator.configure(cfg, [trial], 1)
    cfg.terminations[EPISODE_END_TERM].time_out = True
    cfg.terminations |= terminations
    cfg.rewards = rewards


@torch.inference_mode()
def record_episode(
    task: Task, env: RslRlVecEnvWrapper, policy: Policy, trial: Trial, video_path: Path | None, max_step_count: float
) -> tuple[str, dict[str, np.ndarray]]:
    """Returns the outcome, and each term's weighted reward per second at each step, with the second stage's weights."""
    reward_manager = env.unwrapped.reward_manager
    reward_manager.set_stage(1.0)
    runner = TrialRunner(env, task.spec.evaluator)
    runner.repeat_trial([trial], 0)
    obs, extras = env.reset()
    policy.reset()
    rates: list[list[float]] = []
    is_done = False
    with record_video(task, env, video_path) if video_path else nullcontext(lambda: None) as record_step:
        while not is_done and len(rates) < max_step_count:
            record_step()
            obs, _, is_done, extras = env.step(policy(obs))
            rates.append(reward_manager.reward_rates[0].tolist())
    outcome = OUTCOMES[runner.last_outcome]
    if is_done and not runner.last_outcome:
        names = env.unwrapped.termination_manager.active_terms
        outcome = next(name for name in names if extras["log"][f"Episode_Termination/{name}"])
    return outcome.replace("_", " "), dict(zip(reward_manager.active_terms, np.array(rates).T, strict=True))
