"""Converts boxes and height fields to triangle meshes."""

from __future__ import annotations

import numpy as np
import trimesh

from climblab_runtime.terrain.ground import Box, HeightField

_CUBE = trimesh.creation.box(extents=(2.0, 2.0, 2.0))


def build_box_mesh(boxes: list[tuple[Box, np.ndarray]]) -> trimesh.Trimesh:
    """Returns one mesh of (box, offset) pairs. The boxes share no vertices, so a solver can separate them again."""
    vertices = [(_CUBE.vertices * box.half_size) @ box.rotation.T + box.center + offset for box, offset in boxes]
    faces = _CUBE.faces + len(_CUBE.vertices) * np.arange(len(boxes))[:, None, None]
    return trimesh.Trimesh(np.concatenate(vertices), faces.reshape(-1, 3), process=False)


def build_height_field_mesh(field: HeightField, offset: np.ndarray) -> trimesh.Trimesh:
    """Returns the surface of ``field``, translated by ``offset``, with two triangles per cell."""
    vertices = np.stack([*np.meshgrid(*field.axes, indexing="ij"), field.heights], axis=-1).reshape(-1, 3) + offset
    index = np.arange(len(vertices)).reshape(field.heights.shape)
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    faces = quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return trimesh.Trimesh(vertices, faces, process=False)
