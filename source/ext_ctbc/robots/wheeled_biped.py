"""The joint roles, dimensions and symmetry of a wheeled biped, derived from its description."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from climblab.robots.description import Hinge, Link, Robot
from climblab.symmetry.mirror import Mirror
from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped.params import ClipScales

JointRole = Literal["abad", "yaw", "hip", "knee", "wheel"]
"""The function of a joint in its leg. ``abad`` is abduction and adduction, and ``yaw`` turns the leg about z."""

TRON1_JOINT_ROLES: tuple[JointRole, ...] = ("abad", "hip", "knee", "wheel")
TRON1_WHEEL_RADIUS_M = 0.127
DEFAULT_LEG_KP = 42.0
DEFAULT_LEG_KD = 2.5
PHYSICS_STEP_S = 0.005
"""The step of training's simulation, at which the gains must be stable."""
SIDES = ("left", "right")
"""The order of the legs, in the description and in every tensor with a value per leg."""
LIFT_ANGLE_RATIOS: dict[JointRole, float] = {"hip": 1.0, "knee": -2.0}
"""The rotation of each joint about +y in a leg lift of the Tron1's layout, relative to the hip's."""
FULL_LIFT_FRACTION = 0.366
"""The default recipe's lift, as a fraction of the leg length."""
LIFT_SEARCH_STEP_M = 0.005
MAX_HIP_LIFT_ANGLE_RAD = 1.0
"""The upper bound of the search for a lift's hip angle."""


def get_role_nodes(role: JointRole) -> list[str]:
    """Returns the graph nodes of the left and right joints with ``role``."""
    return [f"{side}_{role}" for side in SIDES]


def compute_pitch(vector: np.ndarray) -> float:
    """Returns the rotation about +y [rad] from straight down to ``vector``, which has x and z."""
    return float(np.arctan2(-vector[0], -vector[1]))


def wrap_angle(angle: float) -> float:
    """Returns the equivalent of ``angle`` from -pi to pi."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


@dataclass(frozen=True)
class Gains:
    """The motors' PD gains [N m/rad, N m s/rad]. The defaults are those of LimX's controller."""

    leg_kp: float | tuple[float, ...] = DEFAULT_LEG_KP
    """For all leg joints, or for each of one leg's from the base down."""
    leg_kd: float | tuple[float, ...] = DEFAULT_LEG_KD
    wheel_kd: float = 0.8


