"""The simulated robot behind ``RobotInterface``, with a simulated operator and injected faults."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable

import mujoco
import numpy as np

from climblab_runtime.interfaces import GamepadState, MotorCommand, RobotInterface, RobotState
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.simulation import Conditions, SimulatedBiped
from climblab_runtime.robots.wheeled_biped.trials import StairTrial
from climblab_runtime.sim.world import build_world, strip_visuals
from climblab_runtime.terrain import courses

from .script import Event, Fault
from .simulated_operator import OBSERVATION_PERIOD_S, SimulatedOperator

LEVEL_GROUND = StairTrial("level", "flat", speed=0.0)
LEVEL_GROUND_SIZE_M = 2e4
MAX_CATCH_UP_S = 0.02
"""A paced simulation makes up no more lag than this, so that it cannot outrun a program's commands."""


class SimulatedInterface(RobotInterface):
    """Its clock is the simulation's, so a run is repeatable. The base is held in place until the policy takes over."""

    is_real_time = False

    def __init__(
        self,
        robot_spec: mujoco.MjSpec,
        controller: Controller,
        stick: float,
        trial: StairTrial = LEVEL_GROUND,
        randomization_rng: np.random.Generator | None = None,
    ) -> None:
        """Stands the robot on the ground of ``trial``, with the operator's forward stick at ``stick``.

        With ``randomization_rng``, the robot, its sensor noise and the friction are sampled as in evaluation.
        """
        rng = randomization_rng or np.random.default_rng(0)
        tile = courses.build_flat(LEVEL_GROUND_SIZE_M) if trial.is_flat else trial.build_tile(trial.size, rng)
        self.tile = tile
        world = build_world(strip_visuals(robot_spec), tile)
        conditions = (
            Conditions.sample_randomization(rng, world.nbody, trial, len(controller.max_torque))
            if randomization_rng
            else Conditions.get_nominal(trial)
        )
        self.robot = SimulatedBiped(world, controller, conditions, rng)
        self.robot.reset_pose(tile.obstacle_start, float(np.mean(trial.distance)), 0.0, 0.0)
        self.operator = SimulatedOperator(self.robot, trial, tile, controller.bundle.params.user_cmd_scales, stick)
        self._period = controller.period
        self._tick_count = 0
        self._release_tick: int | None = None
        self._held_pose = self.robot.data.qpos[:7].copy()
        self._command: MotorCommand | None = None
        self._pending_events: list[Event] = []
        self._fault_end_times: dict[Fault, float] = {}
        self._active_faults: set[Fault] = set()
        self._observation_interval = round(OBSERVATION_PERIOD_S / self._period)
        self._state = RobotState(self.robot.read_sensors(), GamepadState(), {}, is_calibrated=True)

    @property
    def run_time(self) -> float:
        """The seconds since the policy took over, or minus infinity before that."""
        return -math.inf if self._release_tick is None else (self._tick_count - self._release_tick) * self._period

    @property
    def is_damping(self) -> bool:
        """Whether the drives' latest command is pure damping."""
        return self._command is not None and not self._command.kp.any()

    def schedule_events(self, events: Iterable[Event]) -> None:
        """Adds ``events`` to those that will be applied."""
        self._pending_events = sorted([*self._pending_events, *events], key=lambda event: event.at)

    def get_time(self) -> float:
        """Returns the simulated time."""
        return self._tick_count * self._period

    def sleep_until(self, wake_time: float) -> None:
        """Simulates until ``wake_time``, or until the end of a stall, during which no message is delivered."""
        while self.get_time() < wake_time - self._period / 2:
            self._step_simulation()
            self._deliver_messages()
            while "stall" in self._active_faults:
                self._step_simulation()

    def read_state(self) -> RobotState:
        """Returns the messages that have been delivered."""
        return self._state

    def send_command(self, command: MotorCommand) -> None:
        """Replaces the command that the drives follow."""
        self._command = command

    def release_support(self) -> None:
        """Frees the base, and starts the script's clock."""
        self._release_tick = self._tick_count
        self._apply_events()
        self._deliver_messages()

    def request_manual_motion(self, velocity: np.ndarray) -> None:
        """Sets the velocities with which the unpowered robot moves."""
        self.robot.data.qvel[3:6] = velocity[:3]
        self.robot.data.qvel[self.robot.dof_ids] = velocity[3:]

    def _step_simulation(self) -> None:
        data = self.robot.data
        self._tick_count += 1
        if self._command is None:
            mujoco.mj_integratePos(self.robot.model, data.qpos, data.qvel, self._period)
        else:
            self.robot.apply_command(self._command)
            if self._release_tick is None:
                data.qpos[:7] = self._held_pose
                data.qvel[:6] = 0.0
            elif self._tick_count % self._observation_interval == 0 and not self.is_damping:
                self.operator.observe_robot()
        self._apply_events()

    def _apply_events(self) -> None:
        run_time = self.run_time
        while self._pending_events and self._pending_events[0].at < run_time + self._period / 2:
            event = self._pending_events.pop(0)
            if event.handover:
                self.operator.start_handover(self.get_time())
            self.operator.controls = self.operator.controls._replace(**event.controls)  # type: ignore[arg-type]
            if event.fault:
                end_time = run_time + (event.duration or math.inf)
                self._fault_end_times[event.fault] = max(end_time, self._fault_end_times.get(event.fault, 0.0))
        self._active_faults = {
            fault for fault, end_time in self._fault_end_times.items() if run_time < end_time - self._period / 2
        }

    def _deliver_messages(self) -> None:
        now = self.get_time()
        faults = self._active_faults
        readings = self.robot.read_sensors()
        gamepad = self._state.gamepad
        previous = self._state.readings
        message_times = self._state.last_message_times.copy()
        if "joints_silence" in faults:
            readings = readings._replace(angles=previous.angles, speeds=previous.speeds)
        else:
            message_times["joints"] = now
        if "imu_silence" in faults:
            readings = readings._replace(gyro=previous.gyro, gravity=previous.gravity)
        else:
            message_times["IMU"] = now
        if "gamepad_gap" not in faults:
            gamepad = self.operator.get_gamepad_state(now)
            message_times["gamepad"] = now
        if "nan_reading" in faults:
            readings = readings._replace(speeds=np.full_like(readings.speeds, np.nan))
        hardware_fault = "the script injected an SDK fault" if "sdk_fault" in faults else None
        self._state = RobotState(readings, gamepad, message_times, is_calibrated=True, hardware_fault=hardware_fault)


class PacedSimulatedInterface(SimulatedInterface):
    """Runs no faster than the wall clock once the policy has taken over, so that other processes can keep up."""

    _wall_due_time = -math.inf

    def _step_simulation(self) -> None:
        super()._step_simulation()
        if self._release_tick is not None and self._tick_count % self._observation_interval == 0:
            wall_time = time.monotonic()
            self._wall_due_time = max(self._wall_due_time + OBSERVATION_PERIOD_S, wall_time - MAX_CATCH_UP_S)
            time.sleep(max(self._wall_due_time - wall_time, 0.0))
