"""The control loop's state machine: wait for the operator, ramp to the standing pose, run the policy, damp."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import numpy as np

from climblab_runtime.interfaces import (
    SENSORS,
    CommandLostError,
    CommandSource,
    DeployableController,
    RobotInterface,
    RobotState,
)
from climblab_runtime.io.log import LogWriter

from .safety import MAX_START_TILT_DEG, MAX_TILT_DEG, SafetyMonitor
from .timing import PolicySchedule, TimingStatistics

SENSOR_TIMEOUT_S = 5.0
"""The time allowed for each sensor's first message, and for a read-only run to start."""
RAMP_DURATION_S = 2.0
"""From the measured pose to the standing pose."""
HANDOVER_TIMEOUT_S = 5.0
"""After the ramp, the standing pose is held for at most this long until the robot is upright."""
DAMPING_DURATION_S = 1.0
"""From a stop to the last command."""
MAX_READING_AGE_S = 0.02
"""The longest delay in training. With older readings the policy does not run, and its last action is held."""
OPERATOR_STOP = "the operator stopped it"
TIME_LIMIT_REACHED = "the time limit was reached"


class Phase(Enum):
    """The control loop's states, in the order that they occur."""

    WAITING = auto()
    RAMPING = auto()
    RUNNING = auto()
    DAMPING = auto()
    FINISHED = auto()


