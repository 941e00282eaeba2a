"""Navigation's reset event and terminations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import ManagerTermBase, TerminationTermCfg

from climblab_runtime.navigation.policy_io import StopReason, decode_outputs

if TYPE_CHECKING:
    from .env import NavigationEnv


def sample_building(env: NavigationEnv, env_ids: torch.Tensor | slice) -> None:
    """Moves each robot to a random tile of its course."""
    terrain = env.scene.terrain
    terrain.assign_tiles(env_ids, torch.randint_like(terrain.terrain_levels[env_ids], terrain.cfg.levels))


class Stopped(ManagerTermBase):
    """Whether the teacher has commanded a stop for ``duration_s`` in all: at the goal, or before a hazard."""

    def __init__(self, cfg: TerminationTermCfg, env: NavigationEnv) -> None:
        super().__init__(cfg, env)
        self._durations = torch.zeros(self.num_envs, device=self.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        self._durations[slice(None) if env_ids is None else env_ids] = 0.0

    def __call__(self, env: NavigationEnv, duration_s: float, hazard_duration_s: float) -> torch.Tensor:
        decision = decode_outputs(env.command_term.teacher_outputs, env.is_active)
        self._durations += env.step_dt * self._durations.new_tensor(decision.stop_reason != StopReason.NONE)
        return self._durations > self._durations.new_tensor(
            np.where(decision.is_refusal, hazard_duration_s, duration_s)
        )


def off_route(env: NavigationEnv, max_distance: float) -> torch.Tensor:
    """Whether the robot is more than ``max_distance`` [m] beside its true route, or beyond the end of its segment."""
    route = env.command_term
    is_off_route = np.zeros(env.num_envs, bool)
    if len(ids := env.find_deciding_robots()):
        location = route.teacher.tracker.locate_robots(ids, route.read_true_poses()[ids])
        is_off_route[ids] = np.maximum(np.abs(location.lateral_offset), -location.remaining_length) > max_distance
    return torch.from_numpy(is_off_route).to(env.device)
