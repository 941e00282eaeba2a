"""Atomic file output: a failed or interrupted write leaves no partial file."""

from __future__ import annotations

import glob
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from climblab_runtime.errors import InputError

from .process import exit_on_termination


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yields a temporary path for a file or directory, which replaces ``path`` if the block succeeds."""
    prefix = f".climblab-{socket.gethostname()}-"
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_stale_directories(path.parent, prefix)
    try:
        with exit_on_termination(), tempfile.TemporaryDirectory(f".{os.getpid()}", prefix, path.parent) as directory:
            temporary_path = Path(directory) / path.name
            yield temporary_path
            if temporary_path.is_file():
                with temporary_path.open("rb") as file:
                    os.fsync(file.fileno())
            temporary_path.replace(path)
    except OSError as error:
        # The error of a full disk has no file name, and others would show the temporary one.
        if error.strerror and (error.filename is None or prefix in str(error.filename)):
            raise InputError(f"{path} was not written: {error.strerror}.") from None
        raise


def check_writable(path: Path) -> None:
    """Raises ``InputError`` if the file ``path`` cannot be created. Call it before a long computation."""
    if path.is_dir():
        raise InputError(f"{path} is a directory.")
    try:
        tempfile.TemporaryFile(dir=next(parent for parent in path.parents if parent.exists())).close()
    except OSError as error:
        raise InputError(f"The directory {path.parent} cannot be written: {error.strerror}.") from None


def check_png_path(option: str, path: Path) -> None:
    """Raises ``InputError`` unless ``path``, the value of ``option``, is a writable PNG file."""
    if path.suffix.lower() != ".png":
        raise InputError(f"{option} takes a file ending in .png, not '{path}'.")
    check_writable(path)


def write_json(path: Path, content: object, indent: int | None = 1) -> None:
    """Writes ``content`` to ``path`` as JSON, atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=indent, allow_nan=False) + "\n")


def _remove_stale_directories(parent: Path, prefix: str) -> None:
    """Removes the temporary directories of this host's processes that were killed during a write."""
    for directory in parent.glob(f"{glob.escape(prefix)}????????.*"):
        pid = directory.suffix[1:]
        if pid.isdecimal() and not psutil.pid_exists(int(pid)):
            shutil.rmtree(directory, ignore_errors=True)
