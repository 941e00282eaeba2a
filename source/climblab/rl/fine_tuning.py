"""The settings of a run that starts from a trained policy."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from climblab.tasks import Task


def configure_fine_tuning(task: Task) -> None:
    """Skips the schedule, and sets a short run with small updates. Every other setting stays the checkpoint's."""
    task.spec.customizer.skip_schedule(task.env_cfg)
    task.agent_cfg.max_iterations = 300
    task.agent_cfg.algorithm.learning_rate = 2e-4
    task.agent_cfg.algorithm.desired_kl = 0.01
    task.agent_cfg.algorithm.entropy_coef = 0.0


def describe_changes(task: Task, checkpoint_files: dict[str, str]) -> Iterator[str]:
    """Yields one line for each difference from the checkpoint. A new robot or terrain is one line."""
    new_roles = [role for role, text in task.files.items() if checkpoint_files.get(role) != text]
    yield from (f"the {role}" for role in new_roles)
    replaced_prefixes = tuple(f"env.scene.{role}." for role in new_roles)
    for path, value in task.recorded_settings.items():
        if path.startswith(replaced_prefixes):
            continue
        if path not in task.restored_settings:
            yield f"{path}: set to {value}"
        elif task.restored_settings[path] != value:
            yield f"{path}: {task.restored_settings[path]} to {value}"
