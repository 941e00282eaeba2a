"""Connects a learner to rsl_rl's ``OnPolicyRunner``, which Isaac Lab's own ``train`` and ``play`` commands use."""

from __future__ import annotations

import shlex
import sys
import time
from typing import Any

from rsl_rl.env import VecEnv
from tensordict import TensorDict

from climblab.physics.cfg import get_backend_name
from climblab.settings import record_settings
from climblab_runtime.errors import InputError

from . import checkpoint, distributed, runs
from .algorithms.factory import create_learner, get_planned_steps
from .algorithms.learner import translate_load_errors
from .cfg import AgentDict
from .config_loading import parse_overrides
from .validation import check_agent_settings


class RunnerAdapter:
    """The runner's algorithm. It does the work of ``Trainer`` that the runner lacks, and delegates to the learner."""

    def __init__(self, env: VecEnv, cfg: AgentDict, device: str) -> None:
        # The runner adds this key.
        self._cfg = {name: value for name, value in cfg.items() if name != "multi_gpu"}
        if cfg["library"] != "rsl_rl":
            raise InputError(f"agent.library={cfg['library']} works with climblab's train.py only.")
        check_agent_settings(self._cfg)
        self._env = env.unwrapped
        self._learner = create_learner(env, self._cfg, device)
        self._env.start_schedules(get_planned_steps(cfg))
        self._start_time = time.perf_counter()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._learner, name)

    @staticmethod
    def construct_algorithm(obs: TensorDict, env: VecEnv, cfg: AgentDict, device: str) -> RunnerAdapter:
        """Returns the adapter. The runner calls this on the class that ``agent.algorithm.class_name`` names."""
        return RunnerAdapter(env, cfg, device)

    def update(self) -> dict[str, float]:
        """Updates the models, and adds the environment's metrics to the episode log that the runner writes next."""
        losses = self._learner.update_models(self._env.progress)
        self._env.end_iteration()
        self._env.extras["log"].update(self._env.get_metrics())
        return losses

    def save(self) -> dict[str, Any]:
        """Returns a checkpoint that ``checkpoint.load`` accepts after the runner has set ``iter`` and ``infos``."""
        env = self._env
        # Isaac Lab leaves the command's KEY=VALUE arguments in sys.argv, and records the presets nowhere else.
        overrides = sys.argv[1:]
        run_info = checkpoint.RunInfo(
            task=env.spec.id,
            presets=parse_overrides(overrides).presets,
            settings=env.recorded_settings | record_settings({"agent": self._cfg}),
            files={},
            commands=[shlex.join(["isaaclab", "train", "--task", env.spec.id, *overrides])],
            commit=runs.get_commit(),
            env_steps=env.common_step_counter * env.num_envs * distributed.get_world_size(),
            seconds=time.perf_counter() - self._start_time,
            cpu_seconds=None,
            physics=get_backend_name(env.cfg.sim.physics),
            feedforward_scale=env.feedforward_scale,
        )
        iteration_count = env.common_step_counter // self._cfg["num_steps_per_env"]
        state = self._learner.state_dict() | checkpoint.collect_rank_state(env, self._cfg["device"])
        return state | {
            "climblab_format": checkpoint.FORMAT_VERSION,
            "other_ranks": [],
            checkpoint.RUNNER_OVERRIDES_KEY: {"iter": iteration_count, "infos": run_info.model_dump()},
        }

    def load(self, loaded_dict: dict[str, Any], load_cfg: dict[str, bool] | None, strict: bool) -> bool:
        """Loads the models, and the other parts unless ``load_cfg`` omits them. Returns whether the run resumes."""
        state = checkpoint.upgrade_format({"climblab_format": 1} | loaded_dict)
        self._learner.load_models(state)
        if self._learner.can_resume(state) and (load_cfg is None or load_cfg.get("optimizer")):
            self._learner.load_optimizers(state)
        is_resuming = load_cfg is None or bool(load_cfg.get("iteration"))
        if is_resuming:
            with translate_load_errors("env"):
                self._env.load_state_dict(state["env_state_dict"])
        return is_resuming
