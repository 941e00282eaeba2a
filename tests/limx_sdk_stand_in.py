"""A stand-in for ``limxsdk`` 4.1.1 and a robot on a gantry, on a simulated clock. It opens no socket.

As the real SDK does, it aborts without ``ROBOT_TYPE``, reports wrong motor names, accepts any address on a local
subnet, returns False from a failed publish, and delivers no message while a publish blocks. Its gamepad has no stamps.
"""

import os
from types import SimpleNamespace

import numpy as np

CROSS, CIRCLE, SQUARE, TRIANGLE, L1, R2, L2, R1 = range(8)
TICK_S = 0.002


class ProcessAborted(BaseException):
    """Stands for the SDK's call to abort()."""


class RobotCmd:
    __slots__ = ["Kd", "Kp", "dq", "mode", "motor_names", "parallel_solve_required", "q", "stamp", "tau"]


class StandInSdk:
    """Tests change its attributes, at once or through :meth:`schedule`. It also replaces the ``time`` module."""

    RobotCmd = RobotCmd
    RobotType = SimpleNamespace(PointFoot="PointFoot")

    def __init__(self):
        self.now = 0.0
        self.robot_type = None
        self.has_local_interface = True
        self.angles = [0.0] * 8
        self.speeds = [0.0] * 8
        self.gyro = [0.0] * 3
        self.quat = [1.0, 0.0, 0.0, 0.0]
        self.axes = [0.0] * 4
        self.buttons = set()
        self.silent_topics = set()
        self.frozen_topics = set()
        self.oversleep_s = 0.0
        self.publish_succeeds = True
        self.publish_block_s = 0.0
        self.commands = []
        self._callbacks = {}
        self._actions = []
        self._pending_stall_s = 0.0

    def schedule(self, time, action=None, **attributes):
        self._actions.append((time, action, attributes))
        self._actions.sort(key=lambda entry: entry[0])

    def stall_process(self, duration_s):
        self._pending_stall_s = duration_s

    def send_diagnostic(self, name, level=0, code=0):
        self._callbacks["DiagnosticValue"](SimpleNamespace(name=name, level=level, code=code, message="text"))

    def send_gamepad_message(self, buttons):
        states = [int(index in buttons) for index in range(17)]
        self._callbacks["SensorJoy"](SimpleNamespace(stamp=0, axes=list(self.axes), buttons=states))

    def monotonic(self):
        return self.now

    def sleep(self, duration_s):
        self.now += duration_s + self.oversleep_s
        if self.now > 60:
            raise ProcessAborted("The run did not end within 60 simulated seconds.")
        while self._actions and self._actions[0][0] <= self.now + 1e-9:
            _, action, attributes = self._actions.pop(0)
            vars(self).update(attributes)
            if action:
                action()
        if self._pending_stall_s:
            self.now += self._pending_stall_s
            self._pending_stall_s = 0.0
            return
        messages = {
            "RobotState": {"q": self.angles, "dq": self.speeds},
            "ImuData": {"gyro": self.gyro, "quat": self.quat},
        }
        for topic in messages.keys() - self.silent_topics:
            stamp = 1 if topic in self.frozen_topics else round(1e9 * self.now)
            self._callbacks[topic](SimpleNamespace(stamp=stamp, **messages[topic]))
        if "SensorJoy" not in self.silent_topics:
            self.send_gamepad_message(self.buttons)

    def Robot(self, robot_type):
        assert robot_type == "PointFoot"
        if "ROBOT_TYPE" not in os.environ:
            raise ProcessAborted("ROBOT_TYPE is not set.")
        self.robot_type = os.environ["ROBOT_TYPE"]
        subscriptions = {
            f"subscribe{topic}": lambda callback, topic=topic: self._callbacks.update({topic: callback})
            for topic in ("RobotState", "ImuData", "SensorJoy", "DiagnosticValue")
        }
        return SimpleNamespace(
            init=lambda address: self.has_local_interface,
            getMotorNames=lambda: ["wrong"] * 6,
            publishRobotCmd=self._publish_command,
            **subscriptions,
        )

    def _publish_command(self, message):
        assert message.mode == [0] * 8
        q, dq, kp, kd, tau = np.array([message.q, message.dq, message.Kp, message.Kd, message.tau])
        torque = tau + kp * (q - self.angles) + kd * (dq - self.speeds)
        is_damping = not np.any([kp, dq, tau]) and (kd > 0).all()
        is_finite = np.isfinite([q, dq, kp, kd, tau]).all()
        self.commands.append(
            SimpleNamespace(time=self.now, message=message, torque=torque, is_damping=is_damping, is_finite=is_finite)
        )
        self.now += self.publish_block_s
        self.publish_block_s = 0.0
        return self.publish_succeeds
