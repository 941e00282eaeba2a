"""The section types of a terrain file, and the geometry of each in its own frame. docs/own.md lists their keys."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from climblab_runtime.io.schemas import UserSchema
from climblab_runtime.io.units import ANGLE_UNITS, LENGTH_UNITS, make_quantity_type

from .courses import WALL_THICKNESS_M
from .ground import Box, Pose, Span
from .stairs import TREAD_THICKNESS_M, build_steps, build_winders

MAX_LENGTH_M = 20.0
"""The limit for all sections together, along the center line."""
KERB_LENGTH_M = 0.3
"""The level ground that a kerb includes."""
Rise = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.005, 0.6)]
Tread = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.15, 2.0)]
Length = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.05, MAX_LENGTH_M)]
Width = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.5, 10.0)]
Offset = Annotated[float, make_quantity_type(LENGTH_UNITS, -3.0, 3.0)]
SmallLength = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.0, 0.1)]
Thickness = Annotated[float, make_quantity_type(LENGTH_UNITS, 0.005, 0.2)]
Angle = Annotated[float, make_quantity_type(ANGLE_UNITS, 0.1, 35.0)]
TO_LOWER_CASE = BeforeValidator(lambda text: str(text).lower())
Direction = Annotated[Literal["up", "down"], TO_LOWER_CASE]
Side = Annotated[Literal["left", "right"], TO_LOWER_CASE]


class BuildContext(NamedTuple):
    """The terrain's parameters that a section depends on."""

    y_span: Span
    """The extent of the route from right to left."""
    bottom: float
    """The z down to which the section is solid, in its own frame."""
    scale: float
    """The factor on every height."""


@dataclass(frozen=True)
class SectionGeometry:
    """A section's geometry. It starts at the origin, heading along x."""

    boxes: list[Box]
    end: Pose
    """Where the next section starts."""
    obstacles: Span | None = None
    """The progress at its first and its last obstacle."""
    rise: float = 0.0
    step_edges: tuple[float, ...] = ()
    """The progress at each step. They lead up if ``end.z`` is positive."""
    width: float | None = None
    """If the section is not as wide as the route: twice the furthest that its edge is from the center line."""
    corners: tuple[tuple[float, float], ...] = ()
    """The vertices of the center line between the origin and ``end``."""
    wall_spans: dict[Side, list[tuple[Span, Span]]] = field(default_factory=dict)
    """In a turn: the x and y spans of the walls on each side."""

    @property
    def length(self) -> float:
        """The length of the center line."""
        vertices = [(0.0, 0.0), *self.corners, self.end[:2]]
        return float(np.hypot(*np.diff(vertices, axis=0).T).sum())

    def create_mirror_image(self) -> SectionGeometry:
        """Returns the right-hand version of a left turn."""
        return replace(
            self,
            boxes=[box.reflect_x().transform(Pose(yaw=np.pi)) for box in self.boxes],
            end=self.end._replace(y=-self.end.y, yaw=-self.end.yaw),
            corners=tuple((x, -y) for x, y in self.corners),
            wall_spans={
                "left" if side == "right" else "right": [(x, (-y[1], -y[0])) for x, y in spans]
                for side, spans in self.wall_spans.items()
            },
        )


class Flight(UserSchema):
    """A straight flight, including its top tread."""

    rise: Rise
    tread: Tread
    count: Annotated[int, Field(ge=1, le=60)]
    direction: Direction = "up"
    width: Width | None = None
    nosing: SmallLength = 0.0
    open_risers: bool = False
    thickness: Thickness = TREAD_THICKNESS_M
    uneven: SmallLength = 0.0

    @model_validator(mode="after")
    def _check_fields(self) -> Flight:
        if self.uneven >= self.rise / 2:
            raise ValueError("uneven must be less than half of the rise")
        if (self.open_risers or self.nosing) and self.thickness >= self.rise - self.uneven:
            raise ValueError("thickness must be less than the rise")
        return self

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        y_span = (-self.width / 2, self.width / 2) if self.width else context.y_span
        # Seeded by the file's own values, so that every command builds the same flight.
        errors = np.random.default_rng(self.count).uniform(-self.uneven, self.uneven, self.count)
        heights = np.append(0.0, np.cumsum(context.scale * (self.rise + errors)))
        edges = np.append(0.0, self.tread * np.arange(self.count + 1))
        length = edges[-1]
        step_edges = edges[1:-1]
        height_change = heights[-1]
        if self.direction == "down":
            heights -= height_change
        thickness = context.scale * self.thickness
        boxes = build_steps(edges, heights, y_span, context.bottom, self.nosing, thickness, self.open_risers)
        if self.direction == "down":
            boxes = [box.reflect_x().transform(Pose(length)) for box in boxes]
            step_edges = edges[2:]
            height_change = -height_change
        obstacles = (step_edges[0], step_edges[-1])
        return SectionGeometry(
            boxes, Pose(length, z=height_change), obstacles, context.scale * self.rise, tuple(step_edges), self.width
        )


class Landing(UserSchema):
    """Level ground."""

    length: Length

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        return SectionGeometry(
            [Box.from_bounds((0.0, self.length), context.y_span, (context.bottom, 0.0))], Pose(self.length)
        )


class Kerb(UserSchema):
    """A single step."""

    height: Rise
    direction: Direction = "up"

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        step = Flight.model_construct(rise=self.height, tread=KERB_LENGTH_M, count=1, direction=self.direction)
        return step.build_geometry(context)


