"""From sensor readings to motor commands, by the rules of the vendor's controller. Joints are in hardware order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from climblab_runtime.interfaces import DeployableController, MotorCommand
from climblab_runtime.io.network import StatefulPolicy
from climblab_runtime.readings import Readings

from .bundle import Bundle
from .joints import get_wheel_joint_ids
from .params import HIP_JOINT_IDS
from .position_hold import STATE_SIZE, PositionHold
from .vendor_policy import VendorPolicy

WHEEL_ERROR_WEIGHT = 0.1
"""A replay compares wheel speeds in tens of rad/s, which is their magnitude, and leg angles in rad."""
MAX_WHEEL_ANGLE_RAD = 1e9
"""A larger reading is corrupt."""
STAND_UP_TICK_COUNT = 168
"""The length of the ramp in the vendor's stand-up."""
STAND_UP_HIP_ANGLES_RAD = (-0.9, 0.9)
"""The hip angles at the end of that ramp."""


class Controller(DeployableController):
    """Call :meth:`tick` at the bundle's loop frequency. The policy runs on every ``decimation``-th call."""

    def __init__(self, bundle: Bundle, torque_fraction: float = 1.0) -> None:
        """``torque_fraction`` scales the bundle's torque limits."""
        params = bundle.params
        control = params.control
        self.bundle = bundle
        self.decimation = control.decimation
        self.period = 1 / params.loop_frequency
        self.torque_fraction = torque_fraction
        self._zeros = np.zeros(len(params.joint_names))
        self._is_wheel = is_wheel = np.isin(
            np.arange(len(params.joint_names)), get_wheel_joint_ids(len(params.joint_names))
        )
        self._kp, self._kd, torque_limits = params.compute_joint_values()
        self.max_torque = torque_fraction * torque_limits
        self.error_weights = np.where(is_wheel, WHEEL_ERROR_WEIGHT, 1.0)
        self._imu_rotation = params.imu_rotation
        self._default_angles = np.where(is_wheel, 0.0, params.default_angles)
        self._standing_angles = self._default_angles + bundle.standing_angles
        self.max_angles = np.where(is_wheel, MAX_WHEEL_ANGLE_RAD, np.pi + np.abs(self._standing_angles))
        self._angle_scale = np.where(is_wheel, 0.0, control.action_scale_pos)
        self._speed_scale = np.where(is_wheel, control.wheel_joint_damping, 0.0)
        self._torque_per_action = self._kp * self._angle_scale + self._kd * self._speed_scale
        self.reset()

    @property
    def is_policy_due(self) -> bool:
        """Whether the next :meth:`tick` runs the policy."""
        return self._tick_count % self.decimation == 0

    def reset(self) -> None:
        """Clears the history, the last action, any recurrent state and the position hold."""
        bundle = self.bundle
        self.policy = VendorPolicy(bundle) if bundle.encoder else StatefulPolicy(bundle.policy, bundle.network_spec)
        self._tick_count = 0
        self._set_action(self._zeros)
        self._previous_tick_action = self._zeros
        self._observed_action = self._zeros
        settings = bundle.position_hold
        self._position_hold = settings and PositionHold(settings, self.period * self.decimation, np.zeros(STATE_SIZE))

    def apply_position_hold(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Returns the command for the next policy step: ``command`` itself if the bundle has no position hold."""
        if not self._position_hold:
            return command
        return self._position_hold.update(command, readings.angles, readings.gyro[2])

    def tick(self, readings: Readings, command: np.ndarray) -> MotorCommand:
        """Runs the policy if it is due, and otherwise holds its last action."""
        if self.is_policy_due:
            return self.step_policy(readings, command)
        return self.hold_action(readings.angles, readings.speeds)

    def step_policy(self, readings: Readings, command: np.ndarray) -> MotorCommand:
        """Performs a tick on which the policy runs, however many ticks have passed since its last step."""
        # The vendor's controller observes a wheel's action before the last tick's torque limit, and a leg's after it.
        self._observed_action = np.where(self._is_wheel, self._previous_tick_action, self._action)
        action = self.policy.compute_action(
            self._imu_rotation @ readings.gyro,
            self._imu_rotation @ readings.gravity,
            readings.angles - self._default_angles,
            readings.speeds,
            self._observed_action,
            command,
            readings.privileged,
        )
        # Clipping an infinite action would turn it into full torque. As NaN, the safety monitor rejects it.
        action = np.where(np.isfinite(action), action, np.nan)
        limit = self.bundle.params.normalization.clip_scales.clip_actions
        self._set_action(action.clip(-limit, limit).astype(float))
        self._tick_count += -self._tick_count % self.decimation
        return self.hold_action(readings.angles, readings.speeds)

    def hold_action(self, angles: np.ndarray, speeds: np.ndarray) -> MotorCommand:
        """Performs a tick on which the policy does not run. The result is the same object until the action changes."""
        self._tick_count += 1
        self._previous_tick_action = self._action
        zero_action_torque = self._kp * (self._default_angles - angles) - self._kd * speeds
        torque = zero_action_torque + self._action_torque
        if np.count_nonzero(np.abs(torque) > self.max_torque):
            limited_torque = torque.clip(-self.max_torque, self.max_torque)
            self._set_action((limited_torque - zero_action_torque) / self._torque_per_action)
        return self._motor_command

    def interpolate_pose(self, start_angles: np.ndarray, fraction: float, readings: Readings) -> MotorCommand:
        """Commands ``fraction`` of the way from ``start_angles`` to the standing pose. Wheels are only damped."""
        leg_angles = start_angles + min(fraction, 1.0) * (self._standing_angles - start_angles)
        angle = np.where(self._is_wheel, 0.0, leg_angles)
        torque = self._kp * (angle - readings.angles) - self._kd * readings.speeds
        correction = torque.clip(-self.max_torque, self.max_torque) - torque
        return MotorCommand(angle, self._zeros, self._kp, self._kd, correction)

    def generate_vendor_stand_up(self) -> Iterator[MotorCommand]:
        """Yields what the vendor's controller sends before its policy starts, with its bugs. For simulation only."""
        control = self.bundle.params.control
        kp = np.full_like(self._zeros, control.stiffness)
        kd = np.full_like(self._zeros, control.damping)
        torque = self._zeros.copy()
        kp[0] = kd[0] = 0.0
        torque[0] = control.wheel_joint_damping
        final_angles = self._default_angles.copy()
        final_angles[HIP_JOINT_IDS] += STAND_UP_HIP_ANGLES_RAD
        for fraction in np.linspace(0.0, 1.0, STAND_UP_TICK_COUNT):
            yield MotorCommand(fraction * final_angles, self._zeros, kp, kd, torque)
        yield from [MotorCommand(self._default_angles, self._zeros, self._kp, self._kd, self._zeros)] * 2

    def get_log_values(self, readings: Readings, command: np.ndarray, motors: MotorCommand) -> dict[str, np.ndarray]:
        """Returns the log's fields for the last policy step."""
        values = {name: signal for name, signal in readings._asdict().items() if signal.size}
        return values | {"command": command, "last_action": self._observed_action, "targets": motors.targets}

    def replay_step(self, readings: Readings, command: np.ndarray, last_action: np.ndarray) -> MotorCommand:
        """Repeats a policy step from the values that :meth:`get_log_values` returned for it."""
        self._set_action(last_action)
        self._previous_tick_action = last_action
        return self.step_policy(readings, command)

    def compute_targets(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Runs all ticks of a policy step on constant ``readings``, and returns the last one's targets."""
        for _ in range(self.decimation):
            motors = self.tick(readings, command)
        return motors.targets

    def set_last_action(self, targets: np.ndarray, raw_action: np.ndarray) -> None:
        """Makes the next step observe the action that produces ``targets``: leg angles and wheel speeds."""
        self._set_action((targets - self._default_angles) / (self._angle_scale + self._speed_scale))
        self._previous_tick_action = self._action
        self.policy.set_last_raw_action(raw_action)

    def _set_action(self, action: np.ndarray) -> None:
        self._action = action
        self._action_torque = self._torque_per_action * action
        angle = self._default_angles + self._angle_scale * action
        self._motor_command = MotorCommand(angle, self._speed_scale * action, self._kp, self._kd, self._zeros)
