"""Starts the ranks of a run on one machine. They rendezvous through a file; ``torchrun`` opens wildcard ports."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from climblab.subprocesses import make_child_environment

STORE_VARIABLE = "CLIMBLAB_RANK_STORE"
"""The environment variable that gives a rank the path of the rendezvous file."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
POLL_INTERVAL_S = 0.2
EXIT_TIMEOUT_S = 60.0


def run_ranks(rank_count: int, train_arguments: list[str]) -> int:
    """Runs ``train`` as ``rank_count`` processes, and returns their exit status. If one fails, the rest are killed."""
    command = [sys.executable, "-m", "climblab.cli", "train", *train_arguments]
    thread_count = max(len(os.sched_getaffinity(0)) // rank_count, 1)
    processes: list[subprocess.Popen] = []

    def forward_signal(number: int, _: object) -> None:
        for process in processes:
            process.send_signal(number)

    with tempfile.TemporaryDirectory(prefix="climblab_") as directory:
        for rank in range(rank_count):
            variables = {
                "RANK": str(rank),
                "LOCAL_RANK": str(rank),
                "WORLD_SIZE": str(rank_count),
                "LOCAL_WORLD_SIZE": str(rank_count),
                "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(thread_count)),
                STORE_VARIABLE: str(Path(directory) / "store"),
            }
            processes.append(subprocess.Popen(command, env=make_child_environment(variables)))
        for number in STOP_SIGNALS:
            signal.signal(number, forward_signal)
        return _wait_for_ranks(processes)


def _wait_for_ranks(processes: list[subprocess.Popen]) -> int:
    """Returns the first nonzero status. After a signal, the other ranks get ``EXIT_TIMEOUT_S`` to save and exit."""
    while True:
        statuses = [process.poll() for process in processes]
        if any(statuses) or None not in statuses:
            break
        time.sleep(POLL_INTERVAL_S)
    status = next(filter(None, statuses), 0)
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(EXIT_TIMEOUT_S if status - 128 in STOP_SIGNALS else 0)
        process.kill()
        process.wait()
    return status if status >= 0 else 128 - status
