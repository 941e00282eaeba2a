"""A user's robot file: changes to the Tron1, or another wheeled biped's URDF. docs/own.md lists its keys."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from climblab.robots.description import Link, Shape
from climblab.robots.urdf import read_urdf
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import UserSchema, parse_file
from climblab_runtime.io.units import ANGULAR_VELOCITY_UNITS, LENGTH_UNITS, MASS_UNITS, TORQUE_UNITS, make_quantity_type

from .gains import compute_damping_load, compute_gain_scales, compute_inverse_inertia, compute_stable_fraction
from .hubs import trim_hub_colliders
from .standing_pose import apply_pose, find_pose_problem, solve_standing_pose
from .tron1 import ROTOR_INERTIA_KG_M2, RUBBER_COLOR, TRON1
from .urdf_legs import MIN_AXLE_ALIGNMENT, assemble_biped, check_symmetry, raise_base_frame, rename_links
from .wheeled_biped import DEFAULT_LEG_KD, DEFAULT_LEG_KP, PHYSICS_STEP_S, SIDES, Gains, JointRole, WheeledBiped

DEFAULT_GAIN_MARGIN = 0.5
"""An unstable default gain is reduced to this fraction of the largest stable one."""
MAX_TIRE_ECCENTRICITY = 0.1
"""How much nearer to the axle than its radius a side of a tire's mesh may be, as a fraction of the radius."""
MAX_CYLINDER_OFFSET_M = 0.002
"""How far the center of a tire's cylinder may be from the axle."""
TREAD_RADIUS_FRACTION = 0.8
"""The vertices of a wheel's mesh that are beyond this fraction of its radius determine the tire's width."""

Radius = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.03, 0.4)]
Width = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.005, 0.2)]
Coordinate = Annotated[float, make_quantity_type(LENGTH_UNITS, -1.0, 1.0)]
Mass = Annotated[float, make_quantity_type(MASS_UNITS, 0.0, 50.0)]
Torque = Annotated[float, make_quantity_type(TORQUE_UNITS, 0.5, 1000.0)]
AngularVelocity = Annotated[float, make_quantity_type(ANGULAR_VELOCITY_UNITS, 1.0, 200.0)]
Gain = Annotated[float, Field(gt=0.0, le=2000.0)]
Angle = Annotated[float, make_quantity_type({"rad": 1.0, "deg": np.pi / 180}, -2 * np.pi, 2 * np.pi)]


class Leg(UserSchema):
    """The URDF's joint names in one leg, by role. Those that are None are found from the chain to the wheel."""

    abad: str | None = None
    yaw: str | None = None
    hip: str | None = None
    knee: str | None = None
    wheel: str


class Pose(UserSchema):
    """The left leg's standing angles, in the URDF's joint coordinates."""

    abad: Angle = 0.0
    yaw: Angle = 0.0
    hip: Angle = 0.0
    knee: Angle = 0.0


class Urdf(UserSchema):
    """A URDF file, relative to the robot file, the roles of its joints, and a standing pose."""

    file: str
    left: Leg
    right: Leg
    pose: Pose | None = None


class Tire(UserSchema):
    """The dimensions of the wheels' cylinder collider."""

    radius: Radius | None = None
    width: Width | None = None


class Payload(UserSchema):
    """A point mass at a position in the base frame."""

    mass: Mass
    at: tuple[Coordinate, Coordinate, Coordinate] = (0.0, 0.0, 0.0)


class Motors(UserSchema):
    """The gains and limits of a group of motors. None keeps the default gain or the URDF's limit."""

    kp: Gain | None = None
    kd: Gain | None = None
    torque: Torque | None = None
    speed: AngularVelocity | None = None
    rotor_inertia: Annotated[float, Field(ge=0.0, le=10.0)] | None = None
    """At the joint [kg m^2]."""


class LegMotors(Motors):
    """The values for all leg joints, and those that differ by role."""

    abad: Motors | None = None
    yaw: Motors | None = None
    hip: Motors | None = None
    knee: Motors | None = None


class WheelMotors(Motors):
    """Wheels are velocity-controlled, so they have no ``kp``."""

    kp: None = None


class RobotFile(UserSchema):
    """The top level of a robot file."""

    format_version: Literal[1] = 1
    urdf: Urdf | None = None
    tyre: Tire = Tire()
    payload: Payload | None = None
    legs: LegMotors = LegMotors()
    wheels: WheelMotors = WheelMotors()

    def get_motor_value(self, role: JointRole, key: str) -> tuple[str, float | None]:
        """Returns the path and the value of the ``Motors`` field ``key`` that applies to the joints with ``role``."""
        if role == "wheel":
            return f"wheels.{key}", getattr(self.wheels, key)
        if (value := getattr(getattr(self.legs, role), key, None)) is not None:
            return f"legs.{role}.{key}", value
        return f"legs.{key}", getattr(self.legs, key)


