"""The processes of a data-parallel run under ``--ranks`` or ``torchrun``. A single process is rank 0 of 1."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import torch
from torch import distributed

from climblab_runtime.evaluation.trial import EVALUATION_SEED

from .launcher import STORE_VARIABLE

if TYPE_CHECKING:
    from climblab.envs.cfg import ClimbEnvCfg

    from .cfg import RunnerCfg

SEED_STRIDE = 1_000_003
"""The difference between the seeds of consecutive ranks, large enough that runs with adjacent seeds share none."""


def get_rank() -> int:
    """Returns the index of this process."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def get_world_size() -> int:
    """Returns the number of processes."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


@contextmanager
def init_process_group(env_cfg: ClimbEnvCfg, agent_cfg: RunnerCfg) -> Iterator[None]:
    """Starts the process group, and gives this rank a seed and, if it uses one, a GPU exclusively."""
    if os.environ["WORLD_SIZE"] == os.environ.get("LOCAL_WORLD_SIZE"):
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
    # Isaac Lab's ranks share a lock file in the temporary directory, which fails if another user created it.
    user_directory = Path.home() / ".cache" / "climblab" / "tmp"
    user_directory.mkdir(parents=True, exist_ok=True)
    previous_directory = tempfile.tempdir
    tempfile.tempdir = str(user_directory)
    for cfg in (env_cfg.sim, agent_cfg):
        if cfg.device != "cpu":
            cfg.device = f"cuda:{os.environ['LOCAL_RANK']}"
            torch.cuda.set_device(cfg.device)
    world_size = int(os.environ["WORLD_SIZE"])
    store = distributed.FileStore(os.environ[STORE_VARIABLE], world_size) if STORE_VARIABLE in os.environ else None
    backend = "gloo" if agent_cfg.device == "cpu" else "nccl"
    distributed.init_process_group(backend, store=store, rank=int(os.environ["RANK"]), world_size=world_size)
    agent_cfg.seed = (agent_cfg.seed + get_rank() * SEED_STRIDE) % EVALUATION_SEED
    try:
        yield
    finally:
        tempfile.tempdir = previous_directory
        distributed.destroy_process_group()


def gather_objects[Value](value: Value) -> list[Value]:
    """Returns the ``value`` of every rank, in rank order. Every rank must call it."""
    values = [value] * get_world_size()
    if get_world_size() > 1:
        distributed.all_gather_object(values, value)
    return values


def average_across_ranks(metrics: dict[str, float]) -> dict[str, float]:
    """Returns each metric's mean over the ranks that report it."""
    all_metrics = gather_objects(metrics)
    names = dict.fromkeys(name for rank_metrics in all_metrics for name in rank_metrics)
    return {name: fmean(rank_metrics[name] for rank_metrics in all_metrics if name in rank_metrics) for name in names}
