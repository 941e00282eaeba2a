"""Velocity commands for training on a terrain file whose route turns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch

from climblab_runtime.evaluation.steering import compute_approach_angle, wrap_angle
from climblab_runtime.robots.wheeled_biped.operator import compute_route_speed

from .commands import ClimbCommand

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv

    from .commands_cfg import ClimbCommandCfg


class RouteCommand(ClimbCommand):
    """Follows the center line of the terrain's first course, with the steering of evaluation's operator."""

    def __init__(self, cfg: ClimbCommandCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self._sampled_speed = torch.zeros(self.num_envs, device=self.device)

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        super()._resample_command(env_ids)
        self._sampled_speed[env_ids] = self.operator_command[env_ids, 0]

    def _update_command(self) -> None:
        env = self._env
        terrain = env.scene.terrain
        env_ids = ((terrain.course_ids == 0) & (self._sampled_speed != 0)).nonzero()[:, 0]
        positions = env.robot.data.root_link_pos_w.torch[env_ids] - terrain.env_origins[env_ids]
        points = positions[:, :2].cpu().numpy()
        speed = self._sampled_speed[env_ids].cpu().numpy()

        center_line = terrain.tiles[0][0].center_line
        target = center_line.select_target(points, center_line.locate(points).progress, np.sign(speed))
        heading_target = target.heading - compute_approach_angle(target.lateral_offset, speed)
        heading_error = wrap_angle(target.heading - env.now.heading[env_ids].cpu().numpy())
        self.heading_target[env_ids] = positions.new_tensor(heading_target)
        self.set_command(env_ids, positions.new_tensor(compute_route_speed(speed, heading_error, target)), None)
        super()._update_command()
