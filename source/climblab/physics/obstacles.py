"""The static shapes of a Newton model as boxes and height fields, with a uniform grid as their spatial index."""

from __future__ import annotations

from typing import NamedTuple

import newton
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from .errors import make_unsupported_error

CELL_SIZE_M = 1.0
"""The side of a cell of the spatial index."""
MAX_CELLS_PER_AXIS = 1024
"""Obstacles beyond this many cells share the outermost cells."""
PLANE_HALF_SIZE_M = 1e4
"""A plane is represented by a box of this half size."""
HEIGHT_FIELD_BASE_M = 0.5
"""The solid depth under a height field's lowest point."""
BOX_FIT_TOLERANCE_M = 2e-3
"""The maximum deviation of a mesh's vertices from the corners of a box."""
EXTENT_MARGIN_M = 1e-6
"""Added to bounding boxes, so that a rounding error cannot cull a contact."""


class OrientedBox(NamedTuple):
    """A box whose axes are the columns of ``rotation``."""

    center: np.ndarray
    rotation: np.ndarray
    half_size: np.ndarray


class Obstacles(NamedTuple):
    """One row for each box, or for the bounding box of a height field, followed by the spatial index."""

    centers: np.ndarray
    rotations: np.ndarray
    half_sizes: np.ndarray
    extents: np.ndarray
    """The half sizes of the axis-aligned bounding boxes."""
    height_field_ids: np.ndarray
    """The index of the height field, or -1 for a box."""
    shape_ids: np.ndarray
    """The index of the Newton shape."""
    grid_origin: np.ndarray
    cell_ranges: np.ndarray
    """The start and stop of each cell's entries in ``cell_obstacles``. Shape (cells in x, cells in y, 2)."""
    cell_obstacles: np.ndarray


def get_collision_mask(model: newton.Model) -> np.ndarray:
    """Returns whether each shape of ``model`` collides."""
    return (model.shape_flags.numpy() & int(newton.ShapeFlags.COLLIDE_SHAPES)) != 0


def find_obstacles(model: newton.Model, search_radius: float) -> tuple[Obstacles, list[newton.Heightfield]]:
    """Collects the static colliders. Each cell of the index lists those within ``search_radius`` [m] of it."""
    boxes: list[OrientedBox] = []
    height_fields: list[newton.Heightfield] = []
    height_field_ids = []
    shape_ids = []
    for shape in np.flatnonzero(get_collision_mask(model) & (model.shape_body.numpy() < 0)).tolist():
        height_field_id = -1
        if model.shape_type.numpy()[shape] == newton.GeoType.HFIELD:
            height_field_id = len(height_fields)
            height_fields.append(model.shape_source[shape])
        pose = model.shape_transform.numpy()[shape].astype(float)
        rotation = Rotation.from_quat(pose[3:]).as_matrix()
        for box in _convert_to_boxes(model, shape):
            boxes.append(OrientedBox(pose[:3] + rotation @ box.center, rotation @ box.rotation, box.half_size))
            height_field_ids.append(height_field_id)
            shape_ids.append(shape)
    centers = np.array([box.center for box in boxes], dtype=float).reshape(-1, 3)
    rotations = np.array([box.rotation for box in boxes], dtype=float).reshape(-1, 3, 3)
    half_sizes = np.array([box.half_size for box in boxes], dtype=float).reshape(-1, 3)
    extents = np.einsum("nij,nj->ni", np.abs(rotations), half_sizes) + EXTENT_MARGIN_M
    obstacles = Obstacles(
        centers,
        rotations,
        half_sizes,
        extents,
        np.array(height_field_ids, dtype=np.int64),
        np.array(shape_ids, dtype=np.int64),
        *_build_spatial_index(centers[:, :2], extents[:, :2] + search_radius),
    )
    return obstacles, height_fields


def split_into_boxes(vertices: np.ndarray, faces: np.ndarray, label: str) -> list[OrientedBox]:
    """Returns a box for each connected component of the mesh ``label``, and raises if one is not a box."""
    edge_ends = (faces.ravel(), np.roll(faces, 1, axis=1).ravel())
    adjacency = coo_matrix((np.ones(faces.size), edge_ends), shape=(len(vertices),) * 2)
    component_ids = connected_components(adjacency, directed=False)[1]
    corners = np.unique(np.column_stack([component_ids, vertices]), axis=0)
    if (np.bincount(corners[:, 0].astype(int)) == 8).all() and (boxes := _fit_boxes(corners[:, 1:].reshape(-1, 8, 3))):
        return boxes
    raise make_unsupported_error(f"meshes that are not made of separate boxes ({label})")


