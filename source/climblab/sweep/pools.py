"""Executes runs concurrently, on this machine or on a Ray cluster. Both yield each result as its run ends."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import ModuleType

from climblab.compat.ray import disable_api_server
from climblab_runtime.errors import InputError

from .plan import Run
from .results import FORMAT_VERSION, MAX_FAILURE_LENGTH, Result


def run_locally(execute: Callable[[Run], Result], runs: list[Run], job_count: int) -> Iterator[Result]:
    """Calls ``execute`` for each run, in ``job_count`` threads."""
    pool = ThreadPoolExecutor(job_count)
    try:
        yield from (future.result() for future in as_completed([pool.submit(execute, run) for run in runs]))
    finally:
        pool.shutdown(cancel_futures=True)


def run_on_ray(execute: Callable[[Run], Result], runs: list[Run], job_count: int, address: str) -> Iterator[Result]:
    """Calls ``execute`` for each run on Ray, which retries a run whose worker dies. The retry resumes it."""
    if not importlib.util.find_spec("ray"):
        raise InputError("--ray needs Ray. In the checkout, run: pip install '.[ray]'")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray = _connect_to_cluster(address) if address else _start_local_cluster(job_count * runs[0].threads)
    try:
        if runs[0].gpus and not address and not ray.cluster_resources().get("GPU"):
            raise InputError("The sweep sets gpus: 1, and Ray finds no GPU on this machine.")
        remote_function = ray.remote(num_cpus=runs[0].threads, num_gpus=runs[0].gpus)(lambda run: execute(run))
        pending_runs = {remote_function.remote(run): run for run in runs}
        while pending_runs:
            (reference,), _ = ray.wait(list(pending_runs))
            run = pending_runs.pop(reference)
            try:
                yield ray.get(reference)
            except ray.exceptions.RayError as error:
                last_line = str(error).strip().rpartition("\n")[2]
                yield Result(format_version=FORMAT_VERSION, run=run, failure=last_line[:MAX_FAILURE_LENGTH])
    finally:
        ray.shutdown()


def _connect_to_cluster(address: str) -> ModuleType:
    import ray

    ray.init(address, logging_level="ERROR")
    return ray


def _start_local_cluster(cpu_count: int) -> ModuleType:
    # Ray reads this at import. Despite its name, it restricts Ray to loopback on Linux too.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    disable_api_server()
    ray.init("local", num_cpus=cpu_count, object_store_memory=100 << 20, logging_level="ERROR")
    return ray
