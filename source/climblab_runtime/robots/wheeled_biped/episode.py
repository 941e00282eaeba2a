"""One episode of a wheeled biped in MuJoCo."""

from __future__ import annotations

import copy
from dataclasses import replace

import mujoco
import numpy as np

from climblab_runtime.errors import InputError
from climblab_runtime.interfaces import MotorCommand
from climblab_runtime.sim.episode import SimulatedEpisode
from climblab_runtime.terrain.ground import Tile

from .bundle import Bundle
from .controller import Controller
from .randomization import PUSH_INTERVAL_S
from .scoring import StairScorer
from .simulation import Conditions, SimulatedBiped
from .trials import HEADING_ERROR_DEG, StairTrial

HANDOVER_SETTLING_TIME_S = 1.0
"""How long the policy runs at zero command after the vendor's stand-up, before the episode starts."""


class BipedEpisode(SimulatedEpisode[MotorCommand]):
    """The controller ticks several times per policy step, and the robot is pushed periodically."""

    controller: Controller
    robot: SimulatedBiped
    scorer: StairScorer

    def __init__(
        self,
        bundle: Bundle,
        world: mujoco.MjModel,
        tile: Tile,
        trial: StairTrial,
        conditions: Conditions,
        rng: np.random.Generator,
    ) -> None:
        self.controller = Controller(bundle, trial.torque_fraction)
        conditions = replace(
            conditions, cargo=trial.cargo, cargo_position=trial.cargo_position, leg_torque_limit=trial.leg_torque_limit
        )
        self.robot = SimulatedBiped(copy.copy(world), self.controller, conditions, rng)
        self.dt = self.controller.period * self.controller.decimation
        self._step_count = 0
        heading_sample, error_sample, offset_sample = rng.uniform(-1, 1, 3)
        held_heading = np.radians(heading_sample * trial.oblique)
        yaw = held_heading + np.radians(error_sample * HEADING_ERROR_DEG)
        distance = rng.uniform(*trial.distance)
        self.robot.reset_pose(tile.obstacle_start, distance, offset_sample * trial.max_lateral_offset, yaw)
        self.scorer = StairScorer(1, self.dt)
        self.scorer.start_episodes(np.arange(1), trial, tile, self.robot.mass, held_heading, rng)

    def run_handover(self) -> None:
        """Runs the vendor controller's stand-up, and then the policy at zero command. Call this before any step."""
        if not self.controller.bundle.has_tron1_layout:
            raise InputError("--handover needs a robot that has the Tron1's joints and stands at zero angles.")
        for motors in self.controller.generate_vendor_stand_up():
            self.robot.apply_command(motors)
        for _ in range(round(HANDOVER_SETTLING_TIME_S / self.dt)):
            self._run_ticks(self.compute_output(np.zeros(3)))

    def get_command(self, record: np.ndarray) -> np.ndarray:
        """Returns the simulated operator's command."""
        return record["command"]

    def compute_output(self, command: np.ndarray) -> MotorCommand:
        """Runs the position hold and the policy, and logs the step."""
        readings = self.robot.read_sensors()
        command = self.controller.apply_position_hold(readings, command)
        motors = self.controller.step_policy(readings, command)
        if self.log:
            values = self.controller.get_log_values(readings, command, motors)
            self.log.write_step(self.robot.data.time, values, wait=True)
        return motors

    def simulate_step(self, output: MotorCommand) -> None:
        """Simulates the ticks of one policy step, and applies a push if one is due."""
        self._run_ticks(output)
        self._step_count += 1
        if self._step_count % round(PUSH_INTERVAL_S / self.dt) == 0:
            self.robot.apply_push()

    def _run_ticks(self, first_command: MotorCommand) -> None:
        robot = self.robot
        robot.apply_command(first_command)
        for _ in range(self.controller.decimation - 1):
            robot.apply_command(self.controller.hold_action(*robot.read_joints()))
