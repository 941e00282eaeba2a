"""A chassis on wheel modules, each a wheel with three coupled legs. Every joint axis is +y."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from climblab.robots.description import Hinge, Inertia, Link, Robot, Shape
from climblab_runtime.errors import InputError
from climblab_runtime.robots.transformwheel import constants
from climblab_runtime.robots.transformwheel.constants import HINGE_RADIUS_M, LEG_LENGTH_M, WHEEL_RADIUS_M
from climblab_runtime.robots.transformwheel.trials import TRACK_WIDTH_M
from climblab_runtime.terrain.ground import Vec3

WHEEL_BODY_PATTERN = ".*_wheel"
WHEEL_JOINT_PATTERN = ".*_wheel_joint"
DRIVEN_LEG_JOINT_PATTERN = ".*_(left|right)_leg_joint"
"""The leg of each module that has a motor. The other two are mimic joints."""

SIDE_SIGNS = {"left": 1.0, "right": -1.0}
AXLE_NAMES = {4: ("front", "rear"), 6: ("front", "middle", "rear"), 8: ("front", "second", "third", "rear")}
"""By the number of modules."""
AXLE_SPACING_RANGE_M = (0.095, 0.2)
"""Below this range, the extended legs of adjacent wheels would collide."""

CHASSIS_WIDTH_M = 0.16
CHASSIS_HEIGHT_M = 0.04
CHASSIS_MASS_PER_MODULE_KG = 0.375
AXLE_HEIGHT_M = -0.01
"""The z of the axles in the chassis frame."""
STANDING_HEIGHT_M = WHEEL_RADIUS_M - AXLE_HEIGHT_M
WHEEL_MASS_KG = 0.0196
LEG_MASS_KG = 0.02
LEG_THICKNESS_M = 0.005
LEG_NAMES = ("leg", "second_leg", "third_leg")

MAX_WHEEL_TORQUE_NM = 0.8
MAX_LEG_TORQUE_NM = 0.6
JOINT_DAMPING_NM_S_RAD = 0.1
JOINT_ARMATURE_KG_M2 = 0.01
JOINT_FRICTION_NM = 0.01
DRIVEN_LEG_LIMITS_RAD = (constants.STOWED_ANGLE_RAD, constants.MAX_LEG_ANGLE_RAD)
MIMIC_LEG_LIMITS_RAD = (constants.STOWED_ANGLE_RAD - 1.0, constants.MAX_LEG_ANGLE_RAD + 1.0)
"""PhysX requires limits on a mimic joint. These are never reached, so they add no constraints."""

JOINT_AXIS = (0.0, 1.0, 0.0)
CHASSIS_COLOR = (0.88, 0.89, 0.9)
TIRE_COLOR = (0.12, 0.12, 0.14)
ACCENT_COLOR = (0.95, 0.45, 0.1)


@dataclass(frozen=True)
class TransformWheelRobot(Robot):
    """The links are the chassis, followed by the wheel and legs of each module."""

    module_names: tuple[str, ...]
    """The left modules, then the right ones in the same order. Each name ends in ``_left`` or ``_right``."""

    @property
    def axle_positions(self) -> np.ndarray:
        """The wheel centers in the chassis frame [m]. Shape (modules, 3)."""
        return np.array([self.hinges[f"{module}_wheel_joint"].origin for module in self.module_names])


def build_robot(module_count: int, axle_spacing: float) -> TransformWheelRobot:
    """Returns a robot with evenly spaced axles, ``axle_spacing`` [m] apart, and a chassis that spans them."""
    min_spacing, max_spacing = AXLE_SPACING_RANGE_M
    if module_count not in AXLE_NAMES:
        raise InputError(f"The module count must be one of {list(AXLE_NAMES)}, not {module_count}.")
    if not min_spacing <= axle_spacing <= max_spacing:
        raise InputError(f"The axle spacing must be from {min_spacing} to {max_spacing} m, not {axle_spacing} m.")
    wheelbase = axle_spacing * (module_count // 2 - 1)
    axle_positions = {
        f"{axle}_{side}": (wheelbase / 2 - index * axle_spacing, sign * TRACK_WIDTH_M / 2, AXLE_HEIGHT_M)
        for side, sign in SIDE_SIGNS.items()
        for index, axle in enumerate(AXLE_NAMES[module_count])
    }
    size = (wheelbase, CHASSIS_WIDTH_M, CHASSIS_HEIGHT_M)
    mass = CHASSIS_MASS_PER_MODULE_KG * module_count
    front_marker = Shape("box", (0.004, 0.1, 0.008), (wheelbase / 2, 0.0, 0.008), color=ACCENT_COLOR)
    chassis = Link(
        "chassis",
        mass=mass,
        com=(0.0, 0.0, 0.0),
        inertia=_compute_box_inertia(mass, size),
        colliders=(Shape("box", size),),
        visuals=(Shape("box", size, color=CHASSIS_COLOR), front_marker),
    )
    module_links = [link for name, position in axle_positions.items() for link in _build_module(name, position)]
    return TransformWheelRobot("transformwheel", (chassis, *module_links), tuple(axle_positions))


def _build_module(name: str, axle_position: Vec3) -> Iterator[Link]:
    wheel_name = f"{name}_wheel"
    wheel_moment = 0.4 * WHEEL_MASS_KG * WHEEL_RADIUS_M**2
    yield Link(
        wheel_name,
        hinge=_build_hinge(wheel_name, "chassis", axle_position, MAX_WHEEL_TORQUE_NM),
        mass=WHEEL_MASS_KG,
        com=(0.0, 0.0, 0.0),
        inertia=(wheel_moment, wheel_moment, wheel_moment, 0.0, 0.0, 0.0),
        colliders=(Shape("sphere", (WHEEL_RADIUS_M,)),),
        visuals=(Shape("cylinder", (WHEEL_RADIUS_M, 0.004), axis=JOINT_AXIS, color=TIRE_COLOR),),
    )
    for index, suffix in enumerate(LEG_NAMES):
        leg_name = f"{name}_{suffix}"
        hinge_angle = index * 2 * np.pi / len(LEG_NAMES)
        origin = _convert_from_polar(hinge_angle, HINGE_RADIUS_M)
        limits = MIMIC_LEG_LIMITS_RAD if index else DRIVEN_LEG_LIMITS_RAD
        leader = f"{name}_{LEG_NAMES[0]}_joint" if index else None
        pitch = hinge_angle - constants.STRAIGHT_ANGLE_RAD
        center = _convert_from_polar(pitch, LEG_LENGTH_M / 2)
        size = (LEG_THICKNESS_M / 2, LEG_LENGTH_M - LEG_THICKNESS_M)
        capsule = Shape("capsule", size, center, _convert_from_polar(pitch, 1.0), ACCENT_COLOR)
        yield Link(
            leg_name,
            hinge=_build_hinge(leg_name, wheel_name, origin, MAX_LEG_TORQUE_NM, limits, leader),
            mass=LEG_MASS_KG,
            com=center,
            inertia=_compute_box_inertia(LEG_MASS_KG, (LEG_LENGTH_M, LEG_THICKNESS_M, LEG_THICKNESS_M), pitch),
            colliders=(capsule,),
            visuals=(capsule,),
        )


def _build_hinge(
    link_name: str,
    parent: str,
    origin: Vec3,
    max_torque: float,
    limits: tuple[float, float] | None = None,
    follows: str | None = None,
) -> Hinge:
    return Hinge(
        f"{link_name}_joint",
        parent,
        origin,
        JOINT_AXIS,
        limits,
        max_torque=max_torque,
        max_speed=max_torque / JOINT_DAMPING_NM_S_RAD,
        armature=JOINT_ARMATURE_KG_M2,
        damping=JOINT_DAMPING_NM_S_RAD,
        friction=JOINT_FRICTION_NM,
        follows=follows,
    )


def _compute_box_inertia(mass: float, size: Vec3, pitch: float = 0.0) -> Inertia:
    """Returns the inertia of a solid box that is rotated by ``pitch`` [rad] about +y."""
    xx, yy, zz = mass / 12 * (np.sum(np.square(size)) - np.square(size))
    cos = np.cos(pitch)
    sin = np.sin(pitch)
    return (xx * cos**2 + zz * sin**2, yy, xx * sin**2 + zz * cos**2, 0.0, (zz - xx) * sin * cos, 0.0)


def _convert_from_polar(pitch: float, radius: float) -> Vec3:
    """Returns the point (``radius``, 0, 0) rotated by ``pitch`` [rad] about +y."""
    return (radius * float(np.cos(pitch)), 0.0, -radius * float(np.sin(pitch)))


ROBOT = build_robot(module_count=4, axle_spacing=0.1)
"""The paper's robot."""