class Hole(UserSchema):
    """A rectangular pit in level ground."""

    depth: Rise
    length: Length
    width: Length
    offset: Offset = 0.0
    """Of its center, to the left of the center line."""

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        y_span, bottom, scale = context
        x_span = (0.0, self.length)
        right, left = np.clip(self.offset + np.array([-0.5, 0.5]) * self.width, *y_span)
        rims = [
            Box.from_bounds(x_span, rim, (bottom, 0.0))
            for rim in ((y_span[0], right), (left, y_span[1]))
            if np.ptp(rim)
        ]
        pit = Box.from_bounds(x_span, y_span, (bottom, -scale * self.depth))
        return SectionGeometry([pit, *rims], Pose(self.length), x_span, scale * self.depth)


class Slope(UserSchema):
    """A ramp."""

    length: Length
    angle: Angle
    direction: Direction = "up"

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        height_change = (
            context.scale * self.length * np.tan(np.radians(self.angle)) * (1 if self.direction == "up" else -1)
        )
        ramp = Box.from_ramp((0.0, self.length), context.y_span, (0.0, height_change), 0.05)
        return SectionGeometry([ramp], Pose(self.length, z=height_change), (0.0, self.length))


class QuarterTurn(UserSchema):
    """A square landing that turns by 90 degrees."""

    side: Side

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        geometry = _build_quarter_turn(context)
        return geometry if self.side == "left" else geometry.create_mirror_image()


class HalfTurn(UserSchema):
    """A landing that turns by 180 degrees, around one wall."""

    side: Side
    depth: Width = 1.2

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        right, half_width = context.y_span
        spacing = 2 * half_width + WALL_THICKNESS_M
        left = spacing + half_width
        # The line crosses beyond the middle, which leaves room to align with the next riser.
        crossing = (self.depth + WALL_THICKNESS_M) / 2
        outer_walls = [
            ((0.0, self.depth), (right - WALL_THICKNESS_M, right)),
            ((self.depth, self.depth + WALL_THICKNESS_M), (right - WALL_THICKNESS_M, left + WALL_THICKNESS_M)),
            ((0.0, self.depth), (left, left + WALL_THICKNESS_M)),
        ]
        geometry = SectionGeometry(
            [Box.from_bounds((0.0, self.depth), (right, left), (context.bottom, 0.0))],
            Pose(y=spacing, yaw=np.pi),
            width=max(2 * crossing, spacing),
            corners=((crossing, 0.0), (crossing, spacing)),
            wall_spans={"right": outer_walls},
        )
        return geometry if self.side == "left" else geometry.create_mirror_image()


class Winders(UserSchema):
    """Tapered steps that turn by 90 degrees in a square, including the top tread."""

    rise: Rise
    side: Side
    count: Annotated[int, Field(ge=2, le=4)] = 3
    direction: Direction = "up"
    nosing: SmallLength = 0.0
    thickness: Thickness = TREAD_THICKNESS_M

    @model_validator(mode="after")
    def _check_fields(self) -> Winders:
        if self.nosing and self.thickness >= self.rise:
            raise ValueError("thickness must be less than the rise")
        return self

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry."""
        landing = _build_quarter_turn(context)
        radius = landing.end.y
        rise = context.scale * self.rise
        height_change = self.count * rise
        is_up = self.direction == "up"
        heights = rise * np.arange(self.count + 1) - (0.0 if is_up else height_change)
        side_length = radius + context.y_span[1]
        boxes = build_winders(side_length, heights, context.bottom, self.nosing, context.scale * self.thickness)
        if is_up:
            boxes = [box.transform(Pose(y=radius, yaw=-np.pi / 2)) for box in boxes]
        else:
            boxes = [box.reflect_x().transform(Pose(y=radius, yaw=np.pi)) for box in boxes]

        # One corner on each tread, so that the line crosses every step edge at a right angle.
        step_angle = np.pi / 2 / self.count
        angles = step_angle * (np.arange(self.count) + 0.5)
        corner_radius = radius / np.cos(step_angle / 2)
        corners = tuple((corner_radius * np.sin(angle), radius - corner_radius * np.cos(angle)) for angle in angles)
        tread = 2 * radius * np.tan(step_angle / 2)
        step_edges = tuple(tread * (np.arange(self.count) + (not is_up)))
        geometry = replace(
            landing,
            boxes=boxes,
            end=landing.end._replace(z=height_change if is_up else -height_change),
            obstacles=(step_edges[0], step_edges[-1]),
            rise=rise,
            step_edges=step_edges,
            width=2 * (np.sqrt(2) * side_length - radius),
            corners=corners,
        )
        return geometry if self.side == "left" else geometry.create_mirror_image()


class Obstacle(UserSchema):
    """A ledge or a wall across the route, too tall to climb. The ground beyond it stays at its height."""

    height: Annotated[float, make_quantity_type(LENGTH_UNITS, 0.3, 3.0)]

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry, which ``context.scale`` does not lower to a climbable height."""
        return SectionGeometry([], Pose(z=self.height), (0.0, 0.0), self.height)


def _build_quarter_turn(context: BuildContext) -> SectionGeometry:
    """Returns a level left turn about the middle of the inner wall's end."""
    right, half_width = context.y_span
    radius = half_width + WALL_THICKNESS_M / 2
    depth = radius + half_width
    outer_walls = [
        ((0.0, depth), (right - WALL_THICKNESS_M, right)),
        ((depth, depth + WALL_THICKNESS_M), (right - WALL_THICKNESS_M, radius)),
    ]
    return SectionGeometry(
        [Box.from_bounds((0.0, depth), (right, radius), (context.bottom, 0.0))],
        Pose(radius, radius, yaw=np.pi / 2),
        width=2 * radius,
        corners=((radius, 0.0),),
        wall_spans={"right": outer_walls},
    )
