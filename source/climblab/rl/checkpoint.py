"""Checkpoints: tensors and plain data only, with the run's own settings inside."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from pydantic import BaseModel, ConfigDict, ValidationError

from climblab.files import write_atomically
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import CHECKPOINT_FILE
from climblab_runtime.io.schemas import check_format_version

from .migrations import get_migration

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

FORMAT_VERSION = 4
MAX_BYTES = 1 << 30
RUNNER_OVERRIDES_KEY = "climblab_run"
"""The key of the real ``iter`` and ``infos`` in a checkpoint of Isaac Lab's ``train``, which overwrites both."""


class _Schema(BaseModel):
    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True)


class RunInfo(_Schema):
    """The schema of a checkpoint's ``infos``."""

    task: str
    presets: list[str]
    settings: dict[str, Any]
    files: dict[str, str]
    commands: list[str]
    commit: str
    env_steps: int
    seconds: float
    cpu_seconds: float | None
    """None if the run did not measure it."""
    physics: str
    feedforward_scale: float
    """The scale of any feedforward that was added to the policy's actions in training. Export requires 0."""


class EnvState(_Schema):
    """The schema of a checkpoint's ``env_state_dict``."""

    steps: int
    planned: int | None
    non_finite: dict[str, int]
    terms: dict[str, dict]


class RankState(_Schema):
    """The schema of the state that differs between the ranks of a distributed run."""

    env_state_dict: EnvState
    rng: torch.Tensor
    cuda_rng: torch.Tensor | None


class Checkpoint(RankState):
    """The schema of a checkpoint. Its own ``RankState`` is that of rank 0."""

    iter: int
    infos: RunInfo
    actor_state_dict: dict
    critic_state_dict: dict | None = None
    """Absent after distillation."""
    optimizer_state_dict: dict
    average_state_dict: dict
    """Empty outside the part of the run in which weights are averaged."""
    other_ranks: list[RankState]


def collect_rank_state(env: ClimbEnv, agent_device: str) -> dict[str, Any]:
    """Returns this process's :class:`RankState`."""
    cuda_device = _find_cuda_device(env, agent_device)
    cuda_state = torch.cuda.get_rng_state(cuda_device) if cuda_device else None
    return {"env_state_dict": env.state_dict(), "rng": torch.get_rng_state(), "cuda_rng": cuda_state}


def restore_random_state(rank_state: dict[str, Any], env: ClimbEnv, agent_device: str) -> None:
    """Restores torch's CPU generator, and its CUDA generator if both runs use one."""
    torch.set_rng_state(rank_state["rng"])
    if (cuda_device := _find_cuda_device(env, agent_device)) and rank_state["cuda_rng"] is not None:
        torch.cuda.set_rng_state(rank_state["cuda_rng"], cuda_device)


def save(path: Path, state: dict[str, Any]) -> None:
    """Writes ``state``, which follows :class:`Checkpoint`, atomically."""
    if not _is_finite(state):
        raise InputError(f"Training has diverged: its state is not finite, so {path.name} was not written.")
    # torch reports a failed write to a file as a RuntimeError that does not name the cause.
    buffer = io.BytesIO()
    torch.save(state | {"climblab_format": FORMAT_VERSION}, buffer)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(buffer.getvalue())


def get_iteration(file: Path) -> int:
    """Returns the iteration in the name of a checkpoint file."""
    return int(file.stem.removeprefix("model_"))


def list_checkpoints(run_directory: Path) -> list[Path]:
    """Returns the checkpoints in ``run_directory``, by ascending iteration."""
    files = (file for file in run_directory.iterdir() if re.fullmatch(r"model_\d+\.pt", file.name))
    return sorted(files, key=get_iteration)


def find(path: Path) -> Path:
    """Returns the file itself, the last checkpoint of a run directory, or the one in a bundle."""
    return (list_checkpoints(path) or [path / CHECKPOINT_FILE])[-1] if path.is_dir() else path


