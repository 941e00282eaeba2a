"""A simulated run's script: the operator's commands and the faults to inject. docs/deploy.md lists its keys."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from climblab_runtime.io.schemas import UserSchema
from climblab_runtime.io.units import make_quantity_type

TIME_UNITS = {"s": 1.0, "ms": 0.001}
Time = Annotated[float, make_quantity_type(TIME_UNITS, 0.0, 1e6)]
Duration = Annotated[float, make_quantity_type(TIME_UNITS, 0.002, 3600.0)]
StickPosition = Annotated[float, Field(ge=-1.0, le=1.0)]
Fault = Literal["gamepad_gap", "stall", "imu_silence", "joints_silence", "nan_reading", "sdk_fault"]
TIMED_FAULTS = ("gamepad_gap", "stall", "imu_silence", "joints_silence")
"""The faults that have a duration. The others are permanent."""


class Event(UserSchema):
    """A change of the gamepad's controls, which lasts until the next, or a fault."""

    at: Time
    """Since the policy took over."""
    forward: StickPosition | None = None
    turn: StickPosition | None = None
    dead_man: bool | None = None
    stop: bool | None = None
    handover: bool = False
    """The operator centers the sticks, and presses the chord that hands control over to programs."""
    fault: Fault | None = None
    duration: Duration | None = None

    @property
    def controls(self) -> dict[str, float]:
        """The fields of ``GamepadState`` that this event sets."""
        return self.model_dump(include={"forward", "turn", "dead_man", "stop"}, exclude_none=True)

    @model_validator(mode="after")
    def _check_fields(self) -> Event:
        if not (self.controls or self.handover or self.fault):
            raise ValueError("an event needs forward, turn, dead_man, stop, handover or fault")
        if (self.fault in TIMED_FAULTS) != (self.duration is not None):
            raise ValueError(f"duration is required for the faults {', '.join(TIMED_FAULTS)}, and only for those")
        return self


class Script(UserSchema):
    """The file that ``--script`` names."""

    format_version: Literal[1] = 1
    events: Annotated[tuple[Event, ...], Field(min_length=1, max_length=1000)]
