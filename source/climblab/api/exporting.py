"""Exports a checkpoint as a bundle for the robot's controller."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from climblab.files import check_writable, write_atomically
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import Manifest

from .resolution import StrPath, TaskOptions, resolve_trained_task

if TYPE_CHECKING:
    from climblab.tasks import Task


def export_policy(
    task: str | None = None,
    checkpoint: StrPath | None = None,
    *,
    out: StrPath,
    allow_feedforward: bool = False,
    **options: Unpack[TaskOptions],
) -> Manifest:
    """Exports ``checkpoint``, or else the pretrained policy of ``task``, to the new or empty directory ``out``.

    The manifest that it returns has the replay errors, and the qualification that a real robot requires.
    """
    overrides = list(options.get("overrides", ()))
    # A checkpoint records no path, so the bundle that a hierarchical policy runs over must be given again.
    recorded_overrides = [text for text in overrides if not text.partition("=")[0].endswith(".low_level_path")]
    if setting_overrides := [text for text in recorded_overrides if text.startswith(("env.", "agent."))]:
        raise InputError(f"Export takes every setting from the checkpoint, so it refuses '{setting_overrides[0]}'.")
    output_directory = Path(out).resolve()
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise InputError(f"{out} is in use, and export overwrites nothing. Choose a new or empty directory.")
    check_writable(output_directory.with_name(f".{output_directory.name}"))

    resolved_task, loaded = resolve_trained_task(task, checkpoint, _configure_export, **options)
    run_info = loaded.run_info
    if run_info["feedforward_scale"] > 0 and not allow_feedforward:
        raise InputError(
            f"The checkpoint has a feedforward scale of {run_info['feedforward_scale']:.2g}, and a robot has none. "
            "Finish its training, or give --allow_feedforward."
        )
    if robot_file := options.get("robot"):
        _check_same_actuators(run_info, resolved_task, robot_file)

    from climblab.export.writer import finalize_bundle

    training = {
        **{key: run_info[key] for key in ("commands", "commit", "env_steps", "feedforward_scale", "presets")},
        "seed": resolved_task.agent_cfg.seed,
        "feedforward_overridden": run_info["feedforward_scale"] > 0,
        "overrides": overrides,
        "policy": resolved_task.agent_cfg.network,
        "rl_library": resolved_task.agent_cfg.library,
        "iterations": loaded.state["iter"],
    }
    with resolved_task.launch() as env:
        exporter = resolved_task.spec.exporter(env, resolved_task, loaded.state)
        robot = env.unwrapped.robot_description
    with write_atomically(output_directory) as directory:
        metadata = exporter.write_files(directory)
        metadata |= {"task": resolved_task.name, "family": resolved_task.spec.family.name, "training": training}
        finalize_bundle(directory, robot, exporter.episodes, loaded.path, metadata)
    return Manifest.load(output_directory)


def _configure_export(task: Task) -> None:
    task.spec.exporter.configure(task.env_cfg)
    # ONNX export of scatter-add is unreliable.
    if task.agent_cfg.network == "gnn":
        task.agent_cfg.graph.dense = True


def _check_same_actuators(run_info: dict[str, Any], task: Task, robot_file: StrPath) -> None:
    """Refuses a ``robot_file`` that gives ``task`` other gains or limits than those in ``run_info``."""
    for path, value in task.recorded_settings.items():
        trained_value = run_info["settings"].get(path)
        if path.startswith("env.scene.robot.actuators.") and value != trained_value:
            raise InputError(
                f"{robot_file} sets '{path}' to {value}, and the checkpoint has {trained_value}. "
                "Export takes gains and limits from the checkpoint: train with that file first."
            )