def _convert_to_boxes(model: newton.Model, shape: int) -> list[OrientedBox]:
    """Returns the boxes of a static shape, in the shape's frame."""
    label = model.shape_label[shape]
    source = model.shape_source[shape]
    scale = model.shape_scale.numpy()[shape]
    if model.shape_world.numpy()[shape] >= 0:
        raise make_unsupported_error(f"static shapes that belong to one environment ({label})")
    match newton.GeoType(model.shape_type.numpy()[shape]):
        case newton.GeoType.BOX:
            return [OrientedBox(np.zeros(3), np.eye(3), scale)]
        case newton.GeoType.PLANE:
            return [OrientedBox(np.array([0.0, 0.0, -PLANE_HALF_SIZE_M]), np.eye(3), np.full(3, PLANE_HALF_SIZE_M))]
        case newton.GeoType.HFIELD:
            bottom = source.min_z - HEIGHT_FIELD_BASE_M
            half_size = np.array([source.hx, source.hy, (source.max_z - bottom) / 2])
            return [OrientedBox(np.array([0.0, 0.0, (bottom + source.max_z) / 2]), np.eye(3), half_size)]
        case newton.GeoType.MESH:
            return split_into_boxes(source.vertices * scale, source.indices.reshape(-1, 3), label)
        case shape_type:
            raise make_unsupported_error(f"static {shape_type.name.lower()} shapes ({label})")


def _fit_boxes(corners: np.ndarray) -> list[OrientedBox] | None:
    """Returns the box of each row of ``corners``, shape (boxes, 8, 3), or None if a row is not a box."""
    # The two shortest vectors from one corner to the others are always edges.
    vectors = corners[:, 1:] - corners[:, :1]
    first_edges, second_edges = vectors[np.arange(len(corners)), np.argsort(np.linalg.norm(vectors, axis=2)).T[:2]]
    normals = np.cross(first_edges, second_edges)
    rotations = np.stack([np.cross(second_edges, normals), second_edges, normals], axis=2)
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    centers = corners.mean(axis=1)
    offsets = np.abs((corners - centers[:, None]) @ rotations)
    are_boxes = np.ptp(offsets, axis=1).max() < BOX_FIT_TOLERANCE_M
    return list(map(OrientedBox, centers, rotations, offsets.mean(axis=1))) if are_boxes else None


def _build_spatial_index(centers: np.ndarray, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns ``grid_origin``, ``cell_ranges`` and ``cell_obstacles`` for axis-aligned rectangles."""
    lower = centers - extents
    upper = centers + extents
    is_bounded = extents.max(axis=1, initial=0.0) < PLANE_HALF_SIZE_M
    origin = lower[is_bounded].min(axis=0, initial=0.0)
    grid_size = upper[is_bounded].max(axis=0, initial=0.0) - origin
    grid_shape = np.minimum(grid_size // CELL_SIZE_M + 1, MAX_CELLS_PER_AXIS).astype(int)
    first, last = np.clip((np.stack([lower, upper]) - origin) // CELL_SIZE_M, 0, grid_shape - 1).astype(int)
    cell_ids = np.arange(grid_shape.prod()).reshape(grid_shape)
    covered = [cell_ids[x0 : x1 + 1, y0 : y1 + 1].ravel() for (x0, y0), (x1, y1) in zip(first, last, strict=True)]
    entry_cells = np.concatenate([np.empty(0, dtype=int), *covered])
    entry_obstacles = np.repeat(np.arange(len(covered)), [len(cells) for cells in covered])
    counts = np.bincount(entry_cells, minlength=cell_ids.size)
    ranges = np.stack([np.cumsum(counts) - counts, np.cumsum(counts)], axis=1).reshape(*grid_shape, 2)
    return origin, ranges, entry_obstacles[np.argsort(entry_cells, kind="stable")]
