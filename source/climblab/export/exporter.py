"""The interface through which a task writes its part of a bundle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg
from isaaclab.sensors import RayCasterCfg
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.envs.cfg import ClimbEnvCfg
from climblab.settings import get_children
from climblab.tasks import Task
from climblab_runtime.replay import RecordedEpisode

from .episodes import RECORDED_ENV_COUNT


class PolicyExporter(ABC):
    """Converts a checkpoint's policy to the networks of a robot's controller."""

    episodes: list[RecordedEpisode]
    """Episodes of the policy in the training environment, which the bundle must reproduce."""

    @abstractmethod
    def __init__(self, env: RslRlVecEnvWrapper, task: Task, state: dict[str, Any]) -> None:
        """Loads the policy from the checkpoint ``state``, and records ``episodes`` while ``env`` is open."""

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg) -> None:
        """Prepares ``cfg`` for recording. A subclass also removes the events that alter its sensors or motors."""
        cfg.scene.num_envs = RECORDED_ENV_COUNT
        cfg.reset_interval = 1
        cfg.rewards = {}
        cfg.curriculum = {}
        for group in _find_cfgs(cfg.observations, ObservationGroupCfg):
            group.enable_corruption = False
            for term in _find_cfgs(group, ObservationTermCfg):
                term.delay_min_lag = term.delay_max_lag = 0
        for sensor in _find_cfgs(cfg.scene, RayCasterCfg):
            sensor.drift_range = (0.0, 0.0)
            sensor.ray_cast_drift_range = {}

    @abstractmethod
    def write_files(self, directory: Path) -> dict[str, Any]:
        """Writes and verifies the controller's files.

        Returns the manifest's ``controller``, ``interface``, ``network``, ``trained_ranges`` and ``replay``.
        """


def _find_cfgs[CfgT](parent: object, cfg_type: type[CfgT]) -> list[CfgT]:
    return [child for child in get_children(parent).values() if isinstance(child, cfg_type)]


def get_optional_setting(settings: Mapping[str, Any], parent_path: str, name: str) -> Any:
    """Returns the setting ``name`` of a term or course, or None if the run had nothing at ``parent_path``."""
    has_parent = any(path.startswith(f"{parent_path}.") for path in settings)
    return settings[f"{parent_path}.{name}"] if has_parent else None
