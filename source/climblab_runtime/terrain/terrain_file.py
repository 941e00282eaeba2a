"""A user's terrain file, and the one geometry that it gives in every simulator. docs/own.md lists its keys."""

from __future__ import annotations

import json
from itertools import combinations
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import UserSchema

from .center_line import CenterLine
from .courses import GROUND_DEPTH_M, WALL_HEIGHT_M, WALL_THICKNESS_M
from .ground import Box, Pose, Span, Tile
from .sections import (
    MAX_LENGTH_M,
    TO_LOWER_CASE,
    BuildContext,
    Flight,
    HalfTurn,
    Hole,
    Kerb,
    Landing,
    Obstacle,
    QuarterTurn,
    SectionGeometry,
    Slope,
    Width,
    Winders,
)

DROP_HEIGHT_M = 1.5
"""From the lowest part of the route to the floor beside it."""
MARGIN_M = 2.0
"""The minimum distance between the sections and the tile's edge."""


def _omit_if_none() -> Any:
    """Keeps an unused key out of the JSON, which must still equal that in a checkpoint from before the key existed."""
    return Field(None, exclude_if=lambda value: value is None)


class Section(UserSchema):
    """One entry of ``sections``."""

    flight: Flight | None = None
    landing: Landing | None = None
    kerb: Kerb | None = None
    hole: Hole | None = None
    slope: Slope | None = None
    quarter_turn: QuarterTurn | None = _omit_if_none()
    half_turn: HalfTurn | None = _omit_if_none()
    winders: Winders | None = _omit_if_none()
    obstacle: Obstacle | None = _omit_if_none()

    @model_validator(mode="after")
    def _check_fields(self) -> Section:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"a section is exactly one of {', '.join(type(self).model_fields)}")
        return self

    def build_geometry(self, context: BuildContext) -> SectionGeometry:
        """Returns the section's geometry in its own frame."""
        return next(value for _, value in self if value).build_geometry(context)


class _PlacedSection(NamedTuple):
    geometry: SectionGeometry
    start: Pose
    progress: float

    @property
    def end(self) -> Pose:
        return self.start.compose(self.geometry.end)


