"""Measures a policy's success rates: a checkpoint in Isaac Lab, or an exported bundle in plain MuJoCo."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from climblab import registry
from climblab.evaluation.report import EvaluationReport
from climblab.evaluation.trial_selection import TrialOptions, parse_trial_options, select_trials
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.trial import EVALUATION_SEED, Trial
from climblab_runtime.families import get_robot_family

from .resolution import StrPath, TaskOptions, resolve_trained_task

if TYPE_CHECKING:
    from climblab.evaluation.runner import TrialRunner
    from climblab.tasks import Task

DEFAULT_EPISODE_COUNT = 100
MAX_EPISODE_COUNT = 10_000


def evaluate_policy(
    task: str | None = None,
    checkpoint: StrPath | None = None,
    *,
    trials: TrialOptions | None = None,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    every_checkpoint: bool = False,
    **options: Unpack[TaskOptions],
) -> EvaluationReport:
    """Evaluates ``checkpoint``, or else the pretrained policy of ``task``, in Isaac Lab.

    Args:
        trials: The trial flags of ``evaluate`` by name, such as ``{"rise": [10, 15], "speed": 0.5}``.
        episode_count: The number of episodes of each trial.
        every_checkpoint: Whether to evaluate the earlier checkpoints of the run directory ``checkpoint`` too.
    """
    _check_episode_count(episode_count)
    trial_args = parse_trial_options(trials)
    if task:
        select_trials(registry.get_task_spec(task).family, trial_args)
    if every_checkpoint and not (checkpoint and Path(checkpoint).is_dir()):
        raise InputError("--every_checkpoint needs a run directory as --checkpoint.")
    selected_trials: list[Trial] = []

    def prepare(task: Task) -> None:
        selected_trials.extend(select_trials(task.family, trial_args))
        task.agent_cfg.seed = EVALUATION_SEED
        task.spec.evaluator.configure(task.env_cfg, selected_trials, episode_count)

    resolved_task, loaded = resolve_trained_task(task, checkpoint, prepare, **options)

    from climblab.evaluation.runner import TrialRunner
    from climblab.rl.checkpoint import list_checkpoints, load

    content = {
        "task": resolved_task.name,
        "seed": resolved_task.agent_cfg.seed,
        "physics": resolved_task.physics,
        "overrides": list(options.get("overrides", ())),
        "commit": loaded.run_info["commit"],
    }
    with resolved_task.launch() as env:
        runner = TrialRunner(env, resolved_task.spec.evaluator)
        content |= _evaluate_checkpoint(resolved_task, runner, loaded.state, selected_trials, episode_count)
        if every_checkpoint:
            files = list_checkpoints(loaded.path.parent)
            content["earlier"] = [
                _evaluate_checkpoint(resolved_task, runner, load(file), selected_trials, episode_count)
                for file in files[: files.index(loaded.path) if files else 0]
            ]
    return EvaluationReport(resolved_task.spec.family, content, trial_args.around)


def evaluate_bundle(
    bundle: StrPath,
    *,
    trials: TrialOptions | None = None,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    mjcf: StrPath | None = None,
    task: str | None = None,
) -> EvaluationReport:
    """Evaluates an exported ``bundle`` in plain MuJoCo, without torch.

    ``mjcf`` replaces the bundle's robot model. If ``task`` is given, the bundle must belong to it.
    """
    from climblab.evaluation.bundles import run_bundle_trials
    from climblab_runtime.io.manifest import ROBOT_FILE, Manifest
    from climblab_runtime.sim.world import load_robot

    _check_episode_count(episode_count)
    trial_args = parse_trial_options(trials)
    directory = Path(bundle)
    manifest = Manifest.load(directory)
    if task not in (None, manifest.task):
        raise InputError(f"{directory} belongs to {manifest.task}, not to {task}.")
    family = get_robot_family(manifest.family).adapt_to_bundle(directory)
    selected_trials = select_trials(family, trial_args)
    loaded_bundle = family.load_bundle(directory)
    robot = load_robot(Path(mjcf or directory / ROBOT_FILE))
    records = run_bundle_trials(family, loaded_bundle, robot, selected_trials, episode_count)
    content = {
        "seed": EVALUATION_SEED,
        "task": manifest.task,
        "physics": "mujoco",
        "model": robot.modelname,
        "timestep": robot.option.timestep,
        "results": list(map(family.summarize_episodes, selected_trials, records)),
    }
    return EvaluationReport(family, content, trial_args.around)


def _check_episode_count(episode_count: int) -> None:
    if not 1 <= episode_count <= MAX_EPISODE_COUNT:
        raise InputError(f"episode_count must be from 1 to {MAX_EPISODE_COUNT}, not {episode_count}.")


def _evaluate_checkpoint(
    task: Task, runner: TrialRunner, state: dict[str, Any], trials: list[Trial], episode_count: int
) -> dict[str, Any]:
    from isaaclab.utils.seed import configure_seed

    # Every checkpoint gets the same initial states and noise.
    configure_seed(task.agent_cfg.seed)
    records = runner.run_trials(task.load_policy(runner.env, state), trials, episode_count)
    run_info = state["infos"]
    durations = {f"training_{key}": round(run_info[key], 1) for key in ("seconds", "cpu_seconds") if run_info[key]}
    results = list(map(task.spec.family.summarize_episodes, trials, records))
    return {"env_steps": run_info["env_steps"], **durations, "results": results}
