"""What extensions register about their tasks. Importing this module loads neither torch nor Isaac Lab."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import gymnasium as gym

from climblab_runtime.errors import InputError
from climblab_runtime.interfaces import RobotFamily

if TYPE_CHECKING:
    from .customizer import TaskCustomizer
    from .envs.cfg import ClimbEnvCfg
    from .evaluation.task_evaluator import TaskEvaluator
    from .export.exporter import PolicyExporter
    from .rl.migrations import Migration
    from .robots.description import Robot

TASK_SPEC_KEY = "task_spec_entry_point"
"""The key in a Gymnasium registration's ``kwargs`` whose value is ``module:class`` of a :class:`TaskSpec`."""


@dataclass(frozen=True)
class PublishedResults:
    """A paper's success rates on the default course, which plots show beside measured ones."""

    label: str
    success_pct: Mapping[str, Mapping[int, float]]
    """By sweep variant, and then by rise [cm]. The first variant is the full method."""

    @property
    def full_method_success_pct(self) -> Mapping[int, float]:
        """The first variant's success, by rise [cm]."""
        return next(iter(self.success_pct.values()))


class TaskSpec:
    """What the commands need from a task, in addition to Isaac Lab's configs.

    Commands load a spec before Kit starts, so each property imports its value when it is read. Training needs
    none of them.
    """

    is_default: bool = False
    """Whether commands use this task when they are given no ``--task``."""
    usd_path: Path | None = None
    """The robot's USD file, which ``make_assets`` generates from ``robot``."""
    pretrained_policy_path: Path | None = None
    """The bundle that commands use without ``--checkpoint``."""
    migration: Migration | None = None
    """How the task's own settings have changed since checkpoints were stored."""
    published_results: PublishedResults | None = None

    @property
    def family(self) -> RobotFamily:
        """The runtime's implementation of the robot, for ``evaluate``, ``export`` and ``sim2sim``."""
        raise self._make_undefined_error("family")

    def get_family(self, env_cfg: ClimbEnvCfg) -> RobotFamily:
        """Returns ``family`` with the trials that suit the robot in ``env_cfg``."""
        return self.family

    @property
    def robot(self) -> Robot:
        """The description of the default robot."""
        raise self._make_undefined_error("robot")

    @property
    def evaluator(self) -> type[TaskEvaluator]:
        """The class that runs trials in Isaac Lab, for ``evaluate`` and ``play``."""
        raise self._make_undefined_error("evaluator")

    @property
    def exporter(self) -> type[PolicyExporter]:
        """The class that writes a bundle's networks, for ``export``."""
        raise self._make_undefined_error("exporter")

    @property
    def customizer(self) -> TaskCustomizer:
        """The object that applies ``--robot``, ``--terrain`` and ``--fine_tune``."""
        raise InputError("This task has no customizer, so it takes no --robot, --terrain or --fine_tune.")

    def _make_undefined_error(self, name: str) -> InputError:
        return InputError(f"This command needs '{name}', which the task's {type(self).__name__} does not define.")


@cache
def _load_task_packages() -> None:
    for entry_point in importlib.metadata.entry_points(group="isaaclab.tasks"):
        entry_point.load()


def list_tasks() -> list[str]:
    """Returns the ids of the tasks that installed packages or the running program register with a :class:`TaskSpec`."""
    _load_task_packages()
    return sorted(name for name, spec in gym.registry.items() if TASK_SPEC_KEY in spec.kwargs)


@cache
def get_task_spec(task: str) -> TaskSpec:
    """Returns the spec of the task id ``task``, or raises ``InputError`` if there is none."""
    if task not in list_tasks():
        raise InputError(f"There is no task '{task}'. The tasks are: {', '.join(list_tasks())}.")
    return resolve_name(gym.registry[task].kwargs[TASK_SPEC_KEY])()


def get_default_task() -> str:
    """Returns the id of the first task whose spec has ``is_default``, or else of the first task."""
    return max(list_tasks(), key=lambda task: get_task_spec(task).is_default)
