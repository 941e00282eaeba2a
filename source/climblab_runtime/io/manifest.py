"""A bundle's manifest: its task, its policy's interface and the hashes of its files."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, PositiveInt, model_validator

from climblab_runtime.errors import InputError

from .schemas import VersionedSchema, parse_versioned_file, read_limited_file

FORMAT_VERSION = 2
"""Format 2 adds ``network``, ``qualification``, ``training.iterations`` and optional keys of ``interface``."""
MANIFEST_FILE = "manifest.json"
ROBOT_FILE = "robot.xml"
TEST_VECTORS_FILE = "test_vectors.npz"
CHECKPOINT_FILE = "checkpoint.pt"
MAX_FILE_BYTES = 256 << 20
"""The size limit of each file in a bundle."""
BASE_LIN_VEL = "base_lin_vel"
"""The privileged input that is the velocity of the base's center of mass, in the base's frame [m/s]."""


class RayCasterSpec(BaseModel):
    """Rays from the base to the terrain. Each yields the height of the base's origin above its hit point [m]."""

    alignment: Literal["base", "yaw", "world"]
    """Which part of the base's orientation the rays follow, as in Isaac Lab's ``ray_alignment``."""
    starts: list[tuple[float, float, float]]
    directions: list[tuple[float, float, float]]
    max_distance: float


class NetworkSpec(BaseModel):
    """The inputs of ``policy.onnx`` that follow the onboard ones: first the privileged inputs, then the state."""

    privileged_inputs: dict[str, PositiveInt] = {}
    """The size of each input that only a simulator provides: ``BASE_LIN_VEL`` or a key of ``ray_casters``."""
    ray_casters: dict[str, RayCasterSpec] = {}
    state_size: NonNegativeInt = 0
    """Of the observation history and the recurrent state. The network outputs it after the action. Zeros reset it."""
    raw_action_size: NonNegativeInt = 0
    """If not zero, the state starts with the actor's last output, which has this size."""

    @model_validator(mode="after")
    def _check_privileged_inputs(self) -> NetworkSpec:
        available = {BASE_LIN_VEL: 3} | {name: len(spec.starts) for name, spec in self.ray_casters.items()}
        for name, size in self.privileged_inputs.items():
            if available.get(name) != size:
                raise ValueError(f"the runtime has no privileged input '{name}' of size {size}")
        return self


class Measurement(BaseModel):
    """One result of a qualification, with the range that passes."""

    name: str
    value: float | None
    """None if an earlier failure prevented the measurement."""
    minimum: float = 0.0
    maximum: float

    @property
    def has_passed(self) -> bool:
        """Whether ``value`` is within the range."""
        return self.value is not None and self.minimum <= self.value <= self.maximum

    def __str__(self) -> str:
        value = "not measured" if self.value is None else f"{self.value:g}"
        return f"{self.name}: {value} (required: {self.minimum:g} to {self.maximum:g})"


class Qualification(BaseModel):
    """The result of the short simulated evaluation that a bundle must pass before it drives a real robot."""

    passed: bool
    measurements: list[Measurement]


class Manifest(VersionedSchema):
    """The content of ``MANIFEST_FILE``."""

    task: str
    family: str = "biped"
    controller: str
    """The program that the networks were exported for."""
    training: dict[str, Any]
    interface: dict[str, Any]
    """The family's own description of the policy's inputs and outputs."""
    network: NetworkSpec = NetworkSpec()
    trained_ranges: dict[str, Any]
    replay: dict[str, float]
    qualification: Qualification | None = None
    """None in format 1."""
    sha256: dict[str, str]

    @property
    def required_sensors(self) -> list[str]:
        """The names of the policy's inputs that a real robot does not provide."""
        return list(self.network.privileged_inputs)

    @classmethod
    def load(cls, directory: Path) -> Manifest:
        """Loads the manifest of the bundle in ``directory``."""
        return parse_versioned_file(FORMAT_VERSION, require_file(directory / MANIFEST_FILE), cls)

    def write(self, directory: Path) -> None:
        """Writes this manifest into the bundle's ``directory``."""
        (directory / MANIFEST_FILE).write_text(self.model_dump_json(indent=1) + "\n")

    def verify_hashes(self, directory: Path, network_files: Iterable[str]) -> None:
        """Raises ``InputError`` unless ``network_files`` and the files of every bundle match their hashes."""
        for name in (*network_files, ROBOT_FILE, TEST_VECTORS_FILE, CHECKPOINT_FILE):
            if self.sha256.get(name) != compute_sha256(directory / name):
                raise InputError(f"{directory / name} is corrupt: it does not match the manifest's hash.")


def compute_sha256(path: Path) -> str:
    """Returns the hash of a bundle's file, in hexadecimal."""
    return hashlib.sha256(read_bundle_file(path)).hexdigest()


def read_bundle_file(path: Path) -> bytes:
    """Returns the content of a bundle's file, or raises ``InputError`` if it is missing or too large."""
    return read_limited_file(require_file(path), MAX_FILE_BYTES)


def require_file(path: Path) -> Path:
    """Returns ``path``, or raises ``InputError`` if the bundle lacks that file."""
    if not path.is_file():
        raise InputError(f"The bundle is incomplete: there is no {path}.")
    return path
