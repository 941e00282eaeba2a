"""A velocity command with stall detection."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from climblab.mdp.commands import VelocityCommand, scale_sample
from climblab.mdp.markers import BLOCKED, DebugMarkersMixin
from climblab_runtime.robots.transformwheel.trials import MAX_SPEED_M_S

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

    from .commands_cfg import StepCommandCfg

MARKER_OFFSET_M = (0.0, 0.0, 0.06)
MARKER_RADIUS_M = 0.012


class StepCommand(DebugMarkersMixin, VelocityCommand):
    """Commands straight forward motion on tiles with a step, and also reversing, turning and standing elsewhere."""

    cfg: StepCommandCfg

    def __init__(self, cfg: StepCommandCfg, env: ClimbEnv) -> None:
        super().__init__(cfg, env)
        self.speed_ratio = torch.ones(self.num_envs, device=self.device)
        """The low-pass filtered ratio of actual to commanded speed."""
        self.remaining_recovery_distance = torch.zeros(self.num_envs, device=self.device)
        """The distance that each robot must still travel to end its stall [m]."""

    @property
    def is_stalled(self) -> torch.Tensor:
        """Whether each robot is in a stall."""
        return self.remaining_recovery_distance > 0

    def compute_forward_velocity(self) -> torch.Tensor:
        """Returns the velocity toward the step, or the body-frame forward velocity on tiles without one [m/s]."""
        data = self._env.scene["robot"].data
        has_step = self._env.scene.terrain.obstacle_start.isfinite()
        return torch.where(has_step, data.root_com_lin_vel_w.torch[:, 0], data.root_com_lin_vel_b.torch[:, 0])

    def get_marker_spheres(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Returns a sphere above each stalled robot."""
        positions = self._env.scene["robot"].data.root_link_pos_w.torch
        colors = torch.full_like(self.is_stalled, BLOCKED, dtype=torch.long)
        return positions + positions.new_tensor(MARKER_OFFSET_M), MARKER_RADIUS_M * self.is_stalled, colors

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> dict[str, torch.Tensor]:
        """Clears the stall state of ``env_ids``, and resamples their commands."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.speed_ratio[env_ids] = 1.0
        self.remaining_recovery_distance[env_ids] = 0.0
        return super().reset(env_ids)

    def _update_metrics(self) -> None:
        cfg = self.cfg
        dt = self._env.step_dt
        velocity = self._accumulate_distances(self._command[:, 0])
        commanded_speed = self._command[:, 0].abs()
        can_stall = commanded_speed > cfg.stall_speed_ratio * MAX_SPEED_M_S
        self.speed_ratio.lerp_(torch.where(can_stall, velocity / commanded_speed, 1.0), dt / cfg.stall_time_constant_s)
        remaining_distance = self.remaining_recovery_distance
        remaining_distance.sub_(velocity * self.is_stalled, alpha=dt).clamp_(0.0, cfg.recovery_distance)
        remaining_distance.masked_fill_(self.speed_ratio < cfg.stall_speed_ratio, cfg.recovery_distance)
        remaining_distance.mul_(can_stall)

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        has_step = self._env.scene.terrain.obstacle_start[env_ids].isfinite()
        samples = torch.rand(4, len(has_step), device=self.device)
        speed, yaw_rate = self._compute_unobstructed_command(*samples)
        approach_speed = scale_sample(samples[0], self.cfg.approach_speed)
        self.set_command(env_ids, torch.where(has_step, approach_speed, speed), yaw_rate * ~has_step)
