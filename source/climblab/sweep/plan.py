"""The schema of a sweep file, and the runs that it defines."""

from __future__ import annotations

import hashlib
import re
import shlex
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from climblab_runtime.io.schemas import UserSchema, parse_file

RESERVED_ARGUMENTS = ("--task", "--seed", "--checkpoint", "--log_dir", "--json", "--bundle", "agent.seed")
FILE_OPTIONS = ("--robot", "--terrain")
INSPECTED_OPTIONS = (*RESERVED_ARGUMENTS, *FILE_OPTIONS, "--fine_tune")
"""The sweep looks for these among a run's arguments, so they cannot be abbreviated."""
URDF_KEY_SUFFIX = ":urdf"
"""Follows a robot file's path in ``Command.files``, for the digest of its URDF and meshes."""


def _check_arguments(text: str) -> str:
    # shlex splits at ASCII whitespace only, and pasted text often has no-break spaces.
    text = re.sub(r"[^\S\t\n]", " ", text)
    for argument in shlex.split(text):
        name = argument.partition("=")[0]
        if name in RESERVED_ARGUMENTS:
            raise ValueError(f"the sweep sets {argument} itself")
        options = [option for option in INSPECTED_OPTIONS if option.startswith(name)]
        if name.startswith("--") and options and name not in options:
            raise ValueError(f"{name} may abbreviate {options[0]}. Write the option in full")
    return text


Arguments = Annotated[str, AfterValidator(_check_arguments)]
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, max_length=1000)]


def compute_digest(text: str) -> str:
    """Returns a short hash of ``text``."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class _UrdfEntry(UserSchema):
    model_config = ConfigDict(extra="ignore")
    file: str


class _RobotFile(UserSchema):
    """The part of a robot file that names other files."""

    model_config = ConfigDict(extra="ignore")
    urdf: _UrdfEntry | None = None


def compute_file_digests(arguments: list[str], working_directory: Path) -> dict[str, str]:
    """Returns a digest of each robot or terrain file among ``arguments``, and of the URDF that a robot file names."""
    digests = {}
    for option, name in pairwise(part for argument in arguments for part in argument.split("=", 1)):
        if option not in FILE_OPTIONS:
            continue
        path = working_directory / name
        digests[name] = compute_digest(path.read_text(encoding="utf-8", errors="replace"))
        if option == "--robot" and (urdf := parse_file(path, _RobotFile).urdf):
            # Imported here, because --help must load neither MuJoCo nor SciPy.
            from climblab.robots.urdf import list_mesh_files

            urdf_path = path.parent / urdf.file
            contents = [urdf_path.read_text(encoding="utf-8", errors="replace")]
            contents += [hashlib.sha256(mesh.read_bytes()).hexdigest() for mesh in list_mesh_files(urdf_path)]
            digests[name + URDF_KEY_SUFFIX] = compute_digest("".join(contents))
    return digests


class Command(BaseModel):
    """The arguments of ``train`` or ``evaluate``."""

    arguments: list[str]
    files: dict[str, str]
    """A digest of each robot or terrain file among the arguments, to detect edits."""

    @classmethod
    def from_text(cls, text: str) -> Command:
        """Splits ``text`` as a shell does."""
        arguments = shlex.split(text)
        return cls(arguments=arguments, files=compute_file_digests(arguments, Path()))


class Run(BaseModel):
    """One variant with one seed."""

    variant: str
    seed: int
    task: str
    train: Command
    evaluate: Command
    threads: int
    gpus: int

    @property
    def name(self) -> str:
        """A unique name that is safe as a file name."""
        slug = re.sub(r"[^a-z0-9]+", "_", self.variant.lower()).strip("_")[:60]
        if slug != self.variant:
            slug += "_" + compute_digest(self.variant)
        return f"{slug}-{self.seed}"


class Variant(UserSchema):
    """Further training arguments, and optionally other seeds."""

    train: Arguments = ""
    seeds: Seeds | None = None


class Plan(UserSchema):
    """A sweep file."""

    task: str
    seeds: Seeds
    train: Arguments = ""
    evaluate: Arguments = ""
    threads: Annotated[int, Field(ge=1)] = 1
    """Threads per run. The trained weights depend on this, and not on the machine's core count."""
    gpus: Annotated[int, Field(ge=0, le=1)] = 0
    """GPUs per run. With 0, a run trains on the CPU even if the machine has a GPU."""
    variants: Annotated[dict[str, Variant], Field(min_length=1, max_length=1000)]

    def list_runs(self) -> list[Run]:
        """Returns every variant's first seed before any second one, so that an unfinished sweep is balanced."""
        evaluate = Command.from_text(self.evaluate)
        create_run = partial(Run, task=self.task, evaluate=evaluate, threads=self.threads, gpus=self.gpus)
        indexed_runs = []
        for name, variant in self.variants.items():
            train = Command.from_text(f"{self.train} {variant.train}")
            for seed_index, seed in enumerate(dict.fromkeys(variant.seeds or self.seeds)):
                indexed_runs.append((seed_index, create_run(variant=name, seed=seed, train=train)))
        return [run for _, run in sorted(indexed_runs, key=lambda pair: pair[0])]
