"""Generates the stairwells, drops, obstacles and open floors of navigation. Lengths are in meters."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from climblab_runtime.robots.wheeled_biped.trials import create_terrain_trial
from climblab_runtime.terrain import courses
from climblab_runtime.terrain.courses import GROUND_DEPTH_M, WALL_THICKNESS_M
from climblab_runtime.terrain.ground import Box, Pose, Span, Tile
from climblab_runtime.terrain.terrain_file import Terrain

TILE_SIZE_M = 18.0
STAIRWELL_TURNS = {"straight": None, "quarter": "quarter_turn", "half": "half_turn"}
"""The terrain section between the flights, for each kind of stairwell."""
STEP_COUNT_RANGE = (12, 20)
MAX_FLIGHT_STEP_COUNT = 14
"""In a stairwell that turns."""
MAX_PITCH_DEG = 41.0
MAX_WIDTH_M = 1.4
LANDING_DEPTH_M = 1.2
"""Of a half turn, unless the flights are wider."""
START_DISTANCE_RANGE_M = (1.0, 2.0)
"""From the leading wheel's center to the first step or hazard. The route starts at the larger distance."""
GOAL_DISTANCE_M = 1.5
"""From the last step, or a hazard, to the last waypoint."""
WAYPOINT_ERROR_M = 0.4
"""In a stairwell, each waypoint is a uniform sample of a disc of this radius about the true one."""
MAX_ROUTE_LENGTH = 4
"""The number of waypoints in the longest generated route."""
SLAB_THICKNESS_M = 0.05
"""Of a floor that another one passes under."""
PARAPET_HEIGHT_M = 1.0
"""Of the wall that may face the hall beside a stairwell."""
MAX_HAZARD_ANGLE_DEG = 30.0
"""Between a route and the normal of its hazard."""


class StairCode(NamedTuple):
    """The dimensions that a building code allows. Where it sets no bound, the bound is a common value."""

    rise: Span
    tread: Span
    min_width: float


STAIR_CODES = (
    StairCode((0.102, 0.178), (0.279, 0.35), 1.118),
    StairCode((0.14, 0.196), (0.254, 0.32), 0.914),
    StairCode((0.15, 0.22), (0.22, 0.3), 0.9),
    StairCode((0.14, 0.2), (0.23, 0.37), 0.9),
    StairCode((0.14, 0.2), (0.22, 0.32), 0.9),
)
"""Public and private in the US, and private in the UK, Germany and China."""
LAYOUT_DTYPE = np.dtype(
    [
        ("rise", float),  # negative for a descent, and zero without stairs
        ("flights", float, (2, 2)),  # the progress at each flight's first and last edge; a single one is repeated
        ("width", float),
        ("floor_height", float),  # at the route's end
        ("hazard_height", float),  # negative for a drop, and zero without a hazard
        ("hazard_x", float),
        ("hazard_y", float, 2),
    ]
)
"""What the teacher and the scorer know about a building."""


@dataclass(frozen=True, kw_only=True)
class Building(Tile):
    """A tile with a true route, which starts on the x axis before ``obstacle_start``."""

    route: np.ndarray
    """Shape (waypoint_count, 2)."""
    time_limit: float = np.inf
    """Of a stairwell, by the rule for terrain files [s]."""
    layout_values: dict[str, Any] = field(default_factory=dict)
    """The fields of ``LAYOUT_DTYPE`` that are not zero."""

    @property
    def layout(self) -> np.ndarray:
        """One record of ``LAYOUT_DTYPE``."""
        layout = np.zeros((), LAYOUT_DTYPE)
        for name, value in self.layout_values.items():
            layout[name] = value
        return layout

    def sample_waypoints(self, rng: np.random.Generator) -> np.ndarray:
        """Returns the route that the robot is given. Without stairs it is exact, since nothing marks the true one."""
        radius = WAYPOINT_ERROR_M * np.sqrt(rng.random(len(self.route))) * bool(self.rise)
        angle = rng.uniform(0.0, math.tau, len(self.route))
        return self.route + (radius * [np.cos(angle), np.sin(angle)]).T


