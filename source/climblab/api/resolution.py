"""Combines a task id, a checkpoint and overrides into a task's configs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from climblab import registry
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.terrain.terrain_file import Terrain

from .startup import initialize_libraries

if TYPE_CHECKING:
    from climblab.tasks import Task

StrPath = str | Path
DEFAULT_LOG_DIRECTORY = Path("logs")


class TaskOptions(TypedDict, total=False):
    """The keyword arguments that the API's functions share. Each has the meaning of the flag of the same name."""

    overrides: Sequence[str]
    """Each is ``physics=``, ``presets=``, ``env.x=`` or ``agent.x=`` and a value."""
    robot: StrPath | None
    device: str | None
    policy: str | None
    rl_library: str | None


@dataclass(frozen=True)
class LoadedCheckpoint:
    """A checkpoint's file and its contents."""

    path: Path
    state: dict[str, Any]

    @property
    def run_info(self) -> dict[str, Any]:
        """The settings and history of the run that wrote the checkpoint."""
        return self.state["infos"]


def resolve_task(
    task_id: str | None,
    checkpoint: StrPath | None,
    *,
    use_pretrained: bool = False,
    current_recipe: bool = False,
    settings: Mapping[str, object] | None = None,
    terrain: StrPath | None = None,
    log_directory: Path = DEFAULT_LOG_DIRECTORY,
    prepare: Callable[[Task], None] | None = None,
    **options: Unpack[TaskOptions],
) -> tuple[Task, LoadedCheckpoint | None]:
    """Returns the configured task, and its checkpoint if it has one.

    Args:
        task_id: Optional with a ``checkpoint``, which records its own.
        checkpoint: A file, a run directory, a bundle, or ``latest`` for the latest in ``log_directory``.
        use_pretrained: Whether the task's pretrained policy is the default ``checkpoint``.
        current_recipe: Whether the current recipe replaces all but the checkpoint's presets, files and network type.
        settings: Values by setting path. Those that are None are ignored.
        terrain: A terrain file to train on.
        prepare: Changes the configs before ``settings`` and overrides apply.
    """
    overrides = options.get("overrides", ())
    _check_arguments(task_id, checkpoint, options)
    files = {"terrain": parse_file(Path(terrain), Terrain).model_dump_json()} if terrain else {}
    if task_id and use_pretrained and not checkpoint:
        checkpoint = get_pretrained_policy_path(task_id)

    initialize_libraries()
    from climblab.tasks import Task

    loaded = _load_checkpoint(Path(checkpoint), task_id, log_directory) if checkpoint else None
    task_id = loaded.run_info["task"] if loaded else task_id
    assert task_id is not None
    if robot := options.get("robot"):
        files["robot"] = registry.get_task_spec(task_id).customizer.read_robot(Path(robot))
    network = options.get("policy")
    values = {
        **(settings or {}),
        "env.sim.device": options.get("device"),
        "agent.device": options.get("device"),
        "agent.network": network,
        "agent.library": options.get("rl_library"),
    }
    assignments = [f"{path}={value}" for path, value in values.items() if value is not None]
    if loaded and current_recipe:
        stored = Task.resolve(task_id, (), loaded.run_info, files=files)
        kept = [f"agent.network={stored.agent_cfg.network}", *(f"presets={preset}" for preset in stored.presets)]
        task = Task.resolve(task_id, [*kept, *assignments, *overrides], None, prepare, stored.files)
        task.restored_settings = stored.restored_settings
    else:
        task = Task.resolve(task_id, [*assignments, *overrides], loaded.run_info if loaded else None, prepare, files)
    if loaded and network not in (None, trained_network := task.restored_settings["agent.network"]):
        raise InputError(f"{checkpoint} was trained with --policy {trained_network}, not {network}.")
    if loaded and checkpoint and loaded.path != Path(checkpoint) and loaded.path.name.startswith("model_"):
        print(f"Using {loaded.path}", flush=True)
    _check_no_open_env()
    return task, loaded


def resolve_trained_task(
    task_id: str | None, checkpoint: StrPath | None, prepare: Callable[[Task], None], **options: Unpack[TaskOptions]
) -> tuple[Task, LoadedCheckpoint]:
    """Calls :func:`resolve_task` with the task's pretrained policy as the default ``checkpoint``."""
    task, loaded = resolve_task(task_id, checkpoint, use_pretrained=True, prepare=prepare, **options)
    assert loaded is not None
    return task, loaded


def get_pretrained_policy_path(task_id: str) -> Path:
    """Returns the pretrained bundle of ``task_id``, or raises ``InputError`` if it has none."""
    if not (path := registry.get_task_spec(task_id).pretrained_policy_path):
        raise InputError(f"{task_id} has no pretrained policy. Give a checkpoint or a bundle.")
    return path


def _check_arguments(task_id: str | None, checkpoint: StrPath | None, options: TaskOptions) -> None:
    if unknown_names := options.keys() - TaskOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown_names)}'")
    if not task_id and not checkpoint:
        raise InputError("Give --task or --checkpoint.")
    if isinstance(overrides := options.get("overrides", ()), str):
        raise TypeError(f"overrides must be a list of strings, such as ['{overrides}']")
    if invalid_overrides := [text for text in overrides if "=" not in text]:
        raise InputError(f"'{invalid_overrides[0]}' is neither an option nor KEY=VALUE (see --help)")
    if task_id:
        registry.get_task_spec(task_id)


def _check_no_open_env() -> None:
    from isaaclab.sim import SimulationContext

    if SimulationContext.instance() is not None:
        raise InputError("Isaac Lab allows one simulation per process. Call close() on the open env first.")


def _load_checkpoint(path: Path, task_id: str | None, log_directory: Path) -> LoadedCheckpoint:
    from climblab.rl import checkpoint, runs

    # The file is chosen once, because a run in progress may write a newer one at any time.
    file = runs.find_latest_checkpoint(log_directory, task_id) if path == Path("latest") else checkpoint.find(path)
    loaded = LoadedCheckpoint(file, checkpoint.load(file))
    if task_id not in (None, loaded.run_info["task"]):
        raise InputError(f"{path} belongs to {loaded.run_info['task']}, not to {task_id}.")
    return loaded
