"""Writes the files that every bundle has: test vectors, the robot's model, the checkpoint and the manifest."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from climblab.robots.description import Robot
from climblab.robots.mjcf import to_mjcf
from climblab_runtime.io.manifest import (
    CHECKPOINT_FILE,
    FORMAT_VERSION,
    ROBOT_FILE,
    TEST_VECTORS_FILE,
    Manifest,
    Qualification,
    compute_sha256,
)
from climblab_runtime.qualification import qualify_bundle
from climblab_runtime.replay import RecordedEpisode


def finalize_bundle(
    directory: Path, robot: Robot, episodes: list[RecordedEpisode], checkpoint: Path, metadata: dict[str, Any]
) -> Qualification:
    """Completes a ``directory`` that has its networks, and returns the qualification that its manifest records.

    ``metadata`` is the manifest without its format version, hashes and qualification.
    """
    longest_episode = max(episodes, key=lambda episode: len(episode["targets"]))
    np.savez_compressed(directory / TEST_VECTORS_FILE, allow_pickle=False, **longest_episode)
    (directory / ROBOT_FILE).write_text(to_mjcf(robot))
    shutil.copyfile(checkpoint, directory / CHECKPOINT_FILE)
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    hashes = {file.relative_to(directory).as_posix(): compute_sha256(file) for file in files}
    manifest = Manifest(format_version=FORMAT_VERSION, sha256=hashes, **metadata)
    # The qualification loads the bundle as a robot would, so it needs the manifest on disk.
    manifest.write(directory)
    manifest.qualification = qualify_bundle(directory, manifest)
    manifest.write(directory)
    return manifest.qualification
