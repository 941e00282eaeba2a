"""Video settings, and the choice of MuJoCo's rendering backend. This module does not import MuJoCo."""

from __future__ import annotations

import ctypes.util
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from climblab.files import check_writable
from climblab_runtime.errors import InputError

VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov", ".avi")
OSMESA_REMEDY = "apt install libosmesa6"


@dataclass(frozen=True)
class ClipSchedule:
    """Selects the first ``length`` of every ``interval`` policy steps."""

    length: int
    interval: int


def has_display() -> bool:
    """Returns whether an X11 or Wayland display is set."""
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def prepare_video(path: Path | None = None) -> None:
    """Validates ``path``, and selects OSMesa if there is no display. MuJoCo reads that choice when it is imported."""
    if path:
        check_writable(path)
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise InputError(f"--video takes a file ending in {', '.join(VIDEO_SUFFIXES)}.")
    if not has_display() and "MUJOCO_GL" not in os.environ:
        if not ctypes.util.find_library("OSMesa"):
            raise InputError(f"A video without a display needs OSMesa: {OSMESA_REMEDY}")
        os.environ["MUJOCO_GL"] = "osmesa"
        logging.getLogger("OpenGL").setLevel(logging.ERROR)
