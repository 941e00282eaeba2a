"""A real Tron1, through LimX's Python SDK. The calls follow ``limxsdk`` 4.1.1, and none has run on a robot."""

from __future__ import annotations

import os
import time
from importlib import import_module
from typing import Any

import mujoco
import numpy as np

from climblab_runtime.errors import InputError
from climblab_runtime.interfaces import GamepadState, MotorCommand, RobotInterface, RobotState
from climblab_runtime.readings import Readings, compute_projected_gravity
from climblab_runtime.robots.wheeled_biped.params import Params
from climblab_runtime.sim.world import find_joints

DEFAULT_ROBOT_TYPE = "WF_TRON1A"
FORWARD_AXIS = 1
TURN_AXIS = 2
CROSS = 0
CIRCLE = 1
SQUARE = 2
TRIANGLE = 3
L1 = 4
R2 = 5
L2 = 6
"""Button indices. L1 is not the dead-man button, since L1 and R1 reportedly make the firmware zero the joints."""
CRITICAL_DIAGNOSTICS = ("imu", "ethercat")
ERROR_LEVEL = 2
"""The SDK's diagnostic levels are 0 for OK, 1 for a warning and 2 for an error."""
HYBRID_MODE = 0
JOINT_NAMES = [f"{part}_{side}_Joint" for side in "LR" for part in ("abad", "hip", "knee", "wheel")]
JOINT_AXES = [(1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 1, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 1, 0)]
MAX_TORQUES_NM = {"user_torque_limit": 80.0, "wheel_joint_torque_limit": 40.0}
"""The limits of the Tron1's URDF, by their keys in ``params.yaml``."""


def check_is_tron1(model: mujoco.MjModel, params: Params) -> None:
    """Refuses a bundle whose joints are not the Tron1's, or whose torque limits are above the Tron1's."""
    has_same_names = params.joint_names == JOINT_NAMES
    if not has_same_names or not np.allclose(model.jnt_axis[find_joints(model, JOINT_NAMES)], JOINT_AXES, atol=0.01):
        raise InputError("This bundle's joints are not the Tron1's, and the SDK drives no other robot.")
    for key, limit in MAX_TORQUES_NM.items():
        if (torque := getattr(params.control, key)) > limit:
            raise InputError(f"This bundle's control.{key} is {torque:g} N m, and the Tron1's limit is {limit:g} N m.")


class LimxInterface(RobotInterface):
    """The SDK calls back on its own threads. Each callback replaces whole values, so none is read half-written."""

    is_real_time = True

    def __init__(self, address: str) -> None:
        # The SDK's Robot constructor aborts the process if this variable is not set.
        robot_type = os.environ.get("ROBOT_TYPE") or DEFAULT_ROBOT_TYPE
        os.environ["ROBOT_TYPE"] = robot_type
        if not robot_type.startswith("WF_"):
            raise InputError(f"ROBOT_TYPE is '{robot_type}', and a Tron1 with wheels has a type that starts with WF_.")
        try:
            sdk = import_module("limxsdk.robot")
            self._datatypes = import_module("limxsdk.datatypes")
        except (ImportError, OSError) as error:
            raise InputError(f"A real robot needs LimX's SDK: install the 'robot' extra ({error}).") from None
        self._imu_readings = np.zeros(3), np.zeros(3)
        self._joint_readings = np.zeros(8), np.zeros(8)
        self._gamepad = GamepadState()
        self._last_message_times: dict[str, float] = {}
        self._last_stamps: dict[str, int] = {}
        self._is_calibrated = False
        self._hardware_fault: str | None = None
        # Every Tron1 is a PointFoot to the SDK, whatever its feet.
        self._robot = sdk.Robot(sdk.RobotType.PointFoot)
        # init() only looks for a local interface, so its success does not show that a robot is there.
        if not self._robot.init(address):
            raise InputError(f"No network interface of this machine is on the subnet of {address}.")
        # The references keep the bound methods alive while native code holds them.
        self._callbacks = {
            "subscribeRobotState": self._handle_joint_state,
            "subscribeImuData": self._handle_imu,
            "subscribeSensorJoy": self._handle_gamepad,
            "subscribeDiagnosticValue": self._handle_diagnostic,
        }
        for method_name, callback in self._callbacks.items():
            getattr(self._robot, method_name)(callback)

    def get_time(self) -> float:
        """Returns the system's monotonic time."""
        return time.monotonic()

    def sleep_until(self, wake_time: float) -> None:
        """Sleeps, which releases the GIL to the SDK's callbacks."""
        time.sleep(max(wake_time - self.get_time(), 0.0))

    def read_state(self) -> RobotState:
        """Returns what the callbacks have received."""
        # The times are copied first, so that no reading is older than its time says.
        last_message_times = self._last_message_times.copy()
        readings = Readings(*self._imu_readings, *self._joint_readings)
        return RobotState(readings, self._gamepad, last_message_times, self._is_calibrated, self._hardware_fault)

    def send_command(self, command: MotorCommand) -> None:
        """Publishes ``command``. The SDK holds the GIL meanwhile, so no other thread runs if this blocks."""
        message = self._datatypes.RobotCmd()
        message.mode = [HYBRID_MODE] * len(command.angle)
        message.q, message.dq, message.Kp, message.Kd, message.tau = (values.tolist() for values in command)
        if self._robot.publishRobotCmd(message) is False:
            raise ConnectionError("the SDK's publishRobotCmd failed")

    def _handle_joint_state(self, message: Any) -> None:
        if len(message.q) == len(message.dq) == len(JOINT_NAMES):
            self._joint_readings = np.array(message.q), np.array(message.dq)
            self._record_sensor_message("joints", message.stamp)

    def _handle_imu(self, message: Any) -> None:
        # The quaternion of an IMU that has not started is all zeros, which would read as upright.
        is_unit = abs(np.linalg.norm(message.quat) - 1) < 0.01
        quat = np.array(message.quat) if is_unit else np.full(4, np.nan)
        self._imu_readings = np.array(message.gyro), compute_projected_gravity(quat)
        self._record_sensor_message("IMU", message.stamp)

    def _record_sensor_message(self, sensor: str, stamp: int) -> None:
        """Ignores a repeated ``stamp``, which is what a frozen sensor sends."""
        if self._last_stamps.get(sensor) != stamp:
            self._last_stamps[sensor] = stamp
            self._last_message_times[sensor] = self.get_time()

    def _handle_gamepad(self, message: Any) -> None:
        pressed = {index for index, value in enumerate(message.buttons) if value == 1}
        axes = dict(enumerate(message.axes))
        self._gamepad = GamepadState(
            forward=axes.get(FORWARD_AXIS, 0.0),
            turn=axes.get(TURN_AXIS, 0.0),
            dead_man=L2 in pressed,
            start={L1, TRIANGLE} <= pressed,
            # Latched, so that a press and release between two ticks is not lost.
            stop=self._gamepad.stop or {L1, CROSS} <= pressed or {L1, SQUARE} <= pressed,
            # It shares no button with the other chords, so a slip can neither stop the robot nor replace a stop.
            handover={R2, CIRCLE} <= pressed,
        )
        # Every arrival counts: the SDK does not promise that the gamepad stamps its messages.
        self._last_message_times["gamepad"] = self.get_time()

    def _handle_diagnostic(self, message: Any) -> None:
        if message.name == "calibration":
            self._is_calibrated = message.code == 0
        elif message.name in CRITICAL_DIAGNOSTICS and message.level >= ERROR_LEVEL:
            self._hardware_fault = (
                f"the robot reports an {message.name} fault: code {message.code}, {message.message!r}"
            )
