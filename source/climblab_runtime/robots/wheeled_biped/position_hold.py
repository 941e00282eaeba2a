"""Position and heading hold at zero command. Training runs this code on torch tensors, and a robot on NumPy arrays."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from climblab_runtime.evaluation.steering import ArrayT, wrap_angle

from .joints import get_leg_joint_ids, get_wheel_joint_ids
from .params import Positive

STATE_SIZE = 8
"""Per robot: remaining settling time, displacement, heading change, the two previous wheel angles, whether those are
valid, the previous travel by the legs' rotation, and the integral term."""


class PositionHoldSettings(BaseModel):
    """The loop that a policy trained with, as its bundle's manifest records it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    rolling_radii: tuple[float, float]
    """Forward travel per radian of the left and the right wheel [m]."""
    leg_radii: tuple[FiniteFloat, ...] = ()
    """The wheels' mean travel per radian of each leg joint, which turns its wheel too [m]."""
    includes_legs: bool = False
    """Whether the odometry uses ``leg_radii``. Without them, a crouch is measured as a displacement."""
    gain: Positive = 2.5
    """Commanded speed per unit of displacement, and yaw rate per unit of heading change [1/s]."""
    integral_gain: FiniteFloat = Field(0.0, ge=0.0)
    """Commanded speed per unit of integrated displacement, which cancels the policy's own drift [1/s^2]."""
    max_speed: Positive = 0.15
    """Below the speeds at which the policy is trained to climb, so that a correction never takes a step [m/s]."""
    max_yaw_rate: Positive = 0.3
    """[rad/s]"""
    slip_speed: Positive | None = None
    """If given, a wheel with a higher rim speed is slipping, and its rotation is ignored [m/s]."""
    max_displacement: Positive = 0.4
    """Anti-windup limit: a slipping wheel adds no more than this [m]."""
    max_heading_change: Positive = 0.4
    """Anti-windup limit for the heading [rad]."""
    settling_time: Positive = 0.8
    """The position is latched this long after the last nonzero command, so that braking is not undone [s]."""


class PositionHold:
    """Replaces a zero command by a correction from wheel odometry and the integrated yaw rate."""

    def __init__(self, settings: PositionHoldSettings, period: float, state: Any) -> None:
        """``state`` is an array or tensor of zeros, shape (..., ``STATE_SIZE``). Zeroing a row resets that robot."""
        self.settings = settings
        self.state = state
        self._period = period

    @property
    def displacement(self) -> Any:
        """The forward distance from the latched position, or zero if there is none [m]."""
        return self.state[..., 1]

    def update(self, command: ArrayT, joint_angles: ArrayT, yaw_rate: ArrayT) -> ArrayT:
        """Advances one ``period`` and returns the command for the policy.

        Args:
            command: Forward speed, sideways speed and yaw rate, shape (..., 3). Any but zero is passed through.
            joint_angles: In hardware order [rad], shape (..., joints). The wheels' may wrap by whole turns.
            yaw_rate: From the gyro [rad/s], shape (...).
        """
        settings = self.settings
        state = self.state
        is_zero = abs(command).sum(-1) == 0
        joint_count = joint_angles.shape[-1]
        wheel_angles = joint_angles[..., get_wheel_joint_ids(joint_count)]
        legs = zip(get_leg_joint_ids(joint_count), settings.leg_radii, strict=False)
        leg_travel = sum(
            joint_angles[..., index] * radius for index, radius in legs if radius and settings.includes_legs
        )
        rotation = wrap_angle(wheel_angles - state[..., 3:5])
        if settings.slip_speed is not None:
            rotation = rotation * (abs(rotation * settings.rolling_radii[0]) < settings.slip_speed * self._period)
        travel = (rotation[..., 0] * settings.rolling_radii[0] + rotation[..., 1] * settings.rolling_radii[1]) / 2
        travel = (travel + leg_travel - state[..., 6]) * state[..., 5]
        is_latched = is_zero & (state[..., 0] <= 0)
        displacement = (state[..., 1] + travel) * is_latched
        heading_change = (state[..., 2] + yaw_rate * self._period) * is_zero

        state[..., 0] = (state[..., 0] - self._period) * is_zero + settings.settling_time * ~is_zero
        state[..., 1] = displacement.clip(-settings.max_displacement, settings.max_displacement)
        state[..., 2] = heading_change.clip(-settings.max_heading_change, settings.max_heading_change)
        state[..., 3:5] = wheel_angles
        state[..., 5] = 1.0
        state[..., 6] = leg_travel
        integral = (state[..., 7] + settings.integral_gain * self._period * state[..., 1]) * is_latched
        state[..., 7] = integral.clip(-settings.max_speed, settings.max_speed)

        corrected = command * 1.0
        corrected[..., 0] -= (settings.gain * state[..., 1] + state[..., 7]).clip(
            -settings.max_speed, settings.max_speed
        )
        corrected[..., 2] -= (settings.gain * state[..., 2]).clip(-settings.max_yaw_rate, settings.max_yaw_rate)
        return corrected