@dataclass(frozen=True)
class WheeledBiped(Robot):
    """``links`` has the base, then the left leg and the right leg, each in the order of ``joint_roles``."""

    gains: Gains = Gains()
    # The JSON omits these fields at their defaults, because a resumed run compares descriptions as text.
    joint_roles: Annotated[tuple[JointRole, ...], Field(exclude_if=TRON1_JOINT_ROLES.__eq__)] = TRON1_JOINT_ROLES
    """The roles of one leg's joints, from the base to the wheel. Every size and index derives from them."""
    pose: Annotated[tuple[float, ...], Field(exclude_if=lambda pose: not pose)] = ()
    """Each joint's standing angle [rad]. Empty if the robot stands at zero angles."""
    self_collision: Annotated[bool, Field(exclude_if=bool)] = True

    @classmethod
    def from_json(cls, text: str) -> WheeledBiped:
        """Parses the output of :meth:`to_json`."""
        try:
            return TypeAdapter(cls).validate_json(text)
        except ValidationError:
            raise InputError("The robot's description is corrupt.") from None

    def to_json(self) -> str:
        """Returns the description in the form that configs and checkpoints store."""
        return TypeAdapter(type(self)).dump_json(self).decode()

    # Roles and names.

    @property
    def has_self_collision(self) -> bool:
        """True for the Tron1, as in the vendor's simulator. A URDF's colliders may overlap, so it has none."""
        return self.self_collision

    @property
    def has_tron1_layout(self) -> bool:
        """Whether it has the Tron1's joints and stands at zero angles, as the vendor's controller assumes."""
        return self.joint_roles == TRON1_JOINT_ROLES and not self.pose

    @property
    def must_hop(self) -> bool:
        """Whether it climbs with both legs together: without abduction, it cannot shift its weight onto one wheel."""
        return "abad" not in self.joint_roles

    @property
    def joint_count(self) -> int:
        """The number of joints in both legs."""
        return len(self.hinges)

    @property
    def base(self) -> Link:
        """The floating base."""
        return self.links[0]

    @property
    def link_names(self) -> list[str]:
        """The names of all links."""
        return [link.name for link in self.links]

    @property
    def wheel_link_names(self) -> list[str]:
        """The names of the left and right wheel links."""
        return [link.name for link in self.get_links("wheel")]

    @property
    def non_wheel_link_names(self) -> list[str]:
        """The names of the base and of the legs' other links."""
        return [name for name in self.link_names if name not in self.wheel_link_names]

    @property
    def wheel_joint_names(self) -> list[str]:
        """The names of the left and right wheel joints."""
        return [hinge.name for hinge in self.get_hinges("wheel")]

    @property
    def leg_joint_names(self) -> list[str]:
        """The names of the position-controlled joints: all but the wheels."""
        return [name for name in self.hinges if name not in self.wheel_joint_names]

    @property
    def joint_nodes(self) -> dict[str, str]:
        """Each joint's node in a graph policy, such as ``left_hip``, by joint name."""
        nodes = [get_role_nodes(role)[side_index] for side_index in range(len(SIDES)) for role in self.joint_roles]
        return dict(zip(self.hinges, nodes, strict=True))

    def get_nodes(self, joint_names: list[str]) -> list[str]:
        """Returns the graph nodes of ``joint_names``."""
        return [self.joint_nodes[name] for name in joint_names]

    def get_links(self, role: JointRole) -> list[Link]:
        """Returns the left and right links that the joints with ``role`` move."""
        roles = self.joint_roles * len(SIDES)
        return [link for link, link_role in zip(self.links[1:], roles, strict=True) if link_role == role]

    def get_hinges(self, role: JointRole) -> list[Hinge]:
        """Returns the left and right joints with ``role``."""
        return [link.hinge for link in self.get_links(role) if link.hinge]

    # Control.

    @property
    def joint_gains(self) -> tuple[np.ndarray, np.ndarray]:
        """Each joint's kp and kd, both of shape (joints,)."""
        gains = self.gains
        kp, kd = (
            np.tile([*np.broadcast_to(leg_gain, len(self.joint_roles) - 1), wheel_gain], len(SIDES))
            for leg_gain, wheel_gain in ((gains.leg_kp, 0.0), (gains.leg_kd, gains.wheel_kd))
        )
        return kp, kd

    @property
    def wheel_speed_scale(self) -> float:
        """The factor on the Tron1's wheel speed targets. For other layouts it keeps the speed over the ground."""
        return 1.0 if self.has_tron1_layout else TRON1_WHEEL_RADIUS_M / self.wheel_radius

    @property
    def max_action(self) -> float:
        """The controller's ``clip_actions``. Times the wheels' kd, it is their largest speed target [rad/s]."""
        limit = ClipScales().clip_actions
        if self.has_tron1_layout:
            return limit
        return limit * max(1.0, self.wheel_speed_scale * Gains.wheel_kd / self.gains.wheel_kd)

    # Dimensions, in SI units.

    @property
    def standing_angles(self) -> np.ndarray:
        """Each joint's angle when standing, shape (joints,)."""
        return np.array(self.pose or np.zeros(self.joint_count))

    @cached_property
    def standing_frames(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The links' origins and rotations in the base frame when standing."""
        return self.compute_link_frames(dict(zip(self.hinges, self.standing_angles, strict=True)))

    @property
    def mass(self) -> float:
        """The total mass."""
        return sum(link.mass for link in self.links)

    @cached_property
    def wheel_radius(self) -> float:
        """The radius of the tire's collider."""
        return self.get_links("wheel")[0].colliders[0].size[0]

    @cached_property
    def standing_wheel_positions(self) -> np.ndarray:
        """The wheels' centers in the base frame when standing, shape (2, 3)."""
        return np.array([self.standing_frames[0][name] for name in self.wheel_link_names])

    @property
    def standing_height(self) -> float:
        """The height of the base frame above the ground when standing."""
        return float(self.wheel_radius - self.standing_wheel_positions[0, 2])

    @property
    def leg_length(self) -> float:
        """The height of the hip above the axle when standing."""
        hip_position = self.standing_frames[0][self.get_links("hip")[0].name]
        return float(hip_position[2] - self.standing_wheel_positions[0, 2])

    @property
    def track_width(self) -> float:
        """The lateral distance between the wheels' centers when standing."""
        return float(2 * self.standing_wheel_positions[0, 1])

    @property
    def max_rolling_speed(self) -> float:
        """The speed over the ground at the wheels' speed limit."""
        return self.wheel_radius * min(hinge.max_speed for hinge in self.get_hinges("wheel"))

    @property
    def leg_segments(self) -> tuple[np.ndarray, np.ndarray]:
        """The x and z components of the left thigh and shin when standing."""
        hip, knee, wheel = (self.standing_frames[0][self.get_links(role)[0].name] for role in ("hip", "knee", "wheel"))
        return (knee - hip)[::2], (wheel - knee)[::2]

    @property
    def lean_angle(self) -> float:
        """The angle by which the center of mass is ahead of the vertical through the axle when standing."""
        x, _, z = self.compute_center_of_mass(*self.standing_frames) - self.standing_wheel_positions[0]
        return float(np.arctan2(x, z))

    # Sign conventions.

    @cached_property
    def joint_axes(self) -> np.ndarray:
        """The joints' axes in the zero pose, shape (2, joints per leg, 3)."""
        return np.reshape([hinge.axis for hinge in self.hinges.values()], (len(SIDES), -1, 3))

    @cached_property
    def pitch_signs(self) -> np.ndarray:
        """1 for a joint whose axis is +y, -1 for -y, and 0 for another axis; shape (2, joints per leg)."""
        return self.joint_axes[..., 1].round()

    @property
    def wheel_signs(self) -> np.ndarray:
        """The sign of each wheel's joint velocity when the robot rolls forward."""
        return self.pitch_signs[:, self.joint_roles.index("wheel")]

    @property
    def knee_sign(self) -> float:
        """1 if the knees are ahead of the hips, and -1 if they are behind."""
        return float(np.sign(self.leg_segments[0][0]))

    @cached_property
    def joint_mirror(self) -> Mirror:
        """The left-right mirror of a vector with a value per joint."""
        left_axes, right_axes = self.joint_axes
        return Mirror.from_paired_signs((left_axes * (-1, 1, -1) * right_axes).sum(axis=1).round().tolist())

    @property
    def leg_joint_mirror(self) -> Mirror:
        """The left-right mirror of a vector with a value for each of ``leg_joint_names``."""
        signs = self.joint_mirror.signs
        return Mirror.from_paired_signs(
            [signs[index] for index, role in enumerate(self.joint_roles) if role != "wheel"]
        )

    def has_same_joint_conventions(self, other: WheeledBiped) -> bool:
        """Returns whether ``other`` has the same joint roles, joint axis directions and knee direction."""
        if self.joint_roles != other.joint_roles:
            return False
        axis_signs, other_axis_signs = (np.sign(biped.joint_axes.sum(axis=2)) for biped in (self, other))
        return np.array_equal(axis_signs, other_axis_signs) and self.knee_sign == other.knee_sign

    # Kinematics.

    def convert_pitch_values(self, values: dict[JointRole, float]) -> np.ndarray:
        """Converts angles or velocities about +y, by role, to joint coordinates; shape (2, joints per leg)."""
        return self.pitch_signs * [values.get(role, 0.0) for role in self.joint_roles]

    def compute_wheel_positions(self, angles: np.ndarray) -> np.ndarray:
        """Returns the wheels' centers in the base frame, shape (2, 3), for ``angles`` of all joints."""
        positions = self.compute_link_positions(dict(zip(self.hinges, angles, strict=True)))
        return np.array([positions[name] for name in self.wheel_link_names])

    def compute_lift_angles(self, height: float) -> np.ndarray:
        """Returns the offsets from the standing angles that lift each wheel by ``height`` [m]; (2, joints per leg)."""
        if not self.has_tron1_layout:
            return self.solve_vertical_lift(height)
        # Configs import this module, and must not import SciPy before Kit has started.
        from scipy.optimize import brentq

        ratios = -self.knee_sign * self.convert_pitch_values(LIFT_ANGLE_RATIOS)
        target_z = self.standing_wheel_positions[0, 2] + height

        def compute_height_error(hip_angle: float) -> float:
            return target_z - self.compute_wheel_positions(hip_angle * ratios.ravel())[0, 2]

        if compute_height_error(MAX_HIP_LIFT_ANGLE_RAD) > 0:
            raise InputError(f"the legs cannot lift a wheel by {height:.2f} m.")
        return ratios * brentq(compute_height_error, 0.0, MAX_HIP_LIFT_ANGLE_RAD)

    def solve_vertical_lift(self, height: float) -> np.ndarray:
        """As :meth:`compute_lift_angles`, by two-link inverse kinematics that keeps each wheel's x."""
        thigh, shin = self.leg_segments
        thigh_length, shin_length = np.linalg.norm([thigh, shin], axis=1)
        target = thigh + shin + (0.0, height)
        bend = wrap_angle(compute_pitch(shin) - compute_pitch(thigh))
        excess = target @ target - thigh_length**2 - shin_length**2
        if not bend or abs(excess) >= 2 * thigh_length * shin_length:
            raise InputError(f"the legs cannot lift a wheel by {height:.2f} m.")
        new_bend = np.copysign(np.arccos(excess / (2 * thigh_length * shin_length)), bend)
        thigh_offset = np.arctan2(shin_length * np.sin(new_bend), thigh_length + shin_length * np.cos(new_bend))
        hip_offset = wrap_angle(compute_pitch(target) - thigh_offset - compute_pitch(thigh))
        return self.convert_pitch_values({"hip": hip_offset, "knee": new_bend - bend})

    def compute_max_lift(self, direction: float = 1.0) -> float:
        """Returns how far the joints' limits let a wheel move from standing [m]: up, or down for ``direction`` -1."""
        heights = np.arange(0.0, self.leg_length, LIFT_SEARCH_STEP_M).tolist()
        for height, next_height in pairwise(heights):
            try:
                offsets = self.solve_vertical_lift(direction * next_height)
            except InputError:
                return height
            if self.find_limit_violation(self.standing_angles + offsets.ravel()):
                return height
        return heights[-1]

    @cached_property
    def effective_leg_length(self) -> float:
        """The length that lifts and step heights scale with: the leg's, or less if the joints' limits restrict it."""
        if self.has_tron1_layout:
            return self.leg_length
        return min(self.leg_length, self.compute_max_lift() / FULL_LIFT_FRACTION)

    def find_limit_violation(self, angles: np.ndarray, margin: float = 0.0) -> str | None:
        """Returns the name of the first joint whose angle is not more than ``margin`` [rad] inside its limits."""
        for hinge, angle in zip(self.hinges.values(), angles, strict=True):
            if hinge.limits and not hinge.limits[0] + margin < angle < hinge.limits[1] - margin:
                return hinge.name
        return None
