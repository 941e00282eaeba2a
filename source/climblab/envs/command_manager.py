"""A command manager on which the terms of Isaac Lab's velocity task find the velocity command."""

from __future__ import annotations

import torch
from isaaclab.managers import CommandManager

VELOCITY_COMMAND_NAME = "velocity"
STOCK_VELOCITY_COMMAND_NAME = "base_velocity"
"""Isaac Lab's ``terrain_levels_vel`` has this name in its code, and no parameter for another."""


class VelocityCommandManager(CommandManager):
    """Provides the velocity command under Isaac Lab's name too, unless the task has a term with that name."""

    def get_command(self, name: str) -> torch.Tensor:
        """Returns the command of the term ``name``."""
        if name == STOCK_VELOCITY_COMMAND_NAME and name not in self.active_terms:
            name = VELOCITY_COMMAND_NAME
        return super().get_command(name)
