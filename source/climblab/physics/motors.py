"""Copies Newton's explicit actuators into the arrays from which the kernel runs them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import newton
import numpy as np
from isaaclab.actuators.newton import NewtonActuatorAdapter
from newton.actuators import ClampingDCMotor, ClampingMaxEffort, DrivePD

from climblab.compat.physics import get_actuator_states

from .buffers import Motors
from .errors import make_unsupported_error

MOTOR_FIELDS = {
    DrivePD: {"kp": "kp", "kd": "kd", "const_effort": "effort_bias"},
    ClampingMaxEffort: {"max_effort": "max_effort"},
    ClampingDCMotor: {
        "max_motor_effort": "max_effort",
        "saturation_effort": "stall_effort",
        "velocity_limit": "max_speed",
    },
}
"""For each supported actuator component, the field of :class:`Motors` that each of its parameters fills."""


class _Binding(NamedTuple):
    """A flat view of a field of :class:`Motors`, and the Newton array that holds its values at ``dofs``."""

    field: np.ndarray
    dofs: np.ndarray
    source: np.ndarray


class MotorBuffers:
    """The motors of all worlds. Without an adapter there are none, and only implicit drives and efforts act."""

    def __init__(self, model: newton.Model, adapter: NewtonActuatorAdapter | None) -> None:
        shape = (model.world_count, model.joint_dof_count // model.world_count)
        actuators = list(zip(adapter.actuators, get_actuator_states(adapter), strict=True)) if adapter else []
        max_delay_steps = max((actuator.delay.buf_depth for actuator, _ in actuators if actuator.delay), default=0)
        self._motors = Motors(
            is_present=np.zeros(shape, dtype=bool),
            **{name: np.zeros(shape, dtype=np.float32) for name in ("kp", "kd", "effort_bias")},
            **{name: np.full(shape, np.inf, dtype=np.float32) for name in ("max_effort", "stall_effort", "max_speed")},
            **{name: np.zeros(shape, dtype=np.int32) for name in ("delay_steps", "push_count")},
            command_history=np.zeros((*shape, max_delay_steps + 1, 3), dtype=np.float32),
            computed_effort=adapter.computed_effort_2d.numpy() if adapter else np.zeros(shape, dtype=np.float32),
        )
        self._parameters: list[_Binding] = []
        self._push_counts: list[_Binding] = []
        for actuator, state in actuators:
            dofs = actuator.indices.numpy().astype(np.intp)
            self._motors.is_present.ravel()[dofs] = True
            for component in (actuator.drive, *actuator.clamping):
                if type(component) not in MOTOR_FIELDS:
                    raise make_unsupported_error(f"actuators with a {type(component).__name__}")
                for parameter, field in MOTOR_FIELDS[type(component)].items():
                    if (values := getattr(component, parameter)) is not None:
                        self._parameters.append(_Binding(getattr(self._motors, field).ravel(), dofs, values.numpy()))
            if actuator.delay:
                delay_steps = actuator.delay.delay_steps.numpy()
                push_counts = state.delay_state.num_pushes.numpy()
                self._parameters.append(_Binding(self._motors.delay_steps.ravel(), dofs, delay_steps))
                self._push_counts.append(_Binding(self._motors.push_count.ravel(), dofs, push_counts))

    @contextmanager
    def synchronize_with_newton(self) -> Iterator[Motors]:
        """Yields the motors with Newton's current values, which events and resets change without notification."""
        for field, dofs, source in (*self._parameters, *self._push_counts):
            field[dofs] = source
        yield self._motors
        for field, dofs, source in self._push_counts:
            source[:] = field[dofs]