class Terrain(UserSchema):
    """A route of sections. Its methods take ``obstacle_start``, the x at which the first section starts [m]."""

    format_version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=60)] = "own terrain"
    friction: Annotated[float, Field(ge=0.05, le=2.0)] | None = None
    width: Width | None = _omit_if_none()
    walls: Annotated[Literal["both", "left", "right"], TO_LOWER_CASE] | None = _omit_if_none()
    sections: Annotated[tuple[Section, ...], Field(min_length=1, max_length=100)]

    @model_validator(mode="after")
    def _check_fields(self) -> Terrain:
        if not self.width and (self.walls or self.quarter_turn_count):
            raise ValueError("walls, turns and winders need a width at the top level of the file")
        if self.width and any(section.flight and section.flight.width for section in self.sections):
            raise ValueError("give a width either at the top level or for flights, not both")
        if any(section.obstacle for section in self.sections[:-1]):
            raise ValueError("an obstacle must be the last section")
        if self.length > MAX_LENGTH_M:
            raise ValueError(f"the sections are {self.length:g} m long, and the limit is {MAX_LENGTH_M:g} m")
        if not any(placed.geometry.obstacles for placed in self._place_sections(0.0)):
            raise ValueError("the sections have nothing to climb")
        if self.quarter_turn_count and self._has_self_intersection():
            raise ValueError("seen from above, the route crosses itself or the ground that leads to or from it")
        return self

    @classmethod
    def from_json(cls, text: str) -> Terrain:
        """Reads the description that a checkpoint stores."""
        try:
            return cls.model_validate(json.loads(text))
        except ValueError:
            raise InputError("The terrain's description is corrupt.") from None

    @property
    def length(self) -> float:
        """The length of the center line [m]."""
        return sum(placed.geometry.length for placed in self._place_sections(0.0))

    @property
    def quarter_turn_count(self) -> int:
        """The number of 90 degree turns. A half turn counts as two."""
        return sum(
            bool(section.quarter_turn or section.winders) + 2 * bool(section.half_turn) for section in self.sections
        )

    @property
    def ends_at_obstacle(self) -> bool:
        """Whether the last section is too tall to climb."""
        return self.sections[-1].obstacle is not None

    def compute_tile_size(self, obstacle_start: float) -> float:
        """Returns the side length of the smallest tile that contains the route [m]."""
        extent = 0.0
        for placed in self._place_sections(obstacle_start):
            vertices = [placed.end, *(placed.start.compose(Pose(*corner)) for corner in placed.geometry.corners)]
            extent = max(extent, np.abs([vertex[:2] for vertex in vertices]).max())
        return 2 * float(np.ceil(extent + max(MARGIN_M, self.width or 0.0)))

    def build_tile(self, size: float, obstacle_start: float, scale: float = 1.0) -> Tile:
        """Builds the tile. ``scale`` multiplies every height, for the easier levels of a curriculum."""
        tile_span = (-size / 2, size / 2)
        y_span = (-self.width / 2, self.width / 2) if self.width else tile_span
        route = self._place_sections(obstacle_start, scale)
        end = route[-1].end
        bottom = min(0.0, *(placed.end.z for placed in route)) - DROP_HEIGHT_M
        exit_length = size / 2 - end.x * np.cos(end.yaw) - end.y * np.sin(end.yaw)

        boxes = [
            Box.from_bounds(tile_span, tile_span, (bottom - GROUND_DEPTH_M, bottom)),
            Box.from_bounds((-size / 2, obstacle_start), y_span, (bottom, 0.0)),
        ]
        for section, placed in zip(self.sections, route, strict=True):
            geometry = section.build_geometry(BuildContext(y_span, bottom - placed.start.z, scale))
            boxes += [box.transform(placed.start) for box in geometry.boxes]
        boxes.append(Box.from_bounds((0.0, exit_length), y_span, (bottom - end.z, 0.0)).transform(end))

        top = max(0.0, *(placed.end.z for placed in route)) + WALL_HEIGHT_M
        obstacles = [progress + edge for geometry, _, progress in route for edge in geometry.obstacles or ()]
        section_widths = [
            (progress, progress + geometry.length, geometry.width) for geometry, _, progress in route if geometry.width
        ]
        return Tile(
            boxes,
            obstacle_start=obstacles[0],
            obstacle_end=obstacles[-1],
            rise=max(placed.geometry.rise for placed in route),
            width=self.width or min((width for *_, width in section_widths), default=np.inf),
            walls=self._build_walls(route, Pose(-size / 2), exit_length, (bottom, top)),
            center_line=_build_center_line(route),
            steps=tuple(
                (progress + edge, np.sign(geometry.end.z))
                for geometry, _, progress in route
                for edge in geometry.step_edges
            ),
            widths=(*section_widths, (-np.inf, np.inf, self.width or np.inf)),
            obstacle_floor=route[-1].start.z if self.ends_at_obstacle else None,
        )

    def find_longest_flight(self, obstacle_start: float) -> Span:
        """Returns the progress at the first and last obstacle of the section in which they are furthest apart."""
        spans = [
            (progress + geometry.obstacles[0], progress + geometry.obstacles[1])
            for geometry, _, progress in self._place_sections(obstacle_start)
            if geometry.obstacles
        ]
        return max(spans, key=lambda span: round(span[1] - span[0], 6))

    def _place_sections(self, obstacle_start: float, scale: float = 1.0) -> list[_PlacedSection]:
        """Lays out the sections. Their boxes do not yet have their final depth or, if unbounded, width."""
        half_width = (self.width or 2.0) / 2
        context = BuildContext((-half_width, half_width), -99.0, scale)
        route = []
        start = Pose(obstacle_start)
        progress = obstacle_start
        for section in self.sections:
            route.append(_PlacedSection(section.build_geometry(context), start, progress))
            start = route[-1].end
            progress += route[-1].geometry.length
        return route

    def _build_walls(self, route: list[_PlacedSection], start: Pose, exit_length: float, z_span: Span) -> list[Box]:
        """Returns one box for each side of each straight run, so that a robot meets no seams along it."""
        if not (self.width and self.walls):
            return []
        half_width = self.width / 2
        y_spans = {
            "left": (half_width, half_width + WALL_THICKNESS_M),
            "right": (-half_width - WALL_THICKNESS_M, -half_width),
        }
        sides = [side for side in y_spans if self.walls in (side, "both")]
        footprints = [
            (pose, (0.0, length), y_spans[side])
            for pose, length in _find_straight_runs(route, start, exit_length)
            for side in sides
        ]
        for geometry, pose, _ in route:
            footprints += [
                (pose, *spans) for side, walls in geometry.wall_spans.items() if side in sides for spans in walls
            ]
        return [Box.from_bounds(x, y, z_span).transform(pose._replace(z=0.0)) for pose, x, y in footprints]

    def _has_self_intersection(self) -> bool:
        """Tests the footprints of the straight runs and of the turns, which are all aligned with x and y."""
        half_width = (self.width or 0.0) / 2
        route = self._place_sections(0.0)
        footprints = [
            Box.from_bounds((0.0, length), (-half_width, half_width), (0.0, 1.0)).transform(pose)
            for pose, length in _find_straight_runs(route, Pose(-2 * MAX_LENGTH_M), 2 * MAX_LENGTH_M)
        ]
        footprints += [geometry.boxes[0].transform(pose) for geometry, pose, _ in route if geometry.corners]
        return any(
            (np.abs(np.subtract(one.center, other.center)) < one.extent + other.extent - 1e-6)[:2].all()
            for one, other in combinations(footprints, 2)
        )


def _find_straight_runs(route: list[_PlacedSection], start: Pose, exit_length: float) -> list[tuple[Pose, float]]:
    """Returns the start and length of each run between turns, from ``start`` to ``exit_length`` past the route."""
    runs = []
    for placed in route:
        if placed.geometry.corners:
            runs.append((start, start.measure_distance(placed.start)))
            start = placed.end
    runs.append((start, start.measure_distance(route[-1].end) + exit_length))
    return [(pose, length) for pose, length in runs if length > 1e-6]


def _build_center_line(route: list[_PlacedSection]) -> CenterLine:
    corners = [start.compose(Pose(*corner))[:2] for geometry, start, _ in route for corner in geometry.corners]
    if not corners:
        return CenterLine()
    turns = tuple((progress, progress + geometry.length) for geometry, _, progress in route if geometry.corners)
    return CenterLine(((0.0, 0.0), *corners, route[-1].end.compose(Pose(1.0))[:2]), turns)
