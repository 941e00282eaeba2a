"""Generators of the terrain types for training and evaluation.

Each course is symmetric about x = 0, so that a robot which reverses meets the same obstacle. ``size`` is the side
of the tile and ``obstacle_start`` the distance from its center to the first obstacle, in meters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, pairwise

import numpy as np

from .ground import Box, HeightField, Span, Tile
from .stairs import TREAD_THICKNESS_M, build_steps

GROUND_DEPTH_M = 0.5
"""How far solid ground reaches below its lowest surface [m]."""
WALL_HEIGHT_M = 1.5
"""Height of a wall above the highest surface beside it."""
WALL_THICKNESS_M = 0.1
HEIGHT_FIELD_CELL_SIZE_M = 0.25


def build_flat(size: float) -> Tile:
    """Returns a tile of level ground."""
    span = (-size / 2, size / 2)
    return Tile([Box.from_bounds(span, span, (-GROUND_DEPTH_M, 0.0))])


def build_flight(
    size: float,
    obstacle_start: float,
    rises: Sequence[float] | np.ndarray,
    tread: float,
    open_tread_thickness: float | None = None,
    nosing: float = 0.0,
    width: float | None = None,
) -> Tile:
    """Returns a tile with a flight of steps and then a landing.

    Args:
        size: The side of the tile.
        obstacle_start: The x of the first step edge.
        rises: The rise of each step. Negative rises lead down.
        tread: The distance between step edges.
        open_tread_thickness: If given, treads have this thickness and no risers.
        nosing: How far each tread overhangs its riser.
        width: If given, the clear width between two walls that run the length of the tile.
    """
    span = (-size / 2, size / 2)
    rise = float(abs(np.mean(rises)))
    edges = np.append(obstacle_start + tread * np.arange(len(rises)), size / 2)
    tops = np.cumsum(rises)
    heights = np.concatenate([tops[::-1], [0.0], tops])
    bottom = heights.min() - GROUND_DEPTH_M
    thickness = open_tread_thickness or min(TREAD_THICKNESS_M, np.abs(rises).max() / 2)
    boxes = build_steps(
        np.append(-edges[::-1], edges), heights, span, bottom, nosing, thickness, open_tread_thickness is not None
    )
    tile = Tile(boxes, obstacle_start=obstacle_start, obstacle_end=edges[-2], rise=rise)
    if width is None:
        return tile
    y_spans = [(side * width / 2, side * (width / 2 + WALL_THICKNESS_M)) for side in (1, -1)]
    walls = [Box.from_bounds(span, y_span, (bottom, heights.max() + WALL_HEIGHT_M)) for y_span in y_spans]
    return replace(tile, walls=walls, width=width)


def build_step(size: float, obstacle_start: float, depth: float, rises: tuple[float, float], track: float) -> Tile:
    """Returns a tile with a step, ``depth`` long in x. Unequal ``rises`` alternate in strips ``track`` wide."""
    obstacle_end = obstacle_start + depth
    strip_count = int(size / 2 / track)
    y_edges = (-size / 2, size / 2) if rises[0] == rises[1] else track * np.arange(-strip_count, strip_count + 1)
    boxes = [
        Box.from_bounds((obstacle_start, obstacle_end), y_span, (-GROUND_DEPTH_M, rise))
        for y_span, rise in zip(pairwise(y_edges), cycle(rises))
        if rise
    ]
    return Tile(
        [*build_flat(size).boxes, *_add_mirror_images(boxes)],
        obstacle_start=obstacle_start,
        obstacle_end=obstacle_end,
        rise=max(rises),
    )


def build_holes(size: float, obstacle_start: float, depth: float, width: float, spans: Sequence[Span]) -> Tile:
    """Returns a tile with a row of holes, ``width`` long in x, one for each ascending interval of y in ``spans``."""
    span = (-size / 2, size / 2)
    obstacle_end = obstacle_start + width
    z_span = (-depth - GROUND_DEPTH_M, 0.0)
    solid_y_spans = np.reshape([span[0], *np.ravel(spans), span[1]], (-1, 2))
    outer_boxes = [
        Box.from_bounds((obstacle_start, obstacle_end), span, (z_span[0], -depth)),
        *(Box.from_bounds((obstacle_start, obstacle_end), tuple(y_span), z_span) for y_span in solid_y_spans),
        Box.from_bounds((obstacle_end, size / 2), span, z_span),
    ]
    return Tile(
        [Box.from_bounds((-obstacle_start, obstacle_start), span, z_span), *_add_mirror_images(outer_boxes)],
        obstacle_start=obstacle_start,
        obstacle_end=obstacle_end,
        rise=depth,
    )


def build_slope(size: float, obstacle_start: float, length: float, grade: float) -> Tile:
    """Returns a tile with a ramp, ``length`` long in x and with ``grade`` as rise over run, and then a landing."""
    span = (-size / 2, size / 2)
    obstacle_end = obstacle_start + length
    top = grade * length
    platform = Box.from_bounds((-obstacle_start, obstacle_start), span, (-GROUND_DEPTH_M, 0.0))
    outer_boxes = [
        Box.from_ramp((obstacle_start, obstacle_end), span, (0.0, top), GROUND_DEPTH_M),
        Box.from_bounds((obstacle_end, size / 2), span, (top - GROUND_DEPTH_M, top)),
    ]
    return Tile([platform, *_add_mirror_images(outer_boxes)], obstacle_start=obstacle_start, obstacle_end=obstacle_end)


def build_rough_slope(
    size: float, obstacle_start: float, length: float, grade: float, roughness: float, rng: np.random.Generator
) -> Tile:
    """Returns :func:`build_slope`'s shape as a height field, with uniform noise of peak-to-peak ``roughness``."""
    obstacle_end = obstacle_start + length
    distance = np.abs(np.linspace(-size / 2, size / 2, round(size / HEIGHT_FIELD_CELL_SIZE_M) + 1))[:, None]
    is_on_slope = (distance > obstacle_start) & (distance < obstacle_end)
    noise = rng.uniform(-roughness / 2, roughness / 2, (distance.size, distance.size))
    heights = grade * np.clip(distance - obstacle_start, 0.0, length) + noise * is_on_slope
    height_field = HeightField(heights, HEIGHT_FIELD_CELL_SIZE_M)
    return Tile(height_field=height_field, obstacle_start=obstacle_start, obstacle_end=obstacle_end)


def build_blocks(
    size: float, obstacle_start: float, length: float, heights: tuple[float, float], rng: np.random.Generator
) -> Tile:
    """Returns a tile with random blocks, 0.5 to 1.5 m across, that cover half of a strip ``length`` long in x."""
    cell_size = 0.1
    is_covered = np.zeros((round(length / cell_size), round(size / cell_size)), dtype=bool)
    origin = np.array([obstacle_start, -size / 2])
    blocks = []
    while is_covered.mean() < 0.5:
        extent = rng.integers(5, 16, size=2)
        low = rng.integers(0, is_covered.shape - extent + 1)
        high = low + extent
        is_covered[low[0] : high[0], low[1] : high[1]] = True
        x_span, y_span = zip(origin + low * cell_size, origin + high * cell_size, strict=True)
        blocks.append(Box.from_bounds(x_span, y_span, (-GROUND_DEPTH_M, rng.uniform(*heights))))
    return Tile(
        [*build_flat(size).boxes, *_add_mirror_images(blocks)],
        obstacle_start=obstacle_start,
        obstacle_end=obstacle_start + length,
        rise=heights[1],
    )


def _add_mirror_images(boxes: list[Box]) -> list[Box]:
    return [*boxes, *(box.reflect_x() for box in boxes)]
