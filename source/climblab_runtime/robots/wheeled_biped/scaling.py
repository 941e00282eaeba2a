"""The size of a wheeled biped's task, relative to the Tron1's. Training and every evaluator use the same factors."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict

from .params import Positive


class TaskScale(BaseModel):
    """Factors on the Tron1's values. A bundle's manifest records them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    length: Positive = 1.0
    """Of distances on and around the robot. Treads and building geometry do not scale."""
    step_height: Positive = 1.0
    speed: Positive = 1.0
    """Of commands and pushes."""
    mass: Positive = 1.0
    """Of cargo and forces."""
    payload: Positive = 1.0
    """Of the mass that is added to the base's."""
    wheel_radius_m: Positive | None = None
    """If given, the default course also has steps of this height."""

    @property
    def torque(self) -> float:
        """The factor on the legs' torques."""
        return self.mass * self.length


TRON1_SCALE = TaskScale()
