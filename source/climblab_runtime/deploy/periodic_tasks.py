"""The work between ticks that is due once per policy period: the odometry, and whatever reads it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .client import Motion
from .control_loop import ControlLoop
from .odometry import WheelOdometry

PeriodicTask = Callable[[ControlLoop, Motion | None, float], None]
"""Receives the loop, the odometry or None while a sensor has a fault, and the time. It must not block."""


class PeriodicTasks:
    """Runs its tasks in order, after a tick that did not run the policy."""

    def __init__(self, odometry: WheelOdometry, tasks: Sequence[PeriodicTask]) -> None:
        self._odometry = odometry
        self._tasks = tasks
        self._due_time = -math.inf

    def run_if_due(self, loop: ControlLoop) -> None:
        """Call this between the ticks of ``loop``."""
        now = loop.robot.get_time()
        if loop.has_stepped_policy or now < self._due_time - loop.controller.period / 2:
            return
        period = loop.controller.period * loop.controller.decimation
        self._due_time = max(self._due_time + period, now + period / 2)
        state = loop.robot.read_state()
        motion = None if loop.safety.find_sensor_fault(state, now) else self._odometry.update(state.readings, now)
        for task in self._tasks:
            task(loop, motion, now)
