"""Loads a task's registered configs with the selected presets."""

from __future__ import annotations

import contextlib
import importlib.metadata
import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from isaaclab_rl.rsl_rl import handle_deprecated_rsl_rl_cfg
from isaaclab_tasks.utils import resolve_task_config

from climblab import registry
from climblab.envs.cfg import ClimbEnvCfg
from climblab.physics.cfg import BACKENDS, get_backend_name
from climblab_runtime.errors import InputError

from .cfg import PpoCfg, RunnerCfg
from .migrations import get_migration
from .restoration import restore_settings

SELECTOR_PREFIXES = ("physics=", "presets=")


class Overrides(NamedTuple):
    """A command's ``KEY=VALUE`` arguments, by kind."""

    backends: list[str]
    presets: list[str]
    assignments: list[str]


def parse_overrides(arguments: Sequence[str]) -> Overrides:
    """Separates ``arguments`` by kind. As in Isaac Lab, both ``physics=`` and ``presets=`` can select a backend."""
    selectors = [argument for argument in arguments if argument.startswith(SELECTOR_PREFIXES)]
    names = dict.fromkeys(name for selector in selectors for name in selector.partition("=")[2].split(","))
    return Overrides(
        backends=[name for name in names if name in BACKENDS],
        presets=[name for name in names if name not in BACKENDS],
        assignments=[argument for argument in arguments if argument not in selectors],
    )


def load_configs(task: str, preset_names: list[str]) -> tuple[ClimbEnvCfg, RunnerCfg]:
    """Returns the environment and agent configs of the task id ``task``. ``preset_names`` may include a backend."""
    registry.get_task_spec(task)
    selectors = [f"presets={name}" for name in preset_names]
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            env_cfg, agent_cfg = resolve_task_config(task, "rsl_rl_cfg_entry_point", overrides=selectors)
            agent_cfg = handle_deprecated_rsl_rl_cfg(agent_cfg, importlib.metadata.version("rsl-rl-lib"))
    except ValueError as error:
        raise InputError(str(error).splitlines()[0]) from None
    if not (isinstance(agent_cfg, RunnerCfg) and isinstance(agent_cfg.algorithm, PpoCfg)):
        raise InputError(f"The agent config of {task} must be a climblab.rl.cfg.RunnerCfg whose algorithm is a PpoCfg.")
    if get_backend_name(env_cfg.sim.physics) == "mujoco_cpu":
        env_cfg.sim.device = "cpu"
    return env_cfg, agent_cfg


def restore_agent_cfg(run_info: dict[str, Any]) -> RunnerCfg:
    """Returns the agent config that a checkpoint's ``run_info`` describes."""
    _, agent_cfg = load_configs(run_info["task"], run_info["presets"])
    settings = {path: value for path, value in run_info["settings"].items() if path.startswith("agent.")}
    restore_settings({"agent": agent_cfg}, settings, get_migration(run_info["task"])).check_complete()
    return agent_cfg
