"""Observation terms that any robot has, and their noise."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ObservationGroupCfg
from isaaclab.utils import configclass
from isaaclab.utils.noise import UniformNoiseCfg

from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import VECTOR_MIRROR, Mirror

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv


def make_uniform_noise(amplitude: float) -> UniformNoiseCfg:
    """Returns additive noise that is uniform between ``-amplitude`` and ``amplitude``."""
    return UniformNoiseCfg(n_min=-amplitude, n_max=amplitude)


@configclass
class NoisyObservationGroupCfg(ObservationGroupCfg):
    """An observation group whose noise is enabled."""

    enable_corruption = True

    def copy_noise_from(self, other: NoisyObservationGroupCfg) -> None:
        """Enables noise, and gives each term that of the term with the same name in ``other``."""
        self.enable_corruption = True
        for name, term in vars(other).items():
            if hasattr(term, "noise") and getattr(self, name, None):
                getattr(self, name).noise = term.noise


@mirrored(Mirror.from_unpaired_signs((1.0, -1.0, -1.0)))
def command(env: ClimbEnv) -> torch.Tensor:
    """The commanded forward velocity, lateral velocity and yaw rate."""
    return env.command


@mirrored(VECTOR_MIRROR)
def base_velocity(env: ClimbEnv) -> torch.Tensor:
    """The linear velocity of the base, in its own frame [m/s]."""
    return env.scene["robot"].data.root_com_lin_vel_b.torch


@mirrored(VECTOR_MIRROR)
def true_gravity(env: ClimbEnv) -> torch.Tensor:
    """The direction of gravity in the base frame, without IMU errors."""
    return env.scene["robot"].data.projected_gravity_b.torch


@mirrored(Mirror.from_unpaired_signs((1.0, 1.0)))
def difficulty(env: ClimbEnv) -> torch.Tensor:
    """The robot's friction, and the height of its obstacles."""
    return torch.stack([env.friction, env.scene.terrain.rise], dim=1)
