"""The conditions for sending a motor command, and the latch that damps the motors once one fails."""

from __future__ import annotations

import math
import threading
from contextlib import suppress

import numpy as np

from climblab_runtime.interfaces import SENSORS, DeployableController, MotorCommand, RobotInterface, RobotState
from climblab_runtime.readings import Readings

MAX_OUTAGE_S = 0.2
"""The longest stall, or silence of a sensor, that is tolerated: most robots survive it in ``--check limits``."""
MAX_START_TILT_DEG = 10.0
"""The largest tilt at the start button, and again when the policy takes over. See ``--check limits``."""
MAX_TILT_DEG = 60.0
"""Beyond this tilt, balance is lost."""
SENSOR_LIMITS = {"gyro": 35.0, "gravity": 1.5, "speed": 200.0}
"""The largest plausible magnitude of each reading, in SI units. The controller has those of the angles."""
DAMPING_GAIN_NM_S_RAD = 1.0
"""Kd while damping, as in the vendor's controller."""
MAX_DAMPED_SPEED_RAD_S = 50.0
"""The damping gain is reduced so that it respects the torque cap up to this joint speed."""
SEND_LOCK_TIMEOUT_S = 0.002
"""How long damping waits for a motor command that another thread is sending."""

_SEND_LOCK = threading.RLock()


def compute_tilt_deg(readings: Readings) -> float:
    """Returns the angle between the base's z axis and the vertical."""
    x, y, z = readings.gravity.tolist()
    return math.degrees(math.atan2(math.hypot(x, y), -z))


def _compute_sensor_limits(max_angles: np.ndarray) -> np.ndarray:
    """Returns the limit of each gyro, gravity, angle and speed reading, in that order."""
    imu_limits = np.repeat([SENSOR_LIMITS["gyro"], SENSOR_LIMITS["gravity"]], 3)
    return np.concatenate([imu_limits, max_angles, np.full_like(max_angles, SENSOR_LIMITS["speed"])])


class SafetyMonitor:
    """The only path to the motors. After :meth:`stop`, from any thread, it sends nothing but damping."""

    def __init__(self, robot: RobotInterface, controller: DeployableController, read_only: bool) -> None:
        max_torque = controller.max_torque
        self.max_outage_s = MAX_OUTAGE_S
        self.stop_reason: str | None = None
        self.last_command_time: float | None = None
        """None before the first command. Until then damping is withheld too: another program may be in control."""
        self._robot = robot
        self._max_torque = max_torque * (1 + 1e-6)
        self._sensor_limits = _compute_sensor_limits(controller.max_angles)
        self._read_only = read_only
        zeros = np.zeros(len(max_torque))
        gains = np.minimum(DAMPING_GAIN_NM_S_RAD, max_torque / MAX_DAMPED_SPEED_RAD_S)
        self._damping_command = MotorCommand(zeros, zeros, zeros, gains, zeros)

    def stop(self, reason: str) -> None:
        """Latches the first ``reason``. Safe to call from a signal handler."""
        self.stop_reason = self.stop_reason or reason

    def find_sensor_fault(self, state: RobotState, now: float) -> str | None:
        """Describes a sensor that is absent, silent for longer than ``max_outage_s``, or implausible."""
        for sensor in SENSORS:
            message_time = state.last_message_times.get(sensor)
            if message_time is None:
                return f"no message has arrived from the {sensor}"
            if (age := now - message_time) > self.max_outage_s:
                return f"no message has arrived from the {sensor} for {1000 * age:.0f} ms"
        readings = state.readings[:4]
        # A comparison with NaN is false. count_nonzero is several times faster than all().
        is_valid = np.abs(np.concatenate(readings)) <= self._sensor_limits
        if np.count_nonzero(is_valid) < len(is_valid):
            names = np.repeat(Readings._fields[:4], [len(values) for values in readings])
            return f"a reading is out of range or not finite: {names[is_valid.argmin()]}"
        return None

    def find_fault(self, state: RobotState, now: float, max_tilt_deg: float = MAX_TILT_DEG) -> str | None:
        """Describes why the robot cannot be controlled in ``state``, or returns None."""
        if sensor_fault := self.find_sensor_fault(state, now):
            return sensor_fault
        if not state.is_calibrated:
            return "the robot does not report that it is calibrated"
        if (tilt := compute_tilt_deg(state.readings)) > max_tilt_deg:
            return f"the robot is tilted by {tilt:.0f} degrees, and the limit is {max_tilt_deg:.0f}"
        return None

    def send_command(self, command: MotorCommand, readings: Readings) -> None:
        """Sends ``command`` unless stopped. Stops if it is late, not finite, or over the torque limit."""
        torque = command.torque + command.kp * (command.angle - readings.angles)
        torque += command.kd * (command.speed - readings.speeds)
        if np.count_nonzero(np.abs(torque) <= self._max_torque) < len(torque):
            self.stop("a motor command was not finite, or was over the torque limit")
        with _SEND_LOCK:
            self.check_deadline()
            if self.stop_reason:
                return
            self.last_command_time = self._robot.get_time()
            if not self._read_only:
                self._robot.send_command(command)

    def send_damping(self) -> None:
        """Sends one damping command. It never raises, so a failure does not prevent the next attempt."""
        if self.last_command_time is None or self._read_only:
            return
        is_locked = _SEND_LOCK.acquire(timeout=SEND_LOCK_TIMEOUT_S)
        with suppress(Exception):
            self._robot.send_command(self._damping_command)
        if is_locked:
            _SEND_LOCK.release()

    def check_deadline(self) -> None:
        """Stops if the motors have had no command for longer than ``max_outage_s``."""
        # The clock is read first, so that a preemption of this thread cannot look like a stall of the control loop.
        now = self._robot.get_time()
        last_command_time = self.last_command_time
        if last_command_time is not None and now - last_command_time > self.max_outage_s:
            self.stop(
                f"the control loop stalled: the motors had no command for {1000 * (now - last_command_time):.0f} ms"
            )
