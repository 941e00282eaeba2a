"""The handover of control between the operator's gamepad and programs."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from climblab_runtime.interfaces import CommandLostError, CommandSource, RobotState

from .gamepad import DEAD_ZONE

COMMAND_TIMEOUT_S = 0.5
"""A program's command is followed for this long after its arrival."""


class ProgramCommandSource(CommandSource):
    """Follows programs from a press of the handover chord until a stick moves, and otherwise ``operator_source``."""

    def __init__(self, operator_source: CommandSource, report_event: Callable[[str], object]) -> None:
        """``report_event`` receives each change of control. It must not block."""
        self.has_control = False
        self._operator_source = operator_source
        self._report_event = report_event
        self._command = np.zeros(3)
        self._command_time = -math.inf
        # A chord that is already held at the policy's start does not count as a press.
        self._is_handover_armed = False

    def set_command(self, forward_speed: float, yaw_rate: float, now: float) -> None:
        """Stores a program's command, which arrived at time ``now``."""
        self._command = np.array([forward_speed, 0.0, yaw_rate])
        self._command_time = now

    def find_command_fault(self, now: float) -> str | None:
        """Describes why the stored command cannot be followed, or returns None."""
        if now - self._command_time > COMMAND_TIMEOUT_S:
            return f"no program has sent a command for {COMMAND_TIMEOUT_S:g} s"
        if not np.isfinite(self._command).all():
            return "the program's command is not two finite numbers"
        return None

    def get_command(self, state: RobotState, now: float) -> np.ndarray | None:
        """Returns the command of whichever has control. A program needs neither the dead-man button nor a gamepad."""
        self.update_control(state)
        if not self.has_control:
            return self._operator_source.get_command(state, now)
        if fault := self.find_command_fault(now):
            raise CommandLostError(fault)
        return self._command

    def update_control(self, state: RobotState) -> None:
        """Applies the handover chord and the sticks to ``has_control``. A repeated call changes nothing."""
        gamepad = state.gamepad
        is_pressed = gamepad.handover and self._is_handover_armed
        self._is_handover_armed = not gamepad.handover
        # A stick that is NaN is not centered.
        is_centered = abs(gamepad.forward) <= DEAD_ZONE and abs(gamepad.turn) <= DEAD_ZONE
        if self.has_control and not is_centered:
            self.has_control = False
            self._report_event("The operator has control: a stick moved. R2 and circle hands it over again")
        elif is_pressed and not is_centered:
            self._report_event("Not handing over: the sticks are not centered")
        elif is_pressed:
            self.has_control = True
            self._report_event("Programs have control. A stick takes it back")
