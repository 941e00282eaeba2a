"""Runs a policy on one robot: live in the browser, or as one recorded episode."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from climblab import registry
from climblab.evaluation.trial_selection import select_trials
from climblab.files import check_png_path
from climblab.visualization.rendering import prepare_video
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.interfaces import RobotFamily

from .resolution import StrPath, TaskOptions, resolve_trained_task

if TYPE_CHECKING:
    from climblab.tasks import Task


def play_policy(
    task_id: str | None,
    checkpoint: StrPath | None,
    trial_args: argparse.Namespace,
    *,
    seed: int,
    visualizers: Sequence[str],
    port: int,
    duration_s: float | None,
    **options: Unpack[TaskOptions],
) -> None:
    """Serves the viewer on ``port``, for ``duration_s`` of simulated time or until interrupted."""
    if task_id:
        _list_viewer_trials(registry.get_task_spec(task_id).family, trial_args)

    def prepare(task: Task) -> None:
        from climblab.visualization.visualizers import add_visualizers

        task.spec.evaluator.configure(task.env_cfg, _list_viewer_trials(task.family, trial_args), 1)
        add_visualizers(task, set(visualizers) - {"viser"}, port)
        _configure_single_env(task, seed)

    task, loaded = resolve_trained_task(task_id, checkpoint, prepare, **options)

    from climblab.evaluation.runner import TrialRunner
    from climblab.visualization.player import Player
    from climblab.visualization.server import serve_viewer

    family = task.family
    with serve_viewer(port) as server, task.launch() as env:
        policy = task.load_policy(env, loaded.state)
        runner = TrialRunner(env, task.spec.evaluator)
        Player(server, runner, policy, _list_viewer_trials(family, trial_args), family).run(duration_s)


def record_policy(
    task_id: str | None,
    checkpoint: StrPath | None,
    trial_args: argparse.Namespace,
    *,
    seed: int,
    video_path: Path | None,
    reward_plot_path: Path | None,
    max_step_count: int | None,
    duration_s: float | None,
    **options: Unpack[TaskOptions],
) -> None:
    """Runs one episode, for at most ``max_step_count`` and ``duration_s``, and writes its video or reward plot."""
    if task_id:
        _select_single_trial(registry.get_task_spec(task_id).family, trial_args)
    if video_path:
        prepare_video(video_path)
    if reward_plot_path:
        check_png_path("--rewards", reward_plot_path)

    def prepare(task: Task) -> None:
        from climblab.visualization.episode import configure_recording

        configure_recording(task, _select_single_trial(task.family, trial_args))
        _configure_single_env(task, seed)

    task, loaded = resolve_trained_task(task_id, checkpoint, prepare, **options)

    from climblab.visualization.episode import record_episode
    from climblab.visualization.reward_plot import plot_rewards

    trial = _select_single_trial(task.family, trial_args)
    with task.launch() as env:
        dt = env.unwrapped.step_dt
        step_limit = min(max_step_count or math.inf, (duration_s or math.inf) / dt)
        policy = task.load_policy(env, loaded.state)
        outcome, reward_rates = record_episode(task, env, policy, trial, video_path, step_limit)
        print(f"{trial.name}: {outcome} after {env.unwrapped.common_step_counter * dt:.1f} s")
    if video_path:
        print(f"Wrote {video_path}")
    if reward_plot_path:
        plot_rewards(reward_rates, dt, reward_plot_path)
        print(f"Wrote {reward_plot_path} and {reward_plot_path.with_suffix('.csv')}")


def _configure_single_env(task: Task, seed: int) -> None:
    task.agent_cfg.seed = seed
    task.env_cfg.scene.num_envs = 1
    task.env_cfg.reset_interval = 1


def _list_viewer_trials(family: RobotFamily, trial_args: argparse.Namespace) -> list[Trial]:
    """Returns the selected trials, then those of the other courses. Only a trial that tests pushes has them."""
    trials_by_name = {trial.name: trial for trial in select_trials(family, trial_args, is_demo=True)}
    for trials in () if trial_args.terrain else family.courses.values():
        trials_by_name |= {trial.name: trial for trial in trials if trial.name not in trials_by_name}
    return [trial.disable_default_pushes() for trial in trials_by_name.values()]


def _select_single_trial(family: RobotFamily, trial_args: argparse.Namespace) -> Trial:
    trial, *other_trials = select_trials(family, trial_args, is_demo=True)
    if other_trials:
        raise InputError("--video and --rewards record one course. sim2sim.py --video records several.")
    return trial.disable_default_pushes()
