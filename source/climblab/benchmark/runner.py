"""Runs each measurement in a new process, so that its start-up time and peak memory are its own."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from climblab import registry
from climblab.api.resolution import get_pretrained_policy_path
from climblab.api.startup import initialize_libraries
from climblab.process import take_process_ownership

FORMAT_VERSION = 1
DEFAULT_ENV_COUNTS = {"mujoco_cpu": (1024, 4096, 10240), "ovphysx": (256, 1024, 4096), "newton_mjwarp": (1024, 4096)}
"""The values of ``num_envs`` to measure on each backend. The fastest is reported."""


def run_benchmark(
    task_id: str, backends: Sequence[str], env_counts: Sequence[int] | None, duration_s: float, overrides: list[str]
) -> dict[str, Any]:
    """Prints each measurement as it finishes, and returns the contents of the JSON report."""
    bundle_directory = get_pretrained_policy_path(task_id)
    runs = []
    best_rates: dict[str, float] = {}
    print(f"{'backend':14} {'envs':>6} {'steps/s':>8} {'baseline':>8} {'start, s':>8} {'GB':>5}")
    for physics in backends:
        for num_envs in env_counts or DEFAULT_ENV_COUNTS[physics]:
            metrics = _measure_in_subprocess("measure_stepping", task_id, physics, num_envs, duration_s, overrides)
            runs.append({"physics": physics, "robots": num_envs, **metrics})
            print(_format_row(runs[-1]), flush=True)
            for name, key in ((physics, "env_steps_per_s"), ("bare_mujoco", "bare_mujoco")):
                if key in metrics:
                    best_rates[name] = max(best_rates.get(name, 0.0), metrics[key])
    if "mujoco_cpu" in best_rates:
        for name in sorted(best_rates.keys() - {"mujoco_cpu"}):
            print(f"mujoco_cpu runs at {best_rates['mujoco_cpu'] / best_rates[name]:.2f} times {name}")
    training = _measure_in_subprocess("measure_training", task_id, 3 * duration_s, overrides)
    print(
        f"Training on {training['physics']}: {training['env_steps_per_s']:.0f} steps/s, "
        f"{training['learner_share']:.0%} outside env.step, {training['peak_memory_gb']:.2f} GB"
    )
    report: dict[str, Any] = {"format_version": FORMAT_VERSION, "task": task_id, "cores": len(os.sched_getaffinity(0))}
    if registry.get_task_spec(task_id).family.is_deployable:
        from climblab_runtime.deploy.benchmark import measure_control_tick

        tick_us = measure_control_tick(bundle_directory, 4 * duration_s)
        print(f"A control tick takes {tick_us['median']:.0f} us, and {tick_us['p99']:.0f} us at the 99th percentile")
        for prefix, label in (("low_level", "Without navigation, a tick"), ("high_level_step", "A high-level step")):
            if median := tick_us.get(f"{prefix}_median"):
                print(f"{label} takes {median:.0f} us, and {tick_us[f'{prefix}_p99']:.0f} us at the 99th percentile")
        report["control_tick_us"] = tick_us
    return report | {"env_steps_per_s": best_rates, "training": training, "runs": runs}


def _format_row(run: dict[str, Any]) -> str:
    baseline = f"{run['bare_mujoco']:.0f}" if "bare_mujoco" in run else ""
    return (
        f"{run['physics']:14} {run['robots']:6} {run['env_steps_per_s']:8.0f} {baseline:>8} "
        f"{run['startup_s']:8.1f} {run['peak_memory_gb']:5.2f}"
    )


def _measure_in_subprocess(function_name: str, *arguments: object) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run_measurement, function_name, *arguments).result()


def _run_measurement(function_name: str, *arguments: object) -> dict[str, Any]:
    """Calls a function of ``measure`` by name, since the parent process must not import that module."""
    take_process_ownership()
    initialize_libraries()
    from . import measure

    return getattr(measure, function_name)(*arguments)
