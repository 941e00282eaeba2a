"""Truncation terms that are independent of the robot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv


def non_finite(env: ClimbEnv) -> torch.Tensor:
    """The robot's state, or its last observation, is not finite."""
    data = env.scene["robot"].data
    states = (data.root_link_pose_w, data.root_com_vel_w, data.joint_pos, data.joint_vel)
    is_non_finite = ~torch.cat([state.torch for state in states], dim=1).sum(dim=1).isfinite() | env.is_non_finite
    # An environment whose reset is pending has already been counted.
    env.count_non_finite("state", is_non_finite & ~env.termination_manager.get_term("non_finite"))
    return is_non_finite


def terrain_out_of_bounds(env: ClimbEnv, margin: float) -> torch.Tensor:
    """The robot is within ``margin`` [m] of its tile's edge."""
    offset = env.scene["robot"].data.root_link_pos_w.torch[:, :2] - env.scene.env_origins[:, :2]
    return offset.abs().amax(dim=1) > env.scene.terrain.cfg.size / 2 - margin
