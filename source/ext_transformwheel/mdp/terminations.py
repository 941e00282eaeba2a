"""Success and failure, with the same criteria as in evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from climblab_runtime.robots.transformwheel.scoring import has_crossed_step

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from ext_transformwheel.env import StepEnv


def step_crossed(env: StepEnv, asset_cfg: SceneEntityCfg) -> torch.Tensor:
    """Whether the robot is upright, with every wheel body in ``asset_cfg`` past the step."""
    wheel_x = env.scene[asset_cfg.name].data.body_link_pos_w.torch[:, asset_cfg.body_ids, 0]
    rearmost_x = wheel_x.amin(dim=1) - env.scene.env_origins[:, 0]
    return has_crossed_step(rearmost_x, env.tilt_cosine, env.scene.terrain.obstacle_end)


def bad_orientation(env: StepEnv) -> torch.Tensor:
    """Whether the chassis is tilted by more than 90 degrees."""
    return env.tilt_cosine < 0.0
