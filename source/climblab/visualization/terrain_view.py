"""Draws one tile, with the edges, grid and colors that show its relief from any side."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from climblab.terrains.meshes import build_box_mesh, build_height_field_mesh
from climblab_runtime.terrain.ground import Box, HeightField, Tile

if TYPE_CHECKING:
    from viser import SceneApi

LOW_COLOR = np.array([110, 135, 165])
HIGH_COLOR = np.array([205, 205, 195])
SLOPE_COLOR = (205, 165, 105)
WALL_COLOR = (120, 160, 220)
EDGE_COLOR = (30, 30, 30)
GRID_COLOR = (115, 115, 115)
LINE_OFFSET = 0.004
"""How far lines are above their surface, against z-fighting, as a fraction of the grid spacing."""
MAX_SEGMENT_CELL_COUNT = 3
"""Lines are divided into segments of this many grid cells: one that passes behind the camera gets a wrong depth."""
_CORNERS = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
TOP_EDGES = np.stack([_CORNERS, np.roll(_CORNERS, 1, axis=0)], axis=1)
VERTICAL_EDGES = np.stack([_CORNERS, _CORNERS * (1, 1, -1)], axis=1)


class TerrainView:
    """The scene node ``name`` and its children. ``grid_spacing`` is in meters."""

    def __init__(self, scene: SceneApi, name: str, tile: Tile, grid_spacing: float) -> None:
        self.tile = tile
        self.frame = scene.add_frame(name, show_axes=False)
        origin = np.zeros(3)
        self._centers = np.reshape([box.center for box in tile.boxes], (-1, 3))
        self._half_sizes = np.reshape([box.half_size for box in tile.boxes], (-1, 3))
        self._rotations = np.reshape([box.rotation for box in tile.boxes], (-1, 3, 3))
        self._tops = np.array([box.center[2] + box.extent[2] for box in tile.boxes]).round(4)
        levels, level_indices = np.unique(self._tops, return_inverse=True)
        self._box_meshes = []
        for index, (box, level_index) in enumerate(zip(tile.boxes, level_indices, strict=True)):
            color = SLOPE_COLOR if box.grade else _compute_level_color(level_index, len(levels))
            mesh = build_box_mesh([(box, origin)])
            self._box_meshes.append(
                scene.add_mesh_simple(f"{name}/box_{index}", mesh.vertices, mesh.faces, color=color, flat_shading=True)
            )
        if tile.walls:
            mesh = build_box_mesh([(wall, origin) for wall in tile.walls])
            scene.add_mesh_simple(
                f"{name}/walls", mesh.vertices, mesh.faces, color=WALL_COLOR, opacity=0.12, flat_shading=True
            )
        grid = [_build_box_grid(box, grid_spacing) for box in tile.boxes]
        edges = [_build_box_edges(box) for box in tile.boxes + tile.walls]
        if tile.height_field:
            mesh = build_height_field_mesh(tile.height_field, origin)
            scene.add_mesh_simple(f"{name}/field", mesh.vertices, mesh.faces, color=SLOPE_COLOR, flat_shading=True)
            grid.append(_build_height_field_grid(tile.height_field, grid_spacing))
        for label, segments, color, thickness in (("grid", grid, GRID_COLOR, 1.0), ("edges", edges, EDGE_COLOR, 1.5)):
            if segments:
                scene.add_line_segments(
                    f"{name}/{label}",
                    subdivide_segments(np.concatenate(segments), MAX_SEGMENT_CELL_COUNT * grid_spacing),
                    color,
                    thickness=thickness,
                    thickness_units="screen",
                    position=(0.0, 0.0, LINE_OFFSET * grid_spacing),
                )

    def hide_occluders(self, target: np.ndarray, cameras: list[np.ndarray]) -> None:
        """Leaves only the lines of each box that reaches above ``target`` and hides it from one of ``cameras``."""
        is_occluding = np.zeros(len(self._tops), bool)
        for camera in cameras:
            # The samples and their margins form a cone from the target to the camera.
            fractions = np.linspace(0.15, 1.0, 12)[:, None, None]
            offsets = target + fractions * (camera - target) - self._centers
            distances = np.abs(np.einsum("sbi,bij->sbj", offsets, self._rotations)) - self._half_sizes
            margins = 0.25 * np.linalg.norm(camera - target) * fractions
            is_occluding |= (distances < margins).all(axis=2).any(axis=0)
        for mesh, is_hidden in zip(self._box_meshes, is_occluding & (self._tops > target[2]), strict=True):
            mesh.visible = not is_hidden


def _compute_level_color(level_index: int, level_count: int) -> tuple[int, int, int]:
    """Higher levels are lighter, and consecutive levels alternate in brightness."""
    fraction = (level_index + 1) / level_count
    color = (LOW_COLOR + fraction * (HIGH_COLOR - LOW_COLOR)) * (1.0 - 0.15 * (level_index % 2))
    return tuple(color.astype(int).tolist())


def subdivide_segments(segments: np.ndarray, max_length: float) -> np.ndarray:
    """Returns ``segments``, shape (segments, 2, 3), divided into parts no longer than ``max_length``."""
    counts = np.ceil(np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1) / max_length).astype(int)
    polylines = (np.linspace(start, end, count + 1) for (start, end), count in zip(segments, counts, strict=True))
    return np.concatenate([np.stack([points[:-1], points[1:]], axis=1) for points in polylines])


def _build_box_edges(box: Box) -> np.ndarray:
    """Returns the top and vertical edges of ``box``, shape (segments, 2, 3)."""
    return (np.concatenate([TOP_EDGES, VERTICAL_EDGES]) * box.half_size) @ box.rotation.T + box.center


def _build_box_grid(box: Box, spacing: float) -> np.ndarray:
    """Returns grid lines on the top of ``box``, which continue those of its neighbors, shape (segments, 2, 3)."""
    center = box.center @ box.rotation
    segments = []
    for axis in (0, 1):
        low, high = (center[axis] + np.array([-1, 1]) * box.half_size[axis]) / spacing
        coordinates = spacing * np.arange(np.ceil(low), high)
        lines = np.tile(center + _CORNERS[[0, 2]] * box.half_size, (len(coordinates), 1, 1))
        lines[..., axis] = coordinates[:, None]
        segments.append(lines)
    return np.concatenate(segments) @ box.rotation.T


def _build_height_field_grid(field: HeightField, spacing: float) -> np.ndarray:
    """Returns the rows and columns of ``field`` that are about ``spacing`` apart, shape (segments, 2, 3)."""
    points = build_height_field_mesh(field, np.zeros(3)).vertices.reshape(*field.heights.shape, 3)
    stride = max(round(spacing / field.cell_size), 1)
    polylines = (points[::stride], points.swapaxes(0, 1)[::stride])
    return np.concatenate([np.stack([lines[:, :-1], lines[:, 1:]], axis=2).reshape(-1, 2, 3) for lines in polylines])
