"""Termination terms: falls, and the truncation at a barrier."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch

from climblab_runtime.robots.wheeled_biped.contacts import is_supported
from ext_ctbc.robots.retargeting import scale_base_height, scales_with_robot

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from ext_ctbc.env import CtbcEnv


def base_contact(
    env: CtbcEnv, asset_cfg: SceneEntityCfg, allow_walls: bool = False, allow_barriers: bool = False
) -> torch.Tensor:
    """Whether a body in ``asset_cfg`` is in contact.

    With ``allow_walls``, only an upward force counts. With ``allow_barriers``, the robot may lean on a barrier.
    """
    if allow_walls:
        # Stricter than evaluation, which also requires a minimum fraction of the force to be upward.
        in_contact = is_supported(env.now.normal_force[:, asset_cfg.body_ids], min_support_fraction=0.0)
    else:
        in_contact = env.now.in_contact[:, asset_cfg.body_ids]
    return in_contact.any(dim=1) & ~env.now.barrier_ahead if allow_barriers else in_contact.any(dim=1)


def bad_orientation(env: CtbcEnv, max_tilt_deg: float, grace_period_s: float = 0.0) -> torch.Tensor:
    """Whether the base's tilt exceeds ``max_tilt_deg``, after the first ``grace_period_s`` of the episode."""
    tilt_cosine = -env.robot.data.projected_gravity_b.torch[:, 2]
    return (tilt_cosine < math.cos(math.radians(max_tilt_deg))) & (
        env.episode_length_buf > grace_period_s / env.step_dt
    )


@scales_with_robot(height=scale_base_height)
def base_height_below_minimum(env: CtbcEnv, height: float) -> torch.Tensor:
    """Whether the base is less than ``height`` [m] above the nearby ground, as when the robot rests on its knees."""
    return env.now.base_height < height


def barrier_time_out(env: CtbcEnv, mean_duration_s: float) -> torch.Tensor:
    """Truncates episodes at a barrier after a random time, so that more samples cover the first impact."""
    return env.now.barrier_ahead & (torch.rand(env.num_envs, device=env.device) < env.step_dt / mean_duration_s)
