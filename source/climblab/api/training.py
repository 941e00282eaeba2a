"""Trains a task from scratch, resumes a run, or fine-tunes a trained policy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from climblab.files import check_writable
from climblab.rl import fine_tuning, runs
from climblab_runtime.errors import InputError
from climblab_runtime.evaluation.trial import EVALUATION_SEED

from .resolution import DEFAULT_LOG_DIRECTORY, LoadedCheckpoint, StrPath, TaskOptions, resolve_task

if TYPE_CHECKING:
    from climblab.rl.trainer import Trainer
    from climblab.tasks import Task
    from climblab.visualization.rendering import ClipSchedule

ARGUMENT_SETTINGS = {
    "num_envs": "env.scene.num_envs",
    "max_iterations": "agent.max_iterations",
    "seed": "agent.seed",
    "run_name": "agent.run_name",
}
"""The setting that each argument of :func:`train_policy`, or flag of ``train``, replaces."""


def train_policy(
    task: str | None = None,
    checkpoint: StrPath | None = None,
    *,
    num_envs: int | None = None,
    max_iterations: int | None = None,
    seed: int | None = None,
    run_name: str | None = None,
    terrain: StrPath | None = None,
    fine_tune: bool = False,
    current_recipe: bool = False,
    log_dir: StrPath = DEFAULT_LOG_DIRECTORY,
    **options: Unpack[TaskOptions],
) -> Path:
    """Trains ``task`` or resumes ``checkpoint``, and returns the path of the final checkpoint.

    With ``fine_tune``, it starts a new run from the policy of ``checkpoint``, or else from the pretrained one. That
    run has the checkpoint's settings or, with ``current_recipe``, the task's current ones.
    """
    arguments = {"num_envs": num_envs, "max_iterations": max_iterations, "seed": seed, "run_name": run_name}
    resolved_task, loaded = resolve_training(
        task, checkpoint, arguments, terrain, fine_tune, Path(log_dir), current_recipe, **options
    )
    call = {"task": task, "checkpoint": checkpoint, **arguments, "terrain": terrain, "fine_tune": fine_tune, **options}
    call["current_recipe"] = current_recipe or None
    call_text = ", ".join(f"{name}={value!r}" for name, value in call.items() if value is not None)
    with launch_trainer(resolved_task, loaded, fine_tune, f"climblab.train_policy({call_text})") as trainer:
        return run_training(trainer, Path(log_dir))


def resolve_training(
    task_id: str | None,
    checkpoint: StrPath | None,
    arguments: Mapping[str, object],
    terrain: StrPath | None,
    fine_tune: bool,
    log_directory: Path,
    current_recipe: bool = False,
    **options: Unpack[TaskOptions],
) -> tuple[Task, LoadedCheckpoint | None]:
    """Resolves and validates a training run. ``arguments`` has a value or None for each of ``ARGUMENT_SETTINGS``."""
    if current_recipe and not fine_tune:
        raise InputError("--current_recipe needs --fine_tune: a resumed run keeps its settings.")
    check_writable(log_directory / "run")
    task, loaded = resolve_task(
        task_id,
        checkpoint,
        use_pretrained=fine_tune,
        current_recipe=current_recipe,
        settings={path: arguments[name] for name, path in ARGUMENT_SETTINGS.items()},
        terrain=terrain,
        log_directory=log_directory,
        prepare=fine_tuning.configure_fine_tuning if fine_tune else None,
        **options,
    )
    agent_cfg = task.agent_cfg
    if not 0 <= agent_cfg.seed < EVALUATION_SEED:
        raise InputError(f"The seed must be from 0 to {EVALUATION_SEED - 1}: the next one is reserved for evaluation.")
    if task.env_cfg.scene.num_envs * agent_cfg.num_steps_per_env < 2 * agent_cfg.algorithm.num_mini_batches:
        raise InputError("A rollout has fewer than 2 samples per minibatch: raise --num_envs.")
    if loaded and fine_tune:
        if loaded.run_info["feedforward_scale"] > 0:
            raise InputError(f"{loaded.path} has a feedforward scale above 0. Resume it to its end first.")
        changes = fine_tuning.describe_changes(task, loaded.run_info["files"])
        print(f"Fine-tuning {loaded.path}. What changes:", *changes, sep="\n  ")
    elif loaded:
        selects_physics = any(text.startswith("physics=") for text in options.get("overrides", ()))
        _check_resumable(task, loaded, selects_physics)
    if task.omitted_terms:
        print(f"Newer than the checkpoint, and therefore omitted: {', '.join(task.omitted_terms)}.")
    return task, loaded


@contextmanager
def launch_trainer(
    task: Task, checkpoint: LoadedCheckpoint | None, fine_tune: bool, command: str, is_distributed: bool = False
) -> Iterator[Trainer]:
    """Launches the environment, and yields its trainer. Checkpoints record ``command`` as the run's origin."""
    from climblab.rl import distributed
    from climblab.rl.trainer import Trainer

    if is_distributed and task.agent_cfg.library != "rsl_rl":
        raise InputError("--ranks and --distributed work with rsl_rl only.")
    process_group = distributed.init_process_group(task.env_cfg, task.agent_cfg) if is_distributed else nullcontext()
    with process_group, task.launch() as env:
        trainer = Trainer(task, env)
        if checkpoint and fine_tune:
            trainer.load_pretrained_weights(checkpoint.state)
        elif checkpoint:
            trainer.resume(checkpoint.state)
        trainer.commands.append(command)
        trainer.commit = f"{trainer.commit} {runs.get_commit()}".strip()
        yield trainer


