"""The measurements of stepping and training speed."""

from __future__ import annotations

import resource
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import psutil
import torch

from climblab.api.resolution import get_pretrained_policy_path
from climblab.rl import checkpoint
from climblab.rl.trainer import Trainer
from climblab.tasks import Task

from .mujoco_baseline import MujocoBaseline

WARM_UP_STEP_COUNT = 12
STEPS_PER_SAMPLE = 4


def measure_stepping(
    task_id: str, physics: str, num_envs: int, duration_s: float, overrides: list[str]
) -> dict[str, Any]:
    """Times ``env.step`` with the pretrained policy and its exploration noise, on all terrain levels.

    On ``mujoco_cpu``, samples alternate with those of the MuJoCo baseline, which starts from the same states.
    """
    state = checkpoint.load(get_pretrained_policy_path(task_id))
    task = Task.resolve(task_id, [f"physics={physics}", f"env.scene.num_envs={num_envs}", *overrides], state["infos"])
    with task.launch() as env, torch.inference_mode():
        startup_s = time.time() - psutil.Process().create_time()
        if curriculum := env.unwrapped.curriculum_manager.cfg:
            curriculum.terrain.func.levels.random_(task.env_cfg.scene.terrain.levels)
        actor = task.load_policy(env, state)
        env.reset()

        def measure_env_step_duration() -> float:
            actions = actor(env.get_observations(), stochastic_output=True)
            start_time = time.perf_counter()
            env.step(actions)
            if env.device != "cpu":
                torch.cuda.synchronize(env.device)
            return time.perf_counter() - start_time

        for _ in range(WARM_UP_STEP_COUNT):
            measure_env_step_duration()
        metrics = {"startup_s": startup_s, "peak_memory_gb": _get_peak_memory_gb()}
        timers: dict[str, Callable[[], float]] = {"env_steps_per_s": measure_env_step_duration}
        if physics == "mujoco_cpu" and num_envs <= MujocoBaseline.MAX_NUM_ENVS:
            timers["bare_mujoco"] = MujocoBaseline(env.unwrapped).measure_step_duration
        rates: dict[str, list[float]] = {key: [] for key in timers}
        deadline = time.monotonic() + duration_s * len(timers)
        while time.monotonic() < deadline:
            for key, measure_step_duration in timers.items():
                rates[key].append(
                    num_envs * STEPS_PER_SAMPLE / sum(measure_step_duration() for _ in range(STEPS_PER_SAMPLE))
                )
    return metrics | {key: median(values) for key, values in rates.items()}


def measure_training(task_id: str, duration_s: float, overrides: list[str]) -> dict[str, Any]:
    """Times whole training iterations, resumed from the pretrained checkpoint."""
    state = checkpoint.load(get_pretrained_policy_path(task_id))
    task = Task.resolve(task_id, overrides, state["infos"])
    samples = []
    with task.launch() as env:
        trainer = Trainer(task, env)
        trainer.resume(state)
        trainer.run_iteration()
        deadline = time.monotonic() + duration_s
        while time.monotonic() < deadline:
            samples.append(trainer.run_iteration())
    return {
        "physics": task.physics,
        "robots": env.num_envs,
        "env_steps_per_s": median(metrics["Speed/env_steps_per_s"] for metrics in samples),
        "learner_share": median(metrics["Speed/learner_share"] for metrics in samples),
        "peak_memory_gb": _get_peak_memory_gb(),
    }


def _get_peak_memory_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