class ControlLoop:
    """Runs a policy on a robot. Its owner calls :meth:`tick` every ``controller.period`` until ``Phase.FINISHED``."""

    def __init__(
        self,
        controller: DeployableController,
        robot: RobotInterface,
        command_source: CommandSource,
        trained_ranges: dict[str, Any],
        *,
        log: LogWriter | None = None,
        read_only: bool = False,
        time_limit_s: float = math.inf,
        print_status: Callable[[str], object] = lambda text: None,
    ) -> None:
        """Sends nothing yet.

        Args:
            controller: Computes the motor commands.
            robot: Provides the state and the clock.
            command_source: Provides velocity commands. The gamepad starts and stops the loop whatever this is.
            trained_ranges: From the bundle's manifest. Velocity commands are clipped to them.
            log: Receives each policy step and event.
            read_only: Start the policy without the operator, and send nothing.
            time_limit_s: Stop after the policy has run for this long.
            print_status: Shows a message to the operator. It must not block.
        """
        self.controller = controller
        self.robot = robot
        self.safety = SafetyMonitor(robot, controller, read_only)
        self.timing = TimingStatistics()
        self.has_stepped_policy = False
        """Whether the policy ran in the last tick, which then left the least idle time."""
        self._command_source = command_source
        command_ranges = [trained_ranges["speed_m_s"], (0.0, 0.0), trained_ranges["yaw_rate_rad_s"]]
        self._min_command, self._max_command = np.transpose(command_ranges)
        self._log = log
        self._read_only = read_only
        self._time_limit_s = time_limit_s
        self._print_status = print_status
        self._schedule = PolicySchedule(controller.period, controller.decimation)
        self._is_start_armed = False
        self._ramp_start_angles = np.zeros_like(controller.max_torque)
        self._damping_tick_count = 0
        self._warned_conditions: set[str] = set()
        self._enter_phase(Phase.WAITING)
        print_status("Waiting for the robot." if read_only else "Hold the robot upright, and press L1 and triangle.")

    def tick(self) -> None:
        """Reads the state and sends at most one motor command, without blocking. An exception ends in damping."""
        self.has_stepped_policy = False
        if not self.safety.stop_reason:
            try:
                self._control_robot()
            except BaseException as error:  # SystemExit would leave the last command in force
                self.safety.stop(f"{type(error).__name__}: {error}")
        if self.safety.stop_reason and self.phase is not Phase.FINISHED:
            self._damp_motors()

    def start_policy(self) -> None:
        """Transfers control to the policy. :meth:`tick` calls this after the ramp."""
        self.controller.reset()
        self._schedule.reset()
        self.robot.release_support()
        self._enter_phase(Phase.RUNNING)

    def report_event(self, text: str) -> None:
        """Shows ``text`` to the operator and logs it, without blocking."""
        self._print_status(f"{text}.")
        self._log_event(text)

    def _enter_phase(self, phase: Phase) -> None:
        self.phase = phase
        self._phase_start_time = self.robot.get_time()

    def _control_robot(self) -> None:
        # The clock is read first, so that a stall between these two lines cannot make fresh readings look stale.
        now = self.robot.get_time()
        state = self.robot.read_state()
        if state.hardware_fault:
            self.safety.stop(state.hardware_fault)
        elif state.gamepad.stop:
            self.safety.stop(OPERATOR_STOP)
        elif self.phase is Phase.WAITING:
            self._wait_for_start(state, now)
        elif fault := self.safety.find_fault(state, now):
            self.safety.stop(fault)
        elif self.phase is Phase.RAMPING:
            self._ramp_joints(state, now)
        else:
            self._run_policy(state, now)

    def _wait_for_start(self, state: RobotState, now: float) -> None:
        if self.safety.find_sensor_fault(state, now):
            self._schedule.reset()
        elif self._claim_policy_step(state, now):
            # The output is discarded: this measures the rate that the machine can sustain.
            self.controller.step_policy(state.readings, np.zeros(3))
        is_pressed = state.gamepad.start and self._is_start_armed
        self._is_start_armed = "gamepad" in state.last_message_times and not state.gamepad.start
        refusal = self._find_start_refusal(state, now)
        is_sensor_absent = any(sensor not in state.last_message_times for sensor in SENSORS)
        if refusal is None and self._read_only:
            self.start_policy()
        elif refusal is None and is_pressed:
            self._ramp_start_angles = state.readings.angles.copy()
            self._enter_phase(Phase.RAMPING)
        elif refusal and now - self._phase_start_time > SENSOR_TIMEOUT_S and (self._read_only or is_sensor_absent):
            self.safety.stop(refusal)
        elif is_pressed:
            self._print_status(f"Not starting: {refusal}.")

    def _find_start_refusal(self, state: RobotState, now: float) -> str | None:
        if fault := self.safety.find_fault(state, now, MAX_TILT_DEG if self._read_only else MAX_START_TILT_DEG):
            return fault
        if not self._schedule.is_rate_measured:
            return "the sensors have not been valid for long enough to measure the policy's rate"
        return self._schedule.find_rate_fault() or self._schedule.find_tick_fault()

    def _ramp_joints(self, state: RobotState, now: float) -> None:
        elapsed = now - self._phase_start_time
        fraction = elapsed / RAMP_DURATION_S
        motor_command = self.controller.interpolate_pose(self._ramp_start_angles, fraction, state.readings)
        self.safety.send_command(motor_command, state.readings)
        if fraction < 1.0 or self.safety.stop_reason:
            return
        refusal = self.safety.find_fault(state, now, MAX_START_TILT_DEG)
        if refusal is None and _has_fresh_readings(state, now):
            self.start_policy()
            self._print_status("The policy is balancing. Hold L2 to drive. L1 and cross stops, in damping.")
        elif elapsed > RAMP_DURATION_S + HANDOVER_TIMEOUT_S:
            cause = refusal or "the readings are stale"
            self.safety.stop(f"the policy could not start within {HANDOVER_TIMEOUT_S:g} s of the ramp's end: {cause}")
        elif refusal:
            self._update_warning("start tilt", f"{refusal}. Hold it upright for the policy to start")

    def _run_policy(self, state: RobotState, now: float) -> None:
        readings = state.readings
        run_time = now - self._phase_start_time
        if self._claim_policy_step(state, now):
            command = self.controller.apply_position_hold(readings, self._get_velocity_command(state, now))
            motor_command = self.controller.step_policy(readings, command)
            self.safety.send_command(motor_command, readings)
            if self._log:
                self._log.write_step(now, self.controller.get_log_values(readings, command, motor_command))
            self.timing.record_policy_step(now)
            self._update_warning("slow rate", self._schedule.find_rate_fault())
        else:
            self.safety.send_command(self.controller.hold_action(readings.angles, readings.speeds), readings)
        self.timing.record_ages(state.last_message_times, now)
        if run_time >= self._time_limit_s:
            self.safety.stop(TIME_LIMIT_REACHED)

    def _claim_policy_step(self, state: RobotState, now: float) -> bool:
        self.has_stepped_policy = _has_fresh_readings(state, now) and self._schedule.claim_step(now)
        return self.has_stepped_policy

    def _get_velocity_command(self, state: RobotState, now: float) -> np.ndarray:
        """Returns zeros if the command is lost: damping would drop the robot, perhaps down a flight of stairs."""
        warning = "the velocity command is lost"
        try:
            command = self._command_source.get_command(state, now)
        except Exception as error:
            command = None
            warning += f" ({error})" if isinstance(error, CommandLostError) else f" ({type(error).__name__}: {error})"
        if command is None or not np.isfinite(command).all():
            self._update_warning("lost command", f"{warning}, so the robot stops and keeps balancing")
            return np.zeros(3)
        self._update_warning("lost command", None)
        return np.where(command == 0.0, 0.0, command.clip(self._min_command, self._max_command))

    def _update_warning(self, condition: str, warning: str | None) -> None:
        """Reports ``warning`` when ``condition`` begins. None means that the condition has ended."""
        if warning is None:
            self._warned_conditions.discard(condition)
        elif condition not in self._warned_conditions:
            self._warned_conditions.add(condition)
            self.report_event(f"Warning: {warning}")

    def _damp_motors(self) -> None:
        self.safety.send_damping()
        if self.phase is not Phase.DAMPING:
            self._enter_phase(Phase.DAMPING)
            self._log_event(f"Stopped: {self.safety.stop_reason}")
        # Ticks are counted instead of time, so that a stall cannot use up the damping phase.
        self._damping_tick_count += 1
        is_complete = self._damping_tick_count * self.controller.period >= DAMPING_DURATION_S
        if is_complete or self.safety.last_command_time is None:
            self._enter_phase(Phase.FINISHED)

    def _log_event(self, text: str) -> None:
        if self._log:
            self._log.write_event(self.robot.get_time(), text)


def _has_fresh_readings(state: RobotState, now: float) -> bool:
    """Requires a message from each of ``SENSORS``."""
    return now - min(map(state.last_message_times.__getitem__, SENSORS)) <= MAX_READING_AGE_S
