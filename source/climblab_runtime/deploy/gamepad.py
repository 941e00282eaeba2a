"""The gamepad as a source of velocity commands."""

from __future__ import annotations

import numpy as np

from climblab_runtime.interfaces import CommandSource, RobotState

GAMEPAD_TIMEOUT_S = 0.5
"""After this long without a message, the sticks are ignored."""
DEAD_ZONE = 0.05
"""Stick positions up to this magnitude count as zero."""


class GamepadCommandSource(CommandSource):
    """Converts the stick positions to a velocity command while the dead-man button is held."""

    def __init__(self, full_stick_command: tuple[float, float, float]) -> None:
        """``full_stick_command`` is the forward speed, sideways speed and yaw rate at full deflection."""
        self._full_stick_command = np.array(full_stick_command)

    def get_command(self, state: RobotState, now: float) -> np.ndarray | None:
        """Returns zeros if the dead-man button is released, and None if the gamepad has timed out."""
        if state.get_age("gamepad", now) > GAMEPAD_TIMEOUT_S:
            return None
        if not state.gamepad.dead_man:
            return np.zeros(3)
        sticks = np.array([state.gamepad.forward, 0.0, state.gamepad.turn])
        if not np.isfinite(sticks).all():
            return None
        sticks[np.abs(sticks) <= DEAD_ZONE] = 0.0
        return sticks.clip(-1.0, 1.0) * self._full_stick_command
