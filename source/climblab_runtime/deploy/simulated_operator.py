"""The simulated operator, who provides the simulated robot's gamepad messages."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.interfaces import GamepadState
from climblab_runtime.robots.wheeled_biped.params import StickScales
from climblab_runtime.robots.wheeled_biped.scoring import StairScorer
from climblab_runtime.robots.wheeled_biped.simulation import SimulatedBiped
from climblab_runtime.robots.wheeled_biped.trials import StairTrial
from climblab_runtime.terrain.ground import Tile

START_PRESS_TIME_S = 2.1
"""When the operator presses start. The control loop first measures the policy's rate for 2 s."""
OBSERVATION_PERIOD_S = 0.02
HANDOVER_PRESS_RANGE_S = (0.05, 0.15)
"""When the handover chord is held, after the sticks are centered."""


class SimulatedOperator:
    """Steers as evaluation's operator does while the turn stick is centered, and stops once the episode has ended."""

    def __init__(self, robot: SimulatedBiped, trial: StairTrial, tile: Tile, scales: StickScales, stick: float) -> None:
        self.controls = GamepadState(forward=stick, dead_man=True)
        self.outcome = "running"
        """One of ``OUTCOMES``, by the rules of evaluation but without a time limit."""
        self._robot = robot
        self._full_speed, _, self._full_yaw_rate = scales.full_stick_command
        self._speed_factor = 1.0
        self._steering_stick = 0.0
        self._handover_time = -math.inf
        self._scorer = StairScorer(1, OBSERVATION_PERIOD_S)
        self._scorer.start_episodes(
            np.arange(1), replace(trial, seconds=math.inf, commands=(), must_finish=True), tile, robot.mass
        )

    @property
    def has_failed(self) -> bool:
        """Whether the episode has ended without success."""
        return self.outcome not in ("running", "success")

    @property
    def outcome_time(self) -> float:
        """The seconds from the policy's start to the outcome."""
        return float(self._scorer.records["seconds"][0])

    def observe_robot(self) -> None:
        """Scores the robot and updates the steering. Call this every ``OBSERVATION_PERIOD_S``."""
        if self.outcome != "running":
            return
        records = self._scorer.records
        cruise_speed = self.controls.forward * self._full_speed
        records["cruise_speed"] = cruise_speed
        if self.controls.turn and not np.isnan(records["held_heading"][0]):
            records["held_heading"] = self._robot.heading
        if self._scorer.update(self._robot.get_sample())[0]:
            self.outcome = OUTCOMES[records["outcome"][0]]
            self.controls = self.controls._replace(forward=0.0, turn=0.0)
        speed, _, yaw_rate = self._scorer.commands[0].tolist()
        self._speed_factor = speed / cruise_speed if cruise_speed else 1.0
        self._steering_stick = yaw_rate / self._full_yaw_rate if self._full_yaw_rate else 0.0

    def start_handover(self, now: float) -> None:
        """Centers the sticks at time ``now``, and then presses the handover chord."""
        self.controls = self.controls._replace(forward=0.0, turn=0.0)
        self._handover_time = now

    def get_gamepad_state(self, now: float) -> GamepadState:
        """Returns the gamepad's message at time ``now``."""
        forward = self.controls.forward * self._speed_factor
        turn = self.controls.turn or (self._steering_stick if forward else 0.0)
        handover = HANDOVER_PRESS_RANGE_S[0] <= now - self._handover_time < HANDOVER_PRESS_RANGE_S[1]
        return self.controls._replace(forward=forward, turn=turn, start=now >= START_PRESS_TIME_S, handover=handover)