def load(path: Path) -> dict[str, Any]:
    """Reads a checkpoint of any format up to ``FORMAT_VERSION``, and migrates it to the current format and names."""
    path = find(path)
    state = _read_archive(path)
    if not isinstance(state, dict) or not isinstance(state.get("climblab_format"), int):
        raise InputError(f"{path} was not written by climblab's train.py.")
    check_format_version(path, state["climblab_format"], FORMAT_VERSION)
    try:
        state.update(state.pop(RUNNER_OVERRIDES_KEY, {}))
        state = upgrade_format(state)
        Checkpoint.model_validate(state)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is invalid: {error!r}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is invalid: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    if not _is_finite(state):
        raise InputError(f"{path} holds values that are not finite.")
    _migrate_names(state)
    return state


def upgrade_format(state: dict[str, Any]) -> dict[str, Any]:
    """Returns ``state`` in the format ``FORMAT_VERSION``."""
    for version, upgrade in enumerate((_upgrade_format_1, _upgrade_format_2, _upgrade_format_3), start=1):
        if state["climblab_format"] == version:
            state = upgrade(state) | {"climblab_format": version + 1}
    return state


def _find_cuda_device(env: ClimbEnv, agent_device: str) -> str | None:
    return next((device for device in (env.device, agent_device) if device != "cpu"), None)


def _read_archive(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GiB for a checkpoint.")
            if archive.testzip():
                raise zipfile.BadZipFile
        return torch.load(path, map_location="cpu", weights_only=True)
    except (InputError, PermissionError):
        raise
    except Exception:  # torch's unpickler raises many exception types
        raise InputError(f"{path} is truncated, corrupt, or holds more than tensors and plain data.") from None


def _upgrade_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Adds the keys that were optional. Only the two pretrained checkpoints, trained on a CPU, lack ``physics``."""
    state = {"other_ranks": [], "average_state_dict": {"count": 0, "means": []}} | state
    if isinstance(state.get("infos"), dict):
        state["infos"] = {"files": {}, "cpu_seconds": None, "physics": "mujoco_cpu"} | state["infos"]
    return state


def _upgrade_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Renames ``infos.k_ff`` to ``infos.feedforward_scale``."""
    if isinstance(state.get("infos"), dict):
        state["infos"]["feedforward_scale"] = state["infos"].pop("k_ff", None)
    return state


def _upgrade_format_3(state: dict[str, Any]) -> dict[str, Any]:
    """Converts the weight average to ``AveragedModel``'s keys, adds ``cuda_rng``, and renames ``tally``."""
    average = state["average_state_dict"]
    means = {f"module.{index}": mean for index, mean in enumerate(average["means"])}
    state["average_state_dict"] = {"n_averaged": torch.tensor(average["count"])} | means if means else {}
    for rank_state in (state, *state["other_ranks"]):
        rank_state["cuda_rng"] = None
        for term_state in rank_state["env_state_dict"]["terms"].values():
            if "tally" in term_state:
                term_state["outcome_counts"] = term_state.pop("tally")
    return state


def _migrate_names(state: dict[str, Any]) -> None:
    migration = get_migration(state["infos"]["task"])
    state["infos"] = migration.migrate_run_info(state["infos"])
    for rank_state in (state, *state["other_ranks"]):
        env_state = rank_state["env_state_dict"]
        env_state["terms"] = {
            migration.rename_path(f"env.curriculum.{name}").rpartition(".")[2]: term_state
            for name, term_state in env_state["terms"].items()
        }


def _iterate_tensors(node: Any) -> Iterator[torch.Tensor]:
    if isinstance(node, torch.Tensor):
        yield node
    elif isinstance(node, dict | list):
        for value in node.values() if isinstance(node, dict) else node:
            yield from _iterate_tensors(value)


def _is_finite(state: dict[str, Any]) -> bool:
    return all(tensor.isfinite().all() for tensor in _iterate_tensors(state))
