"""Runs the pending runs of a sweep, and writes its report."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from climblab import registry
from climblab.files import check_writable
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import parse_file

from .plan import Plan
from .pools import run_locally, run_on_ray
from .results import read_results, write_result


def run_sweep(
    path: Path,
    output_directory: Path,
    log_directory: Path,
    job_count: int | None,
    ray_address: str | None,
    report_only: bool,
) -> None:
    """Runs the sweep file ``path``. An empty ``ray_address`` starts a local Ray cluster, and None uses no Ray."""
    plan = parse_file(path, Plan)
    spec = registry.get_task_spec(plan.task)
    runs = plan.list_runs()
    check_writable(output_directory / "report.html")
    completed_names = {name for name, result in read_results(runs, output_directory).items() if not result.failure}
    pending_runs = [run for run in runs if run.name not in completed_names]
    if pending_runs and not report_only:
        print(f"{len(completed_names)} of {len(runs)} runs are done. Running the rest.", flush=True)
        from .runner import execute_run

        sweep_log_directory = log_directory.resolve() / "sweeps" / output_directory.resolve().name
        execute = partial(execute_run, log_directory=sweep_log_directory, working_directory=Path.cwd())
        pool = run_locally if ray_address is None else partial(run_on_ray, address=ray_address)
        for result in pool(execute, pending_runs, job_count or _choose_job_count(plan, ray_address is not None)):
            write_result(result, output_directory)
            print(f"{result.run.name}: {result.failure or 'done'}", flush=True)

    from .report import write_report

    results = read_results(runs, output_directory)
    print(f"Wrote {write_report(spec, runs, results, output_directory)}")
    if failed_names := [name for name, result in results.items() if result.failure]:
        raise InputError(f"These runs failed, and the next start will try them again: {', '.join(failed_names)}.")


def _choose_job_count(plan: Plan, uses_ray: bool) -> int:
    # Only Ray can assign each run its own GPU.
    if plan.gpus and not uses_ray:
        return 1
    return max(len(os.sched_getaffinity(0)) // plan.threads, 1)
