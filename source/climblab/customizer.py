"""The interface through which a task supports ``--robot``, ``--terrain`` and ``--fine_tune``."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

from climblab_runtime.terrain.terrain_file import Terrain

from .envs.cfg import ClimbEnvCfg
from .rl.cfg import GraphCfg


class TaskCustomizer(ABC):
    """Changes a task's environment config in place. A robot ``description`` is JSON, which checkpoints store."""

    @abstractmethod
    def read_robot(self, path: Path) -> str:
        """Returns the description of the robot file at ``path``."""

    @abstractmethod
    def check_same_joints(self, cfg: ClimbEnvCfg, description: str) -> None:
        """Raises ``InputError`` if a policy trained with ``cfg`` cannot control the robot in ``description``."""

    @abstractmethod
    def apply_robot(self, cfg: ClimbEnvCfg, description: str) -> None:
        """Replaces the robot in ``cfg``, and scales the settings that depend on it."""

    def create_graph(self, description: str) -> GraphCfg | None:
        """Returns a graph policy's graph for the robot in ``description``, or None to keep the task's."""
        return None

    @abstractmethod
    def apply_terrain(self, cfg: ClimbEnvCfg, terrain: Terrain) -> None:
        """Replaces the training terrain in ``cfg``."""

    @abstractmethod
    def skip_schedule(self, cfg: ClimbEnvCfg) -> None:
        """Starts the training schedules in ``cfg`` at their final values, for fine-tuning."""
