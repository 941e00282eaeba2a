"""Static ground as boxes and height fields, which all simulators share. Lengths are in meters."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .center_line import CenterLine

Vec3 = tuple[float, float, float]
Span = tuple[float, float]


class Pose(NamedTuple):
    """A position, and a rotation about z [rad]."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0

    def compose(self, local: Pose) -> Pose:
        """Returns ``local``, which is given in this pose's frame, in the parent frame."""
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        x = self.x + local.x * cos - local.y * sin
        y = self.y + local.x * sin + local.y * cos
        return Pose(x, y, self.z + local.z, self.yaw + local.yaw)

    def measure_distance(self, other: Pose) -> float:
        """Returns the horizontal distance to ``other``."""
        return math.hypot(other.x - self.x, other.y - self.y)


@dataclass(frozen=True)
class Box:
    """An oriented box."""

    center: Vec3
    half_size: Vec3
    grade: float = 0.0
    """Rise over run of the top face along the box's own +x."""
    yaw: float = 0.0
    """The rotation of the box about z [rad]."""

    @classmethod
    def from_bounds(cls, x: Span, y: Span, z: Span) -> Box:
        """Returns the axis-aligned box with these intervals, whose ends may be in either order."""
        return cls(
            ((x[0] + x[1]) / 2, (y[0] + y[1]) / 2, (z[0] + z[1]) / 2),
            (abs(x[1] - x[0]) / 2, abs(y[1] - y[0]) / 2, abs(z[1] - z[0]) / 2),
        )

    @classmethod
    def from_ramp(cls, x: Span, y: Span, z: Span, thickness: float) -> Box:
        """Returns a slab whose top face runs from (x[0], z[0]) to (x[1], z[1])."""
        bounds = cls.from_bounds(x, y, z)
        grade = (z[1] - z[0]) / (x[1] - x[0])
        normal = np.array([-grade, 0.0, 1.0]) / np.hypot(grade, 1.0)
        center = np.array(bounds.center) - normal * thickness / 2
        half_length = np.hypot(bounds.half_size[0], bounds.half_size[2])
        return cls(tuple(center), (half_length, bounds.half_size[1], thickness / 2), grade)

    @property
    def rotation(self) -> np.ndarray:
        """The rotation matrix from the box's frame to the tile's."""
        cos, sin = np.array([1.0, self.grade]) / np.hypot(self.grade, 1.0)
        pitch = np.array([[cos, 0.0, -sin], [0.0, 1.0, 0.0], [sin, 0.0, cos]])
        cos = math.cos(self.yaw)
        sin = math.sin(self.yaw)
        return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]]) @ pitch

    @property
    def extent(self) -> np.ndarray:
        """The half sizes of the axis-aligned bounding box."""
        return np.abs(self.rotation) @ self.half_size

    def transform(self, pose: Pose) -> Box:
        """Returns this box, which is given in the frame of ``pose``, in the parent frame."""
        x, y, z, yaw = pose.compose(Pose(*self.center, self.yaw))
        return replace(self, center=(x, y, z), yaw=yaw)

    def reflect_x(self) -> Box:
        """Returns the mirror image in the plane x = 0."""
        return replace(self, center=(-self.center[0], *self.center[1:]), grade=-self.grade, yaw=-self.yaw)


@dataclass(frozen=True)
class HeightField:
    """Heights on a square grid about the origin, indexed [x, y]."""

    heights: np.ndarray
    cell_size: float

    @property
    def axes(self) -> list[np.ndarray]:
        """The x coordinates and the y coordinates of the grid."""
        return [(np.arange(count) - (count - 1) / 2) * self.cell_size for count in self.heights.shape]


@dataclass(frozen=True)
class Tile:
    """A square of ground about the origin, where its height is zero. A robot starts near there and heads along x."""

    boxes: list[Box] = field(default_factory=list)
    height_field: HeightField | None = None
    obstacle_start: float = np.inf
    """Distance along the center line to the first obstacle."""
    obstacle_end: float = np.inf
    """Distance along the center line to the end of the last one."""
    rise: float = 0.0
    """Height of one obstacle."""
    width: float = np.inf
    """The width of the narrowest part of the route."""
    walls: list[Box] = field(default_factory=list)
    """These collide like ``boxes``, but are no walking surface: the height map omits them."""
    center_line: CenterLine = CenterLine()  # noqa: RUF009
    steps: tuple[tuple[float, float], ...] = ()
    """Of a terrain file: the progress at each step edge, and 1 if it leads up or -1 if down."""
    widths: tuple[tuple[float, float, float], ...] = ()
    """Of a terrain file: intervals of progress, each with the route's width there. The first that matches applies."""
    obstacle_floor: float | None = None
    """If the route ends at an obstacle too tall to climb, at ``obstacle_end``: the height of the floor before it."""
