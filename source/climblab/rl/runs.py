"""Run directories, and the commit that a run is made at."""

from __future__ import annotations

import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from climblab import ASSETS
from climblab_runtime.errors import InputError

if TYPE_CHECKING:
    from .cfg import RunnerCfg

RUN_DIRECTORY_PATTERN = "*/*/*/"
"""Library, experiment and run."""
START_TIME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
"""The prefix of a run directory's name."""


def find_checkpoints(log_directory: Path) -> list[Path]:
    """Returns the checkpoints of every run in the log directory, except those of sweeps."""
    files = (
        file for file in log_directory.glob(f"{RUN_DIRECTORY_PATTERN}model_*.pt") if file.parents[2].name != "sweeps"
    )
    return [file for file in files if file.stem.removeprefix("model_").isdecimal()]


def find_latest_checkpoint(log_directory: Path, task: str | None) -> Path:
    """Returns the highest iteration of the run that started last. Copying changes modification times, but not this."""
    from . import checkpoint

    def get_sort_key(file: Path) -> tuple[bool, str, int]:
        has_start_time = bool(START_TIME.match(file.parent.name))
        return has_start_time, file.parent.name, checkpoint.get_iteration(file)

    for file in sorted(find_checkpoints(log_directory), key=get_sort_key, reverse=True):
        if task in (None, checkpoint.load(file)["infos"]["task"]):
            return file
    raise InputError(f"There is no checkpoint{f' of {task}' if task else ''} under {log_directory}.")


def create_run_directory(log_directory: Path, agent_cfg: RunnerCfg) -> Path:
    """Creates a new directory. A resumed run gets one too, so that it overwrites no later checkpoint."""
    root = log_directory / agent_cfg.library / _sanitize_name(agent_cfg.experiment_name)
    root.mkdir(parents=True, exist_ok=True)
    name = "_".join(filter(None, [f"{datetime.now():%Y-%m-%d_%H-%M-%S}", _sanitize_name(agent_cfg.run_name)]))
    while True:
        try:
            (root / name).mkdir()
            return root / name
        except FileExistsError:
            name += "+"


def get_commit() -> str:
    """Returns the checkout's short commit hash, with ``-dirty`` if it has changes, or else ``unknown``."""
    if not ((ASSETS.parent / ".git").exists() and shutil.which("git")):
        return "unknown"
    # "git describe --dirty" would write to the repository's index.
    short_hash = _run_git("rev-parse", "--short", "HEAD") or "unknown"
    return short_hash + ("-dirty" if _run_git("status", "--porcelain", "--untracked-files=no") else "")


def _run_git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(ASSETS.parent), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _sanitize_name(name: str) -> str:
    return re.sub(r"/|^\.", "_", name)