def load_robot_file(path: Path) -> WheeledBiped:
    """Returns the validated description of the robot in the file at ``path``."""
    robot_file = parse_file(path, RobotFile)
    urdf = robot_file.urdf
    try:
        biped = _read_biped(urdf, path.parent) if urdf else replace(TRON1, name="biped")
        _check_roles(biped, robot_file)
        wheels = biped.get_links("wheel")
        links = (_apply_tire(link, robot_file.tyre) if link in wheels else link for link in biped.links)
        biped = replace(biped, links=tuple(links))
        if urdf:
            check_symmetry(biped)
            biped = _apply_given_pose(biped, urdf.pose) if urdf.pose else solve_standing_pose(biped)
            biped = biped if biped.has_tron1_layout else trim_hub_colliders(biped)
        # The payload comes after the pose and the default gains, so that a policy trained without it still applies.
        biped = _apply_gains(_apply_motors(biped, robot_file), robot_file)
        biped = replace(biped, links=(_add_payload(biped.base, robot_file.payload), *biped.links[1:]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return rename_links(raise_base_frame(biped))


def _read_biped(urdf: Urdf, directory: Path) -> WheeledBiped:
    path = directory / urdf.file
    if not path.is_file():
        raise InputError(f"urdf.file: there is no {path}.")
    return assemble_biped(read_urdf(path), urdf.model_dump(include=set(SIDES), exclude_none=True))


def _check_roles(biped: WheeledBiped, robot_file: RobotFile) -> None:
    """Raises ``InputError`` if the file has values for a joint that the robot lacks."""
    for section, values in (("legs", robot_file.legs), ("urdf.pose", robot_file.urdf and robot_file.urdf.pose)):
        for role in ("abad", "yaw"):
            if getattr(values, role, None) and role not in biped.joint_roles:
                raise InputError(f"{section}.{role}: the robot has no {role} joint.")


def _apply_given_pose(biped: WheeledBiped, pose: Pose) -> WheeledBiped:
    biped = apply_pose(biped, {role: getattr(pose, role, 0.0) for role in biped.joint_roles})
    if problem := find_pose_problem(biped):
        raise InputError(f"urdf.pose: {problem}. Change the pose, or remove it to have one solved.")
    return biped


def _apply_motors(biped: WheeledBiped, robot_file: RobotFile) -> WheeledBiped:
    """Sets each joint's limits, and its rotor inertia, for which a URDF has no field."""
    leg_scale, wheel_scale = compute_gain_scales(biped)
    links = [biped.base]
    for link, hinge, role in zip(biped.links[1:], biped.hinges.values(), biped.joint_roles * len(SIDES), strict=True):
        limits = []
        for key, unit, urdf_limit in (("torque", "N m", hinge.max_torque), ("speed", "rad/s", hinge.max_speed)):
            key_path, limit = robot_file.get_motor_value(role, key)
            # A limit of zero means that the URDF gives none. The margin allows for rounding in other units.
            if limit and 0 < urdf_limit * 1.001 < limit:
                raise InputError(f"{key_path}: {limit:g} {unit} is above the URDF's {urdf_limit:g} for '{hinge.name}'.")
            if not limit and urdf_limit <= 0:
                raise InputError(f"'{hinge.name}' has no {key} limit: set {key_path}.")
            limits.append(limit or urdf_limit)
        _, armature = robot_file.get_motor_value(role, "rotor_inertia")
        if armature is None:
            armature = _round_default(ROTOR_INERTIA_KG_M2 * (wheel_scale if role == "wheel" else leg_scale))
        links.append(replace(link, hinge=replace(hinge, max_torque=limits[0], max_speed=limits[1], armature=armature)))
    return replace(biped, links=tuple(links))


def _apply_gains(biped: WheeledBiped, robot_file: RobotFile) -> WheeledBiped:
    """Sets the gains. One that is unstable at ``PHYSICS_STEP_S`` is refused if the file gives it, and else reduced."""
    leg_scale, wheel_scale = compute_gain_scales(biped)
    *leg_roles, _ = biped.joint_roles
    defaults: dict[tuple[JointRole, str], float] = {
        **{(role, "kd"): leg_scale * DEFAULT_LEG_KD for role in leg_roles},
        **{(role, "kp"): leg_scale * DEFAULT_LEG_KP for role in leg_roles},
        ("wheel", "kd"): wheel_scale * Gains.wheel_kd,
    }
    # The joints that share a key of the file get one value.
    roles_by_path: dict[tuple[str, str], list[JointRole]] = {}
    for role, key in defaults:
        roles_by_path.setdefault((robot_file.get_motor_value(role, key)[0], key), []).append(role)

    inverse_inertia = compute_inverse_inertia(biped)
    total_load = np.zeros(biped.joint_count)
    gains: dict[tuple[JointRole, str], float] = {}
    for (key_path, key), roles in roles_by_path.items():
        _, given_gain = robot_file.get_motor_value(roles[0], key)
        gain = given_gain or _round_default(defaults[roles[0], key])
        is_selected = np.isin(biped.joint_roles * len(SIDES), roles)
        unit_load = compute_damping_load(is_selected * (key == "kp"), is_selected * (key == "kd"))
        max_gain = gain * compute_stable_fraction(inverse_inertia, total_load, gain * unit_load)
        if max_gain < gain:
            name = list(biped.hinges)[(inverse_inertia.diagonal() * unit_load).argmax()]
            problem = f"{key_path}: {gain:g} makes '{name}' unstable at the {1000 * PHYSICS_STEP_S:g} ms physics step."
            if given_gain:
                raise InputError(f"{problem} It must be below {max_gain:.3g}.")
            gain = _round_default(DEFAULT_GAIN_MARGIN * max_gain)
            logging.warning("%s The default is reduced to %g.", problem, gain)
        total_load += gain * unit_load
        gains |= {(role, key): gain for role in roles}
    leg_gains = (tuple(gains[role, key] for role in leg_roles) for key in ("kp", "kd"))
    leg_kp, leg_kd = (values if len(set(values)) > 1 else values[0] for values in leg_gains)
    return replace(biped, gains=Gains(leg_kp, leg_kd, gains["wheel", "kd"]))


def _round_default(value: float) -> float:
    return float(f"{value:.3g}")


def _apply_tire(wheel: Link, tire: Tire) -> Link:
    """Gives the wheel one cylinder collider. The mass is unchanged, and the inertia scales with the radius squared."""
    has_one_cylinder = [shape.kind for shape in wheel.colliders] == ["cylinder"]
    if tire.radius and tire.width and not has_one_cylinder:
        old_tire = Shape("cylinder", (tire.radius, tire.width), (0.0, wheel.com[1], 0.0))
    elif has_one_cylinder and (tire.radius or tire.width):
        old_tire = wheel.colliders[0]
    else:
        old_tire = _fit_tire(wheel)
    if not (tire.radius or tire.width):
        return replace(wheel, colliders=(old_tire,))
    old_radius, old_width = old_tire.size
    radius = tire.radius or old_radius
    center = (0.0, old_tire.center[1], 0.0)
    cylinder = Shape("cylinder", (radius, tire.width or old_width), center, (0.0, 1.0, 0.0), RUBBER_COLOR)
    inertia = np.multiply(wheel.inertia, (radius / old_radius) ** 2)
    return replace(wheel, colliders=(cylinder,), visuals=(cylinder,), inertia=tuple(inertia.tolist()))


def _fit_tire(wheel: Link) -> Shape:
    """Returns the largest of the wheel's cylinders and meshes, as a cylinder. It must be round about the axle."""
    candidates = []
    for shape in wheel.colliders:
        if shape.kind == "cylinder":
            is_centered = np.hypot(*shape.center[::2]) < MAX_CYLINDER_OFFSET_M
            candidates.append((shape, is_centered and abs(shape.axis[1]) >= MIN_AXLE_ALIGNMENT))
        elif shape.kind == "hull":
            x, y, z = (np.reshape(shape.size, (-1, 3)) + shape.center).T
            radius = float(np.hypot(x, z).max())
            tread_y = y[np.hypot(x, z) > TREAD_RADIUS_FRACTION * radius]
            center = (0.0, float(tread_y.min() + tread_y.max()) / 2, 0.0)
            angles = np.linspace(0.0, 2 * np.pi, 16, endpoint=False)[:, None]
            min_extent = (x * np.cos(angles) + z * np.sin(angles)).max(axis=1).min()
            cylinder = Shape("cylinder", (round(radius, 4), round(float(np.ptp(tread_y)), 4)), center, (0.0, 1.0, 0.0))
            candidates.append((cylinder, min_extent > (1 - MAX_TIRE_ECCENTRICITY) * radius and cylinder.size[1] > 0))
    if len(candidates) == len(wheel.colliders) > 0:
        cylinder, is_round = max(candidates, key=lambda candidate: candidate[0].size[0])
        if is_round:
            return cylinder
    raise InputError(
        f"the collider of '{wheel.name}' is not a cylinder or a round mesh about the wheel's axis. "
        "Correct it, or set tire.radius and tire.width."
    )


def _add_payload(base: Link, payload: Payload | None) -> Link:
    """Adds ``payload`` as a point mass, with a visual marker."""
    if not payload:
        return base
    mass = base.mass + payload.mass
    offset = np.subtract(payload.at, base.com)
    com = base.com + offset * payload.mass / mass
    added_inertia = base.mass * payload.mass / mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = (base.inertia_matrix + added_inertia).tolist()
    marker = Shape("cylinder", (0.05, 0.08), payload.at, color=RUBBER_COLOR)
    return replace(
        base, mass=mass, com=tuple(com.tolist()), inertia=(xx, yy, zz, xy, xz, yz), visuals=(*base.visuals, marker)
    )
