"""Reads and writes the result file of each run of a sweep."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from climblab.files import write_json
from climblab.rl.migrations import get_migration
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import VersionedSchema, parse_versioned_file

from .plan import URDF_KEY_SUFFIX, Command, Run

FORMAT_VERSION = 2
"""Format 1 has no digest of a robot file's URDF."""
MAX_FAILURE_LENGTH = 300
"""The number of characters that are kept of a failed command's last line."""


class CheckpointResult(BaseModel):
    """One checkpoint's evaluation."""

    env_steps: int
    training_seconds: float
    training_cpu_seconds: float
    """Unlike wall-clock time, this hardly depends on the machine's other load."""
    results: list[dict[str, Any]]


class Result(VersionedSchema):
    """The evaluations and training curves of a run, or its failure."""

    run: Run
    failure: str | None = None
    commit: str = ""
    physics: str = ""
    points: list[CheckpointResult] = []
    training: dict[str, list[tuple[int, float]]] = {}
    """Training curves by TensorBoard tag, as pairs of env steps and value."""


def get_result_path(run: Run, directory: Path) -> Path:
    """Returns the path of the result of ``run``."""
    return directory / f"{run.name}.json"


def write_result(result: Result, directory: Path) -> None:
    """Writes ``result`` into ``directory``."""
    write_json(get_result_path(result.run, directory), result.model_dump(), indent=None)


def read_results(runs: list[Run], directory: Path) -> dict[str, Result]:
    """Returns the stored results by run name. Refuses a result whose arguments or files differ from its run's."""
    results = {}
    for run in runs:
        if (path := get_result_path(run, directory)).exists():
            result = parse_versioned_file(FORMAT_VERSION, path, Result)
            stored = _normalize_run(result.run, result.format_version)
            expected = _normalize_run(run, result.format_version)
            if changed_keys := [key for key, value in expected if getattr(stored, key) != value]:
                if result.failure:
                    continue
                raise InputError(
                    f"{path} was made with another '{changed_keys[0]}'. Remove it, or choose another --out."
                )
            results[run.name] = result
    return results


def _normalize_run(run: Run, format_version: int) -> Run:
    """Returns ``run`` with current setting names, and with only the digests that ``format_version`` records."""
    migration = get_migration(run.task)

    def normalize_command(command: Command) -> Command:
        arguments = list(map(migration.migrate_argument, command.arguments))
        names = [name for name in command.files if format_version > 1 or not name.endswith(URDF_KEY_SUFFIX)]
        return Command(arguments=arguments, files={name: command.files[name] for name in names})

    return run.model_copy(update={"train": normalize_command(run.train), "evaluate": normalize_command(run.evaluate)})
