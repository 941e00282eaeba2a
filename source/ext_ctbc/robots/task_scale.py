"""Derives the size of a wheeled biped's task from its description."""

from __future__ import annotations

from climblab_runtime.robots.wheeled_biped.scaling import TaskScale

from .tron1 import TRON1
from .wheeled_biped import WheeledBiped

TRON1_LENGTH_RANGE = (0.8, 1.25)
"""A robot of the Tron1's layout keeps the Tron1's task if its relative leg length is in this range."""
MIN_FULL_PAYLOAD_BASE_MASS_KG = 9.5
"""Such a robot's payload is reduced in proportion if its base is lighter than this, which the Tron1's is not."""
FULL_SPEED_M_S = 1.0
"""The Tron1's largest command and push."""
MAX_SPEED_FRACTION = 0.6
"""Commands and pushes are at most this fraction of the speed over the ground at the wheels' limit."""
HOP_HEIGHT_FRACTION = 0.6
"""The height of the steps that a robot hops onto, relative to those that it could step onto."""


def compute_task_scale(biped: WheeledBiped) -> TaskScale:
    """Returns the factors from the Tron1's task to that of ``biped``."""
    length = biped.leg_length / TRON1.leg_length
    if biped.has_tron1_layout and TRON1_LENGTH_RANGE[0] <= length <= TRON1_LENGTH_RANGE[1]:
        return TaskScale(payload=min(1.0, biped.base.mass / MIN_FULL_PAYLOAD_BASE_MASS_KG))
    return TaskScale(
        length=length,
        step_height=biped.effective_leg_length / TRON1.leg_length * (HOP_HEIGHT_FRACTION if biped.must_hop else 1.0),
        # The velocity that an inverted pendulum can recover from is proportional to the square root of its length.
        speed=round(min(length**0.5, MAX_SPEED_FRACTION * biped.max_rolling_speed / FULL_SPEED_M_S), 2),
        mass=biped.mass / TRON1.mass,
        payload=biped.base.mass / TRON1.base.mass,
        wheel_radius_m=biped.wheel_radius,
    )
