"""Checks and settings that must precede the import of torch and Isaac Lab."""

import importlib.metadata
import os
from collections.abc import Iterator
from pathlib import Path

from packaging.requirements import Requirement

from climblab.process import configure_native_libraries
from climblab_runtime.errors import InputError

STDERR_DESCRIPTOR = 2


def initialize_libraries() -> None:
    """Checks the versions of the dependencies, and initializes Warp."""
    if problem := next(find_version_problems(), None):
        raise InputError(problem)
    configure_native_libraries()
    import warp

    warp.config.log_level = warp.LOG_WARNING
    # Warp's C code writes a warning to stderr if there is no CUDA driver, which we do not need.
    saved_descriptor = os.dup(STDERR_DESCRIPTOR)
    with Path(os.devnull).open("w") as null_device:
        os.dup2(null_device.fileno(), STDERR_DESCRIPTOR)
        try:
            warp.init()
        finally:
            os.dup2(saved_descriptor, STDERR_DESCRIPTOR)
            os.close(saved_descriptor)


def find_version_problems() -> Iterator[str]:
    """Yields a message for each dependency that is missing or has an unsupported version."""
    for requirement in map(Requirement, importlib.metadata.requires("climblab") or ()):
        if requirement.marker:
            continue
        installed = next(iter(importlib.metadata.distributions(name=requirement.name)), None)
        remedy = f"Run: pip install '{requirement}'"
        if not installed:
            yield f"climblab needs {requirement.name}. {remedy}"
        elif not requirement.specifier.contains(installed.version, prereleases=True):
            yield f"climblab cannot use {requirement.name} {installed.version}. {remedy}"