def build_stairwell(
    kind: str, direction: str, rng: np.random.Generator, step_count_range: tuple[int, int] = STEP_COUNT_RANGE
) -> Building:
    """Returns a hall, and stairs of a ``kind`` in ``STAIRWELL_TURNS`` that lead ``up`` or ``down`` from it."""
    rise, tread, width = _sample_dimensions(rng)
    step_count = int(rng.integers(*step_count_range, endpoint=True))
    first_count = {"straight": step_count, "half": (step_count + 1) // 2}.get(kind)
    if first_count is None:
        min_count = max(4, step_count - MAX_FLIGHT_STEP_COUNT)
        first_count = int(rng.integers(min_count, step_count - min_count, endpoint=True))
    nosing = rng.choice([0.0, 0.015, 0.025], p=[0.3, 0.2, 0.5])
    flight = {"rise": f"{rise} m", "tread": f"{tread} m", "nosing": f"{nosing} m", "direction": direction}
    sections: list[dict[str, Any]] = [{"flight": flight | {"count": first_count}}]
    if turn_name := STAIRWELL_TURNS[kind]:
        turn = {"side": str(rng.choice(["left", "right"]))}
        if kind == "half":
            turn["depth"] = f"{max(LANDING_DEPTH_M, width)} m"
        sections += [{turn_name: turn}, {"flight": flight | {"count": step_count - first_count}}]
    walls = str(rng.choice(["both", "left", "right"], p=[0.5, 0.25, 0.25]))
    hall_end = -first_count * tread * (1.0 if turn_name else 0.5)
    terrain = Terrain.model_validate({"width": f"{width} m", "walls": walls, "sections": sections})
    tile = terrain.build_tile(TILE_SIZE_M, hall_end)

    signed_rise = rise if direction == "up" else -rise
    floor_height = signed_rise * step_count
    # After a half turn, the other floor passes over or under the hall.
    kept_z_span = (floor_height - SLAB_THICKNESS_M, np.inf) if direction == "up" else (-np.inf, -SLAB_THICKNESS_M)
    pit, _, *boxes = tile.boxes
    boxes, wall_boxes = (
        [part for box in group for part in _clear_hall(box, hall_end, kept_z_span if kind == "half" else (0.0, 0.0))]
        for group in (boxes, tile.walls)
    )
    half_size = TILE_SIZE_M / 2
    hall_x_span = (-half_size, half_size if direction == "up" else hall_end)
    hall = Box.from_bounds(hall_x_span, (-half_size, half_size), (-SLAB_THICKNESS_M, 0.0))
    for side, sign in (("left", 1), ("right", -1)):
        if walls in (side, "both") and rng.random() < 0.5:
            y_span = (sign * (width / 2 + WALL_THICKNESS_M), sign * half_size)
            wall_boxes.append(Box.from_bounds((hall_end, hall_end + WALL_THICKNESS_M), y_span, (0.0, PARAPET_HEIGHT_M)))

    start_x = tile.obstacle_start - START_DISTANCE_RANGE_M[1]
    route = np.array([(start_x, 0.0), *tile.center_line.vertices[1:]])
    edges = np.array(tile.steps)[:, 0] - start_x
    last_segment = route[-1] - route[-2]
    missing_length = edges[-1] + GOAL_DISTANCE_M - np.hypot(*np.diff(route, axis=0).T).sum()
    route[-1] += missing_length * last_segment / np.hypot(*last_segment)
    flights = edges[[[0, first_count - 1], [first_count % step_count, -1]]]
    return Building(
        [pit, hall, *boxes],
        obstacle_start=tile.obstacle_start,
        obstacle_end=tile.obstacle_end,
        rise=rise,
        walls=wall_boxes,
        route=route,
        time_limit=create_terrain_trial(terrain).seconds,
        layout_values={"rise": signed_rise, "flights": flights, "width": width, "floor_height": floor_height},
    )


def build_hazard(height_range: Span, rng: np.random.Generator, follows_stairs: bool = False) -> Building:
    """Returns a route that leads at an obstacle, or at a drop if the heights are negative.

    The height is log-uniform in ``height_range``. With ``follows_stairs``, a short flight and a landing precede it.
    """
    height = math.copysign(math.exp(rng.uniform(*np.log(np.sort(np.abs(height_range))))), height_range[0])
    half_size = TILE_SIZE_M / 2
    y_span = (-half_size, half_size)
    if follows_stairs:
        building = build_stairwell("straight", str(rng.choice(["up", "down"])), rng, step_count_range=(3, 5))
        hazard_x = building.obstacle_end + rng.uniform(1.3, 2.0)
        route = np.array([building.route[0], (hazard_x + GOAL_DISTANCE_M, 0.0)])
    else:
        hazard_x = 0.0
        angle = math.radians(MAX_HAZARD_ANGLE_DEG) * rng.uniform(-1, 1)
        route_x = np.array([-START_DISTANCE_RANGE_M[1], GOAL_DISTANCE_M])
        route = np.column_stack([route_x, math.tan(angle) * (route_x + np.mean(START_DISTANCE_RANGE_M))])
        building = Building(courses.build_flat(TILE_SIZE_M).boxes, obstacle_start=hazard_x, route=route)
        if height > 0 and rng.random() < 0.5:
            center = np.interp(hazard_x, *route.T)
            y_span = (center - rng.uniform(0.3, 1.0), center + rng.uniform(0.3, 1.0))

    *boxes, floor = building.boxes
    low, high = floor.center - floor.extent, floor.center + floor.extent
    if height < 0:
        floor = Box.from_bounds((low[0], hazard_x), (low[1], high[1]), (min(low[2], high[2] + height), high[2]))
    top = high[2] + height
    x_span = (hazard_x, half_size if height < 0 else hazard_x + rng.uniform(0.3, 2.0))
    hazard = Box.from_bounds(x_span, y_span, (min(top, high[2]) - GROUND_DEPTH_M, top))
    values = building.layout_values | {"hazard_height": height, "hazard_x": hazard_x, "hazard_y": y_span}
    return replace(building, boxes=[*boxes, floor, hazard], obstacle_end=hazard_x, route=route, layout_values=values)


def build_open_floor(rng: np.random.Generator) -> Building:
    """Returns level ground with a random route, which may start in any direction."""
    poses = [Pose(yaw=rng.uniform(-math.pi, math.pi) * rng.random())]
    for _ in range(rng.integers(1, MAX_ROUTE_LENGTH)):
        poses.append(poses[-1].compose(Pose(rng.uniform(0.8, 2.5), yaw=rng.uniform(-2.2, 2.2))))
    route = np.array(poses)[:, :2]
    obstacle_start = float(np.mean(START_DISTANCE_RANGE_M))
    return Building(courses.build_flat(TILE_SIZE_M).boxes, obstacle_start=obstacle_start, route=route)


def _sample_dimensions(rng: np.random.Generator) -> tuple[float, float, float]:
    """Returns a rise, a tread and a width that one of ``STAIR_CODES`` allows, to the millimeter."""
    code = STAIR_CODES[rng.integers(len(STAIR_CODES))]
    while True:
        rise, tread, width = rng.uniform(*np.transpose([code.rise, code.tread, (code.min_width, MAX_WIDTH_M)])).round(3)
        if math.degrees(math.atan2(rise, tread)) <= MAX_PITCH_DEG:
            return rise, tread, width


def _clear_hall(box: Box, hall_end: float, kept_z_span: Span) -> list[Box]:
    """Returns the parts of an axis-aligned ``box`` that are beyond the x ``hall_end``, or within ``kept_z_span``."""
    extent = box.extent
    x_span, y_span, z_span = zip(box.center - extent, box.center + extent, strict=True)
    if x_span[0] > hall_end - 1e-6:
        return [box]
    parts = [
        ((x_span[0], min(x_span[1], hall_end)), y_span, tuple(np.clip(z_span, *kept_z_span))),
        ((hall_end, x_span[1]), y_span, z_span),
    ]
    return [Box.from_bounds(*spans) for spans in parts if np.diff(spans).min() > 1e-6]
