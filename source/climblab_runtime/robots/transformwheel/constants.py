"""The robot's dimensions and randomization ranges, for training, scoring and control.

Modules are ordered front to rear on the left, and then on the right. The motors are the wheels', and then the legs'.
"""

from typing import Any

import numpy as np

WHEEL_RADIUS_M = 0.025
HINGE_RADIUS_M = 0.02083
"""From a wheel's axle to the hinge of each of its legs."""
LEG_LENGTH_M = 0.025
MAX_REACH_M = HINGE_RADIUS_M + LEG_LENGTH_M
"""The largest distance from a wheel's axle to the tip of a leg."""
STOWED_ANGLE_RAD = -1.047
"""A leg's lower limit."""
STRAIGHT_ANGLE_RAD = 1.222
"""The angle at which a leg points radially outward."""
MAX_LEG_ANGLE_RAD = 3.427
"""A leg's upper limit."""

CONTACT_TIME_CONSTANT_S = 0.01
FRICTION_RANGE = (0.8, 1.4)
SCALE_RANGE = (0.9, 1.1)
"""Of each link's mass and each motor's strength."""

# The half-widths of the uniform sensor noise.
GYRO_NOISE_RAD_S = 0.02
GRAVITY_NOISE = 0.02
JOINT_POS_NOISE_RAD = 0.01
JOINT_VEL_NOISE_RAD_S = 0.1


def _compute_tip_radius(cosine: Any) -> Any:
    return (HINGE_RADIUS_M**2 + LEG_LENGTH_M**2 + 2 * HINGE_RADIUS_M * LEG_LENGTH_M * cosine) ** 0.5


_STOWED_RADIUS_M = float(_compute_tip_radius(np.cos(STOWED_ANGLE_RAD - STRAIGHT_ANGLE_RAD)))


def compute_extension(angles: Any, cos: Any = np.cos) -> Any:
    """Returns each tip's distance from the axle: 0 when stowed, and 1 when straight. Tensors need ``torch.cos``."""
    return (_compute_tip_radius(cos(angles - STRAIGHT_ANGLE_RAD)) - _STOWED_RADIUS_M) / (MAX_REACH_M - _STOWED_RADIUS_M)


EXTENSION_AT_TIRE_RADIUS = (WHEEL_RADIUS_M - _STOWED_RADIUS_M) / (MAX_REACH_M - _STOWED_RADIUS_M)
"""The extension above which a leg protrudes from the tire."""
