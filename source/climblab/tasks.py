"""Resolves a task id, a checkpoint and overrides into configs, and launches the environment."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import torch
from isaaclab.app import launch_simulation
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.models import MLPModel

from climblab_runtime.errors import InputError
from climblab_runtime.interfaces import RobotFamily
from climblab_runtime.terrain.terrain_file import Terrain

from . import registry, settings
from .envs.cfg import ClimbEnvCfg
from .physics.cfg import allow_more_obstacles, get_backend_name
from .process import freeze_imported_objects
from .rl import validation
from .rl.cfg import RunnerCfg
from .rl.config_loading import load_configs, parse_overrides
from .rl.migrations import get_migration
from .rl.models.factory import load_actor
from .rl.restoration import restore_settings

MAX_NUM_ENVS = 65536
IGNORED_WARNINGS = ("Opacity data", "Newton shape color", "Heightfield-vs-heightfield", "In Newton, body com pose")
"""Prefixes of upstream warnings that appear at every startup and need no action."""
POSITIVE_SETTINGS = (
    "env.scene.num_envs",
    "env.decimation",
    "env.reset_interval",
    "env.sim.dt",
    "env.episode_length_s",
    "env.scene.terrain.levels",
    "env.observations.policy.history_length",
)


@dataclass
class Task:
    """A registered task with its resolved configs."""

    name: str
    presets: list[str]
    env_cfg: ClimbEnvCfg
    agent_cfg: RunnerCfg
    files: dict[str, str] = field(default_factory=dict)
    """The user's ``robot`` and ``terrain``, if any, as JSON."""
    recorded_settings: dict[str, Any] = field(default_factory=dict)
    """The configs' plain values, from before Isaac Lab's managers started changing them in place."""
    restored_settings: dict[str, Any] = field(default_factory=dict)
    """The same values as the checkpoint defines them, before files and overrides. Empty without a checkpoint."""
    omitted_terms: list[str] = field(default_factory=list)
    """Paths of the recipe's terms and courses that the checkpoint's run did not have."""

    @classmethod
    def resolve(
        cls,
        name: str,
        overrides: Sequence[str] = (),
        run_info: dict[str, Any] | None = None,
        prepare: Callable[[Task], None] | None = None,
        files: dict[str, str] | None = None,
    ) -> Task:
        """Applies, in order: the defaults, a checkpoint's ``run_info``, ``files``, ``prepare`` and ``overrides``."""
        backends, presets, assignments = parse_overrides(overrides)
        if run_info:
            if new_presets := [preset for preset in presets if preset not in run_info["presets"]]:
                raise InputError(
                    f"presets={new_presets[0]} cannot be added to a checkpoint, whose own settings would undo it."
                )
            presets = list(run_info["presets"])
        if not backends and "env.sim.device=cpu" in assignments:
            backends = ["mujoco_cpu"]
        task = cls(name, presets, *load_configs(name, [*backends, *presets]))
        if run_info:
            task._restore(run_info, [assignment.partition("=")[0] for assignment in assignments])
        changed_files = {role: text for role, text in (files or {}).items() if task.files.get(role) != text}
        if run_info and "robot" in changed_files:
            task.spec.customizer.check_same_joints(task.env_cfg, changed_files["robot"])
        task._apply_files(changed_files)
        if prepare:
            prepare(task)
        for assignment in assignments:
            path = assignment.partition("=")[0]
            if (new_path := get_migration(name).rename_path(path)) != path:
                raise InputError(f"The setting '{path}' has been renamed to '{new_path}'.")
            settings.apply_override(task._cfgs, assignment)
        task.recorded_settings = settings.record_settings(task._cfgs)
        task._check_settings()
        return task

    @property
    def spec(self) -> registry.TaskSpec:
        """What the task's package registered for the commands."""
        return registry.get_task_spec(self.name)

    @property
    def family(self) -> RobotFamily:
        """The spec's family, with the trials that suit the configured robot."""
        return self.spec.get_family(self.env_cfg)

    @property
    def physics(self) -> str:
        """The name of the physics backend."""
        return get_backend_name(self.env_cfg.sim.physics)

    @property
    def _cfgs(self) -> dict[str, object]:
        return {"env": self.env_cfg, "agent": self.agent_cfg}

    @contextlib.contextmanager
    def launch(self) -> Iterator[RslRlVecEnvWrapper]:
        """Yields the running environment, and suppresses Isaac Lab's startup tables."""
        self.env_cfg.seed = self.agent_cfg.seed
        freeze_imported_objects()
        failure = None
        with launch_simulation(self.env_cfg, {"device": self.env_cfg.sim.device}):
            # Isaac Lab's launcher would print a traceback for an exception that propagates through it.
            try:
                with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
                    for message in IGNORED_WARNINGS:
                        warnings.filterwarnings("ignore", message)
                    env = gym.make(self.name, cfg=self.env_cfg)
                with contextlib.closing(env):
                    yield RslRlVecEnvWrapper(env, self.agent_cfg.clip_actions)
            except (InputError, OSError) as error:
                failure = error
        if failure:
            raise failure

    def load_policy(self, env: RslRlVecEnvWrapper, state: dict[str, Any]) -> MLPModel:
        """Returns the actor of the checkpoint ``state``, which is a deterministic ``Policy``."""
        return load_actor(env, self.agent_cfg.to_dict(), state).to(env.device)

    def _restore(self, run_info: dict[str, Any], overridden_paths: list[str]) -> None:
        self._apply_files(run_info["files"])
        restoration = restore_settings(self._cfgs, run_info["settings"], get_migration(self.name))
        restoration.check_complete(overridden_paths)
        self.omitted_terms = restoration.omitted_terms
        self.restored_settings = settings.record_settings(self._cfgs)

    def _apply_files(self, files: dict[str, str]) -> None:
        self.files |= files
        if "robot" in files:
            self.spec.customizer.apply_robot(self.env_cfg, files["robot"])
            # A restored graph stays: the checkpoint's robot has the same joints.
            if not self.restored_settings and (graph := self.spec.customizer.create_graph(files["robot"])):
                self.agent_cfg.graph = graph
        if "terrain" in files:
            self.spec.customizer.apply_terrain(self.env_cfg, Terrain.from_json(files["terrain"]))
            allow_more_obstacles(self.env_cfg.sim.physics)

    def _check_settings(self) -> None:
        settings.check_positive(self.recorded_settings, POSITIVE_SETTINGS)
        agent_cfg = self.agent_cfg.to_dict()
        validation.check_agent_settings(agent_cfg)
        validation.check_default_values(agent_cfg, validation.RUNNER_ONLY_SETTINGS)
        if self.env_cfg.scene.num_envs > MAX_NUM_ENVS:
            raise InputError(f"At most {MAX_NUM_ENVS} environments can run at once, not {self.env_cfg.scene.num_envs}.")
        devices = ["cpu", *(name for index in range(torch.cuda.device_count()) for name in ("cuda", f"cuda:{index}"))]
        for device in (self.env_cfg.sim.device, self.agent_cfg.device):
            if device not in devices:
                raise InputError(f"The device '{device}' is not available on this machine.")
