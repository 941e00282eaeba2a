"""One episode of the transformable-wheel robot in MuJoCo."""

from __future__ import annotations

import copy

import mujoco
import numpy as np

from climblab_runtime.sim.episode import SimulatedEpisode
from climblab_runtime.terrain.ground import Tile

from .bundle import Bundle
from .controller import Controller
from .scoring import StepScorer
from .simulation import Conditions, SimulatedTransformWheel
from .trials import HEADING_ERROR_DEG, TRACK_WIDTH_M, StepTrial


class TransformWheelEpisode(SimulatedEpisode[np.ndarray]):
    """The command is constant, and the policy's torques are held for the whole step."""

    robot: SimulatedTransformWheel

    def __init__(
        self,
        bundle: Bundle,
        world: mujoco.MjModel,
        tile: Tile,
        trial: StepTrial,
        conditions: Conditions,
        rng: np.random.Generator,
    ) -> None:
        self.controller = Controller(bundle)
        self.robot = SimulatedTransformWheel(copy.copy(world), bundle, conditions, rng)
        self.dt = bundle.interface.period
        self._trial = trial
        self._stowing_torques = -np.array(bundle.interface.max_torque[self.robot.leg_motors])
        heading_sample, error_sample, offset_sample = rng.uniform(-1, 1, 3)
        yaw = np.radians(heading_sample * trial.oblique + error_sample * HEADING_ERROR_DEG)
        self.robot.reset_pose(offset_sample * TRACK_WIDTH_M, yaw)
        if trial.has_dead_motor:
            self.robot.motor_strength[rng.integers(bundle.interface.module_count)] = 0.0
        self.scorer = StepScorer(1, self.dt)
        self.scorer.start_episodes(np.arange(1), trial, tile, self.robot.mass)

    def get_command(self, record: np.ndarray) -> np.ndarray:
        """Returns the trial's command."""
        return np.array([self._trial.speed, 0.0, self._trial.yaw_rate])

    def simulate_step(self, output: np.ndarray) -> None:
        """Applies the torques ``output``, with the legs held stowed if the trial locks them."""
        if self._trial.legs_locked:
            output[self.robot.leg_motors] = self._stowing_torques
        self.robot.apply_command(output)
