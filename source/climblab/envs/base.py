"""A manager-based environment with training schedules, resumable state, and recovery from non-finite states."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from isaaclab.envs import ManagerBasedEnv, ManagerBasedRLEnv
from isaaclab.envs.common import VecEnvStepReturn
from isaaclab.managers import CurriculumManager

from climblab.compat.physics import allow_pinned_memory_without_cuda
from climblab.physics.cfg import get_backend_name
from climblab.robots.description import Robot
from climblab.settings import get_children, record_settings
from climblab.symmetry.layout import Layout
from climblab_runtime.errors import InputError

from .cfg import ClimbEnvCfg
from .command_manager import VELOCITY_COMMAND_NAME, VelocityCommandManager
from .layouts import build_action_layout, build_group_layout
from .reward_manager import ClippedRewardManager
from .termination_manager import BatchedTerminationManager

if TYPE_CHECKING:
    from climblab.mdp.commands import VelocityCommand


class DebugLines(NamedTuple):
    """Line segments that the viewer draws."""

    segments: np.ndarray
    """In the tile's frame, shape (segment_count, 2, 3) [m]."""
    color: tuple[int, int, int]


class ClimbEnv(ManagerBasedRLEnv):
    """The base class of every task's environment.

    A curriculum term may define ``state_dict``, ``load_state_dict``, ``end_iteration``, ``skip_to_end`` and
    ``get_metrics``. The environment's methods of the same names call them.
    """

    progress_formats: ClassVar[Mapping[str, str]] = {}
    """Format strings, by metric name, for the task's part of the progress line."""
    estimate_labels: ClassVar[Mapping[str, str]] = {}
    """The viewer's labels for the outputs of a policy's estimator, by observation term name."""
    reward_manager: ClippedRewardManager

    def __new__(cls, cfg: ClimbEnvCfg, *args: Any, **kwargs: Any) -> Self:
        # A subclass may allocate tensors on ``cfg.sim.device`` before it calls ``super().__init__``.
        _select_device(cfg)
        return super().__new__(cls)

    def __init__(self, cfg: ClimbEnvCfg, render_mode: str | None = None, **kwargs: Any) -> None:
        allow_pinned_memory_without_cuda()
        self.recorded_settings = record_settings({"env": cfg})
        """The plain values of ``cfg``, from before Isaac Lab changes it in place."""
        self.planned_steps: int | None = None
        """The number of policy steps over which schedules run. If None, they have their final values."""
        self.post_reset_callbacks: list[Callable[[torch.Tensor | slice], None]] = []
        """Functions that are called with the environment indices after each reset."""
        self._non_finite_counts: dict[str, torch.Tensor | int] = {"state": 0}
        self.is_non_finite = torch.zeros(cfg.scene.num_envs, dtype=torch.bool, device=cfg.sim.device)
        """Whether each environment's last observation was not finite."""
        self.friction = torch.ones(cfg.scene.num_envs, device=cfg.sim.device)
        """The friction coefficient between each robot and the ground, after randomization."""
        super().__init__(cfg, render_mode, **kwargs)

    def load_managers(self) -> None:
        """Creates the managers in Isaac Lab's order. Curriculum terms keep references into the reward manager."""
        self.scene.terrain.apply_height_field_friction()
        self.command_manager = VelocityCommandManager(self.cfg.commands, self)
        ManagerBasedEnv.load_managers(self)
        self.termination_manager = BatchedTerminationManager(self.cfg.terminations, self)
        self.reward_manager = ClippedRewardManager(self.cfg.rewards, self)
        self.curriculum_manager = CurriculumManager(self.cfg.curriculum, self)
        self._configure_gym_env_spaces()
        if "startup" in self.event_manager.available_modes:
            self.event_manager.apply(mode="startup")

    @property
    def progress(self) -> float:
        """The completed fraction of ``planned_steps``."""
        return 1.0 if self.planned_steps is None else self.common_step_counter / self.planned_steps

    @property
    def feedforward_scale(self) -> float:
        """The scale of any feedforward that is added to the actions in training only."""
        return 0.0

    @property
    def robot_description(self) -> Robot:
        """The description of the simulated robot, which ``@mirrored`` terms and export need."""
        raise InputError(f"@mirrored terms, videos and export need {type(self).__name__} to define robot_description.")

    @property
    def command(self) -> torch.Tensor:
        """The commanded forward velocity, lateral velocity and yaw rate, shape (num_envs, 3)."""
        return self.command_manager.get_command(VELOCITY_COMMAND_NAME)

    @property
    def command_term(self) -> VelocityCommand:
        """The term that samples ``command``."""
        return self.command_manager.get_term(VELOCITY_COMMAND_NAME)

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        """The layout of each observation group, and of the ``"actions"``."""
        groups = {group: build_group_layout(self, group) for group in self.observation_manager.active_terms}
        return groups | {"actions": build_action_layout(self)}

    def get_debug_signals(self) -> dict[str, torch.Tensor]:
        """Returns the values that the viewer lists, by "Quantity, unit (columns)", with one row per environment."""
        return {"Command (speed, m/s; yaw rate, rad/s)": self.command[:, ::2]}

    def get_debug_charts(self) -> dict[str, dict[str, torch.Tensor]]:
        """Returns the current value of each line of the viewer's charts, by title and then by label."""
        return {"Command": {"speed, m/s": self.command[:, 0], "yaw rate, rad/s": self.command[:, 2]}}

    def get_debug_lines(self) -> dict[str, DebugLines]:
        """Returns the lines that the viewer draws for environment 0, by name."""
        return {}

    def step(self, action: torch.Tensor) -> VecEnvStepReturn:
        """Steps the environments, and replaces each non-finite row of an observation group with zeros."""
        result = super().step(action)
        self.is_non_finite.zero_()
        for group, values in self.obs_buf.items():
            is_non_finite = ~values.sum(dim=1).isfinite()
            self.count_non_finite(f"observations/{group}", is_non_finite)
            self.is_non_finite |= is_non_finite
            values.masked_fill_(is_non_finite[:, None], 0.0)
        return result

    def count_non_finite(self, source: str, is_non_finite: torch.Tensor) -> None:
        """Adds to the count of ``source``. It stays on the device, because a host read would synchronize a GPU."""
        self._non_finite_counts[source] = self._non_finite_counts.get(source, 0) + is_non_finite.sum()

    def start_schedules(self, planned_steps: int | None) -> None:
        """Sets ``planned_steps`` and resets every environment, because curriculum terms run at resets."""
        self.planned_steps = planned_steps
        self.reset()

    def end_iteration(self) -> None:
        """Notifies the curriculum terms that a training iteration has ended. It precedes ``get_metrics``."""
        for end_iteration in self._get_curriculum_methods("end_iteration").values():
            end_iteration()

    def skip_to_end(self) -> None:
        """Moves every curriculum to its final difficulty, and resets every environment."""
        for skip_to_end in self._get_curriculum_methods("skip_to_end").values():
            skip_to_end()
        self.reset()

    def state_dict(self) -> dict[str, Any]:
        """Returns the state that a resumed run needs."""
        return {
            "steps": self.common_step_counter,
            "planned": self.planned_steps,
            "non_finite": {source: int(count) for source, count in self._non_finite_counts.items()},
            "terms": {name: get_state() for name, get_state in self._get_curriculum_methods("state_dict").items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restores the schedules and curricula, and resets every environment."""
        self.common_step_counter = state["steps"]
        self._non_finite_counts = {"state": 0} | state["non_finite"]
        for name, load_state in self._get_curriculum_methods("load_state_dict").items():
            load_state(state["terms"][name])
        self.episode_length_buf.zero_()
        self.start_schedules(state["planned"])

    def get_metrics(self) -> dict[str, float]:
        """Returns the training metrics, by TensorBoard tag."""
        counts = self._non_finite_counts | self.reward_manager.get_non_finite_counts()
        metrics = {"NonFinite/robots": float(counts.pop("state"))}
        metrics |= {f"NonFinite/{source}": float(count) for source, count in counts.items() if count}
        for get_metrics in self._get_curriculum_methods("get_metrics").values():
            metrics |= get_metrics()
        return metrics

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        super()._reset_idx(env_ids)
        for callback in self.post_reset_callbacks:
            callback(env_ids)

    def _get_curriculum_methods(self, method_name: str) -> dict[str, Callable]:
        """Returns, by term name, the method ``method_name`` of each curriculum term that has it."""
        term_cfgs = get_children(self.curriculum_manager.cfg)
        terms = {name: term_cfgs[name].func for name in self.curriculum_manager.active_terms}
        return {name: getattr(term, method_name) for name, term in terms.items() if hasattr(term, method_name)}


def _select_device(cfg: ClimbEnvCfg) -> None:
    """Isaac Lab's own commands overwrite ``cfg.sim.device`` with their default, ``cuda:0``, on every machine."""
    if get_backend_name(cfg.sim.physics) == "mujoco_cpu":
        cfg.sim.device = "cpu"
    elif cfg.sim.device != "cpu" and not torch.cuda.is_available():
        raise InputError(f"The device '{cfg.sim.device}' is not available on this machine. Give --device cpu.")