def run_training(
    trainer: Trainer,
    log_directory: Path,
    should_stop: Callable[[], bool] = lambda: False,
    clips: ClipSchedule | None = None,
) -> Path:
    """Trains until the last iteration or ``should_stop()``, and returns the last checkpoint. Only rank 0 logs."""
    from climblab.rl import distributed
    from climblab.rl.logger import TrainingLogger

    is_main_rank = distributed.get_rank() == 0
    agent_cfg = trainer.task.agent_cfg
    run_directory = runs.create_run_directory(log_directory, agent_cfg) if is_main_rank else log_directory
    logger = None
    recorder = None
    with ExitStack() as stack:
        if is_main_rank:
            num_envs = trainer.env.num_envs * distributed.get_world_size()
            print(f"Training {trainer.task.name} with {num_envs} robots in {run_directory}", flush=True)
            logger = stack.enter_context(closing(TrainingLogger(trainer, run_directory)))
        if is_main_rank and clips:
            from climblab.visualization.video_recorder import ClipRecorder

            recorder = stack.enter_context(ClipRecorder(trainer.task, trainer.env, run_directory / "videos", clips))
        while not should_stop() and not trainer.is_finished:
            metrics = trainer.run_iteration(recorder.record_step) if recorder else trainer.run_iteration()
            if logger:
                logger.log_metrics(metrics)
            if trainer.iteration % agent_cfg.save_interval == 0:
                trainer.save_checkpoint(run_directory)
        path = trainer.save_checkpoint(run_directory)
    if is_main_rank:
        print(f"Saved {path}" + ("" if trainer.is_finished else ". Give it as --checkpoint to resume."), flush=True)
    return path


def _check_resumable(task: Task, checkpoint: LoadedCheckpoint, selects_physics: bool) -> None:
    if task.files != checkpoint.run_info["files"]:
        raise InputError("A resumed run keeps its robot and terrain. To change them, give --fine_tune.")
    physics = checkpoint.run_info["physics"]
    if physics != task.physics and not selects_physics:
        raise InputError(f"This run was on {physics}. Give physics={physics}, or physics={task.physics} to change.")
    iteration = checkpoint.state["iter"]
    if iteration >= task.agent_cfg.max_iterations:
        raise InputError(f"This run has finished its {iteration} iterations. Raise --max_iterations to continue.")
