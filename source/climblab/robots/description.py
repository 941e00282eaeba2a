"""A robot as a tree of links and hinge joints, in SI units. All link frames are parallel in the zero pose.

Task configs import this module before Kit starts, so it must not import SciPy or USD.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from climblab_runtime.terrain.ground import Vec3

ShapeKind = Literal["box", "sphere", "cylinder", "capsule", "hull"]
Inertia = tuple[float, float, float, float, float, float]
"""The elements xx, yy, zz, xy, xz and yz of an inertia matrix [kg m^2]."""


@dataclass(frozen=True)
class Shape:
    """A collision or visual geometry, in its link's frame."""

    kind: ShapeKind
    size: tuple[float, ...]
    """A box's three side lengths; a hull's flattened vertices; otherwise the radius and any length along ``axis``."""
    center: Vec3 = (0.0, 0.0, 0.0)
    axis: Vec3 = (0.0, 0.0, 1.0)
    color: Vec3 = (0.5, 0.5, 0.5)

    @property
    def quat(self) -> np.ndarray:
        """The shortest rotation from +z to ``axis``, as a scalar-first quaternion."""
        x, y, z = np.divide(self.axis, np.linalg.norm(self.axis))
        quat = np.array([1.0 + z, -y, x, 0.0]) + 0.0
        if not quat.any():
            return np.array([0.0, 1.0, 0.0, 0.0])
        return quat / np.linalg.norm(quat)

    def create_mirror_image(self) -> Shape:
        """Returns this shape reflected in the plane y = 0."""
        return replace(self, center=_reflect_point(self.center), axis=_reflect_point(self.axis))


@dataclass(frozen=True)
class Hinge:
    """The revolute joint between a link and its parent."""

    name: str
    parent: str
    origin: Vec3
    axis: Vec3
    limits: tuple[float, float] | None
    max_torque: float
    max_speed: float
    armature: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    follows: str | None = None
    """For a mimic joint, the name of the hinge whose angle it copies."""


@dataclass(frozen=True)
class Link:
    """A rigid body. Only the floating base has no ``hinge``."""

    name: str
    mass: float
    com: Vec3
    inertia: Inertia
    """The inertia about the center of mass."""
    colliders: tuple[Shape, ...]
    visuals: tuple[Shape, ...]
    hinge: Hinge | None = None

    @property
    def inertia_matrix(self) -> np.ndarray:
        """``inertia`` as a 3 x 3 matrix."""
        xx, yy, zz, xy, xz, yz = self.inertia
        return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])

    def create_mirror_image(self, left: str, right: str, sign: float) -> Link:
        """Returns this link reflected in the plane y = 0, with ``left`` replaced by ``right`` in every name.

        In a mirrored pose, the new link's joint angle is ``sign`` times this link's.
        """
        hinge = self.hinge
        assert hinge is not None
        xx, yy, zz, xy, xz, yz = self.inertia
        x, y, z = hinge.axis
        limits = hinge.limits if sign > 0 or hinge.limits is None else (-hinge.limits[1], -hinge.limits[0])
        return Link(
            self.name.replace(left, right),
            self.mass,
            _reflect_point(self.com),
            (xx, yy, zz, -xy, xz, -yz),
            tuple(shape.create_mirror_image() for shape in self.colliders),
            tuple(shape.create_mirror_image() for shape in self.visuals),
            replace(
                hinge,
                name=hinge.name.replace(left, right),
                parent=hinge.parent.replace(left, right),
                origin=_reflect_point(hinge.origin),
                axis=(-sign * x, sign * y, -sign * z),
                limits=limits,
            ),
        )


@dataclass(frozen=True)
class Robot:
    """The description from which a robot's USD and MJCF files are generated."""

    name: str
    links: tuple[Link, ...]
    """The floating base, then the other links with each parent before its children."""

    @property
    def hinges(self) -> dict[str, Hinge]:
        """The joints by name, in the order of ``links``."""
        return {link.hinge.name: link.hinge for link in self.links if link.hinge}

    @property
    def has_self_collision(self) -> bool:
        """Whether the links of the MJCF collide with each other. Those of the USD never do."""
        return True

    def compute_link_positions(self, angles: Mapping[str, float]) -> dict[str, np.ndarray]:
        """Returns each link's origin in the base frame. Joints that ``angles`` omits are at zero."""
        return self.compute_link_frames(angles)[0]

    def compute_link_frames(self, angles: Mapping[str, float]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Returns :meth:`compute_link_positions`, and the rotation from each link's frame to the base frame."""
        positions = {self.links[0].name: np.zeros(3)}
        rotations = {self.links[0].name: np.eye(3)}
        for link, hinge in zip(self.links[1:], self.hinges.values(), strict=True):
            parent_rotation = rotations[hinge.parent]
            positions[link.name] = positions[hinge.parent] + parent_rotation @ hinge.origin
            rotations[link.name] = parent_rotation @ _compute_rotation_matrix(hinge.axis, angles.get(hinge.name, 0.0))
        return positions, rotations

    def compute_center_of_mass(
        self, positions: Mapping[str, np.ndarray], rotations: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """Returns the center of mass for the link frames from :meth:`compute_link_frames`."""
        centers = [positions[link.name] + rotations[link.name] @ link.com for link in self.links]
        return np.average(centers, axis=0, weights=[link.mass for link in self.links])


def _reflect_point(point: Vec3) -> Vec3:
    return (point[0], -point[1], point[2])


def _compute_rotation_matrix(axis: Vec3, angle: float) -> np.ndarray:
    """Returns the rotation by ``angle`` [rad] about the unit vector ``axis``, by Rodrigues' formula."""
    x, y, z = axis
    skew = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
    return np.eye(3) + np.sin(angle) * skew + (1.0 - np.cos(angle)) * skew @ skew
