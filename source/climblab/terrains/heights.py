"""A lookup table of terrain heights, which is the same on every backend and much faster than ray casting."""

from __future__ import annotations

import numpy as np
import torch
from scipy.interpolate import make_interp_spline

from climblab_runtime.terrain.ground import Tile

CELL_SIZE_M = (0.02, 0.05)
"""The resolution in x, which crosses the risers, and in y."""
EDGE_TOLERANCE_M = 1e-9
"""A cell center this close to the edge of a box is on the box."""


class HeightMap:
    """The height of the walking surface, without walls, at the center of each cell."""

    def __init__(self, tiles: list[list[Tile]], size: float, device: str) -> None:
        """``tiles`` is indexed [x, y], and the grid is centered on the world's origin."""
        cell_counts = [round(size / cell_size) for cell_size in CELL_SIZE_M]
        x, y = ((np.arange(count) + 0.5) * size / count - size / 2 for count in cell_counts)
        heights = torch.from_numpy(np.block([[_rasterize_tile(tile, x, y) for tile in row] for row in tiles]))
        self._heights = heights.flatten().to(device)
        self._shape = heights.shape
        self._cells_per_meter = [count / size for count in cell_counts]

    def __call__(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """Returns the heights at the world coordinates ``x`` and ``y`` [m], which are clamped to the terrain."""
        row, column = (
            (coordinate * cells_per_meter + count / 2).long().clamp_(0, count - 1)
            for coordinate, cells_per_meter, count in zip((x, y), self._cells_per_meter, self._shape, strict=True)
        )
        return self._heights.take(column.add_(row, alpha=self._shape[1]))


def _rasterize_tile(tile: Tile, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    heights = np.full((x.size, y.size), -np.inf, dtype=np.float32)
    if tile.height_field:
        along_x = make_interp_spline(tile.height_field.axes[0], tile.height_field.heights, k=1)(x)
        heights[:] = make_interp_spline(tile.height_field.axes[1], along_x, k=1, axis=1)(y)
    for box in tile.boxes:
        rows, columns = (
            slice(*np.searchsorted(axis, [center - extent - EDGE_TOLERANCE_M, center + extent + EDGE_TOLERANCE_M]))
            for axis, center, extent in zip((x, y), box.center, box.extent, strict=False)
        )
        top = box.center + box.rotation[:, 2] * box.half_size[2]
        x_offset = x[rows, None] - top[0]
        y_offset = y[columns] - top[1]
        along = x_offset
        across = y_offset
        if box.yaw:
            along = x_offset * np.cos(box.yaw) + y_offset * np.sin(box.yaw)
            across = y_offset * np.cos(box.yaw) - x_offset * np.sin(box.yaw)
        is_inside = np.abs(along) <= box.half_size[0] / np.hypot(box.grade, 1.0) + EDGE_TOLERANCE_M
        is_inside = is_inside & (np.abs(across) <= box.half_size[1] + EDGE_TOLERANCE_M)
        patch = heights[rows, columns]
        np.maximum(patch, (top[2] + box.grade * along).astype(np.float32), out=patch, where=is_inside)
    return heights
