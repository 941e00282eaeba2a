"""Checks an installation's versions, assets and backends, and gives a remedy for each problem."""

from __future__ import annotations

import ctypes.util
import importlib.util
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from climblab_runtime.errors import InputError

from . import registry
from .api.startup import find_version_problems
from .visualization.rendering import OSMESA_REMEDY, has_display

BACKENDS = ("mujoco_cpu", "ovphysx", "newton_mjwarp")
ASSETS_REMEDY = "Install climblab again or, in a checkout, run: git restore assets"
ISAAC_SIM_REMEDY = "install the 'isaacsim' extra as docs/install.md says, or use docker/isaacsim.Dockerfile"


class CheckResult(NamedTuple):
    """The result of one check. The status ``absent`` is for an optional component."""

    status: Literal["ok", "absent", "PROBLEM"]
    message: str


def check_installation(backends: Iterable[str]) -> Iterator[CheckResult]:
    """Yields the result of each check as it finishes. A version problem skips the other checks."""
    if problems := list(find_version_problems()):
        yield from (CheckResult("PROBLEM", message) for message in problems)
        return
    yield CheckResult("ok", f"Library versions, on Python {sys.version.split()[0]}")
    yield from map(_check_assets, registry.list_tasks())
    yield _check_optional("Videos", has_display() or ctypes.util.find_library("OSMesa"), OSMESA_REMEDY)
    yield _check_optional("Ray, for sweeps on a cluster", importlib.util.find_spec("ray"), "install the 'ray' extra")
    yield _check_optional("Isaac Sim", importlib.util.find_spec("isaacsim"), ISAAC_SIM_REMEDY)
    yield _check_optional("A CUDA driver", ctypes.util.find_library("cuda"), "none is needed, and the CPU will be used")
    yield from map(_check_backend, backends)


def _check_optional(name: str, is_present: object, remedy: str) -> CheckResult:
    return CheckResult("ok", name) if is_present else CheckResult("absent", f"{name}: {remedy}")


def _check_assets(task: str) -> CheckResult:
    spec = registry.get_task_spec(task)
    findings = []
    try:
        if spec.usd_path:
            if not spec.usd_path.is_file():
                raise InputError(f"There is no {spec.usd_path}.")
            findings.append("its USD file exists")
        if spec.pretrained_policy_path:
            spec.family.load_bundle(spec.pretrained_policy_path)
            findings.append("its pretrained policy passes its test vectors")
    except InputError as error:
        return CheckResult("PROBLEM", f"{task}: {error} {ASSETS_REMEDY}")
    return CheckResult("ok", f"{task}: {', and '.join(findings) or 'it is registered, and has no assets to check'}")


def _check_backend(physics: str) -> CheckResult:
    """Evaluates the default task in a subprocess, since a broken backend can crash. The first run compiles kernels."""
    task = registry.get_default_task()
    rise_cm = registry.get_task_spec(task).family.demo_rise_cm
    arguments = ["--task", task, "--rise", str(rise_cm), "--robots", "1", "--seconds", "0.2", f"physics={physics}"]
    command = [sys.executable, "-m", "climblab.cli", "evaluate", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        cause = process.stderr.strip().rpartition("\n")[2][:200] or f"status {process.returncode}"
        remedy = "Fix any problem above, install again, or use another backend."
        return CheckResult("PROBLEM", f"physics={physics}: {cause}. {remedy}")
    return CheckResult("ok", f"physics={physics} runs")
