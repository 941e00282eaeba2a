"""Trains and evaluates one run through the ``train`` and ``evaluate`` commands, resuming any earlier progress."""

from __future__ import annotations

import fcntl
import json
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from climblab.rl import checkpoint
from climblab.rl.runs import RUN_DIRECTORY_PATTERN, find_checkpoints
from climblab.subprocesses import make_child_environment
from climblab_runtime.errors import InputError

from .plan import Run, compute_digest, compute_file_digests
from .results import FORMAT_VERSION, MAX_FAILURE_LENGTH, Result

STORED_TAG_PREFIXES = ("Train/reward_per_s", "Train/cpu_seconds", "Progress/height_cm", "Level/")
"""The TensorBoard scalars that a result stores."""
CURVE_POINT_COUNT = 40


def execute_run(run: Run, log_directory: Path, working_directory: Path) -> Result:
    """Completes ``run``, and returns its result or failure. Its arguments' paths are in ``working_directory``."""
    # The digest prevents resuming a run that had other arguments.
    directory = log_directory / f"{run.name}-{compute_digest(run.model_dump_json(exclude={'evaluate'}))}"
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "output.txt").open("a") as output:
        # Commands inherit the lock, so this waits for one that is still saving after its sweep has exited.
        try:
            fcntl.flock(output, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"{run.name}: waiting for the command that is still running in {directory}", flush=True)
            fcntl.flock(output, fcntl.LOCK_EX)
        try:
            run_command = partial(_run_command, run, working_directory, output)
            _train_run(run, directory, run_command)
            return _evaluate_run(run, directory, run_command)
        except InputError as error:
            return Result(format_version=FORMAT_VERSION, run=run, failure=str(error))


def _run_command(run: Run, working_directory: Path, output: IO[str], name: str, *arguments: str | Path) -> None:
    for command in (run.train, run.evaluate):
        if compute_file_digests(command.arguments, working_directory) != command.files:
            raise InputError("a robot or terrain file was edited after the sweep started")
    variables = {"OMP_NUM_THREADS": str(run.threads)} | ({} if run.gpus else {"CUDA_VISIBLE_DEVICES": ""})
    status = subprocess.run(
        [sys.executable, "-m", "climblab.cli", name, *arguments],
        stdout=output,
        stderr=output,
        cwd=working_directory,
        env=make_child_environment(variables),
    ).returncode
    if status in (128 + signal.SIGINT, -signal.SIGINT):
        raise KeyboardInterrupt
    if status:
        last_line = Path(output.name).read_text(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"{name} ended with status {status}: {last_line[:MAX_FAILURE_LENGTH]}")


def _train_run(run: Run, directory: Path, run_command: Callable[..., None]) -> None:
    if not (checkpoints := find_checkpoints(directory)):
        run_command("train", "--task", run.task, "--seed", str(run.seed), "--log_dir", directory, *run.train.arguments)
    elif not _is_training_finished(directory):
        arguments = [argument for argument in run.train.arguments if argument != "--fine_tune"]
        last_checkpoint = max(checkpoints, key=checkpoint.get_iteration)
        run_command("train", "--checkpoint", last_checkpoint, "--log_dir", directory, *arguments)
    if not _is_training_finished(directory):
        raise InputError("train ended before its last iteration")


def _evaluate_run(run: Run, directory: Path, run_command: Callable[..., None]) -> Result:
    # Each resume has its own run directory, and --every_checkpoint reads only one.
    for file in find_checkpoints(directory):
        if not (directory / file.name).exists():
            (directory / file.name).hardlink_to(file)
    report_path = directory / f"evaluation-{compute_digest(run.evaluate.model_dump_json())}.json"
    if not report_path.exists():
        run_command("evaluate", "--checkpoint", directory, "--json", report_path, *run.evaluate.arguments)
    report = json.loads(report_path.read_text())
    return Result(
        format_version=FORMAT_VERSION,
        run=run,
        commit=report["commit"],
        physics=report["physics"],
        points=[*report.get("earlier", ()), report],
        training=_read_training_curves(directory),
    )


def _is_training_finished(directory: Path) -> bool:
    state = checkpoint.load(max(find_checkpoints(directory), key=checkpoint.get_iteration, default=directory))
    return state["iter"] >= state["infos"]["settings"]["agent.max_iterations"]


def _read_training_curves(directory: Path) -> dict[str, list[tuple[int, float]]]:
    """Returns each stored tag's values by env steps, subsampled to about ``CURVE_POINT_COUNT`` and with the last."""
    curves: dict[str, dict[int, float]] = {}
    for run_directory in sorted(directory.glob(RUN_DIRECTORY_PATTERN)):
        events = EventAccumulator(str(run_directory), size_guidance={"scalars": 0}).Reload()
        for tag in events.Tags()["scalars"]:
            if tag.startswith(STORED_TAG_PREFIXES):
                curves.setdefault(tag, {}).update({event.step: round(event.value, 3) for event in events.Scalars(tag)})
    return {
        tag: sorted(curve.items())[:: -max(len(curve) // CURVE_POINT_COUNT, 1)][::-1] for tag, curve in curves.items()
    }
