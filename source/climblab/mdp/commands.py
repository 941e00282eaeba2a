"""The base class of velocity commands."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CommandTerm

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

    from .commands_cfg import VelocityCommandCfg


class VelocityCommand(CommandTerm):
    """A forward speed, a lateral speed of zero and a yaw rate, with the distances that the terrain curriculum reads."""

    cfg: VelocityCommandCfg

    def __init__(self, cfg: VelocityCommandCfg, env: ClimbEnv) -> None:
        super().__init__(cfg, env)
        self._command = torch.zeros(self.num_envs, 3, device=self.device)
        self.commanded_distance = torch.zeros(self.num_envs, device=self.device)
        """The integral of the absolute target speed over the episode [m]."""
        self.traveled_distance = torch.zeros(self.num_envs, device=self.device)
        """The integral of the velocity in the target direction over the episode [m]."""

    @property
    def command(self) -> torch.Tensor:
        """The forward speed [m/s], lateral speed [m/s] and yaw rate [rad/s], shape (num_envs, 3)."""
        return self._command

    @abstractmethod
    def compute_forward_velocity(self) -> torch.Tensor:
        """Returns the component of the base's velocity that counts as progress [m/s]."""

    def set_command(
        self, env_ids: torch.Tensor | slice, speed: torch.Tensor | float, yaw_rate: torch.Tensor | float
    ) -> None:
        """Replaces the commands of ``env_ids`` until they are resampled."""
        self._command[env_ids, 0] = speed
        self._command[env_ids, 2] = yaw_rate

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> dict[str, torch.Tensor]:
        """Clears the distances of ``env_ids``, and resamples their commands."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.commanded_distance[env_ids] = 0.0
        self.traveled_distance[env_ids] = 0.0
        return super().reset(env_ids)

    def _accumulate_distances(self, target_speed: torch.Tensor) -> torch.Tensor:
        """Integrates both distances over one step, and returns the velocity in the direction of ``target_speed``."""
        velocity = (self.compute_forward_velocity() * target_speed.sign()).nan_to_num_(0.0, 0.0, 0.0)
        self.commanded_distance.add_(target_speed.abs(), alpha=self._env.step_dt)
        self.traveled_distance.add_(velocity, alpha=self._env.step_dt)
        return velocity

    def _compute_unobstructed_command(
        self,
        speed_sample: torch.Tensor,
        yaw_rate_sample: torch.Tensor,
        standing_sample: torch.Tensor,
        straight_sample: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Maps four uniform samples in [0, 1] to the forward speed and yaw rate for a tile without obstacles."""
        is_moving = standing_sample >= self.cfg.rel_standing_envs
        is_turning = is_moving & (straight_sample >= self.cfg.rel_straight_envs)
        speed = scale_sample(speed_sample, self.cfg.speed) * is_moving
        yaw_rate = scale_sample(yaw_rate_sample, self.cfg.yaw_rate) * is_turning
        return speed, yaw_rate

    def _update_command(self) -> None:
        """Keeps each command constant until it is resampled."""


def scale_sample(sample: torch.Tensor, value_range: tuple[float, float]) -> torch.Tensor:
    """Maps ``sample`` from [0, 1] to ``value_range``."""
    low, high = value_range
    return low + sample * (high - low)
