"""Reads a robot's visual geometry from the USD stage."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np
import trimesh
from isaaclab.sim import find_first_matching_prim
from isaaclab.utils.mesh import PRIMITIVE_MESH_TYPES, create_trimesh_from_geom_mesh, create_trimesh_from_geom_shape
from pxr import Usd, UsdGeom

DEFAULT_COLOR = (0.5, 0.5, 0.5)


def read_visual_meshes(
    prim_path: str, body_names: Collection[str]
) -> Iterator[tuple[str, trimesh.Trimesh, tuple[float, float, float]]]:
    """Yields the body name, the mesh in that body's frame, and the color of each visible shape under ``prim_path``."""
    transforms = UsdGeom.XformCache()
    for prim in Usd.PrimRange(find_first_matching_prim(prim_path), Usd.TraverseInstanceProxies()):
        if prim.GetTypeName() not in ("Mesh", *PRIMITIVE_MESH_TYPES):
            continue
        shape = UsdGeom.Gprim(prim)
        body = prim
        while body and body.GetName() not in body_names:
            body = body.GetParent()
        if not body or shape.ComputePurpose() == "guide" or shape.ComputeVisibility() == "invisible":
            continue
        create_mesh = create_trimesh_from_geom_mesh if prim.IsA(UsdGeom.Mesh) else create_trimesh_from_geom_shape
        transform, _ = transforms.ComputeRelativeTransform(prim, body)
        red, green, blue = (shape.GetDisplayColorAttr().Get() or [DEFAULT_COLOR])[0]
        yield body.GetName(), create_mesh(prim).apply_transform(np.array(transform).T), (red, green, blue)
