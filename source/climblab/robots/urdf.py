"""Reads a URDF, with MuJoCo's parser, into links whose frames are parallel in the zero pose."""

from __future__ import annotations

import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from climblab_runtime.errors import InputError

from .description import Hinge, Link, Shape, ShapeKind
from .urdf_source import find_mesh_file, parse_urdf, prepare_for_mujoco

MAX_HULL_VERTEX_COUNT = 64
MIN_UNLIMITED_RANGE_RAD = 1e3
"""A joint whose range is at least this wide has no limits."""


def read_urdf(path: Path) -> list[Link]:
    """Returns the base and a link for each moving joint. Fixed links are merged, and meshes become convex hulls."""
    urdf = parse_urdf(path)
    try:
        max_speeds = {
            joint.get("name", ""): float(limit.get("velocity", 0))
            for joint in urdf.findall("joint")
            for limit in joint.findall("limit")
        }
        assets = prepare_for_mujoco(urdf, path)
        spec = mujoco.MjSpec.from_string(ET.tostring(urdf, encoding="unicode"), assets=assets)
        if not (base := spec.worldbody.first_body()):
            raise ValueError("it has no links")
        if not base.joints:
            base.add_freejoint()
        model = spec.compile()
    except ValueError as error:
        raise InputError(f"{path} is not a usable URDF: {' '.join(str(error).split())}") from None
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return [_read_link(model, data, body_id, max_speeds) for body_id in range(1, model.nbody)]


def list_mesh_files(path: Path) -> list[Path]:
    """Returns the mesh files that :func:`read_urdf` reads for the URDF at ``path``."""
    meshes = parse_urdf(path).findall("link/*/geometry/mesh")
    return [file for mesh in meshes if (file := find_mesh_file(mesh, path))]


def _read_link(model: mujoco.MjModel, data: mujoco.MjData, body_id: int, max_speeds: Mapping[str, float]) -> Link:
    body = model.body(body_id)
    hinge = _read_hinge(model, data, body_id, max_speeds) if model.body_parentid[body_id] else None
    axes = data.ximat[body_id].reshape(3, 3)
    inertia = (axes * body.inertia @ axes.T)[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    colliders = tuple(_read_shapes(model, data, body_id, is_collider=True))
    visuals = tuple(_read_shapes(model, data, body_id, is_collider=False))
    com = _round_values(data.xipos[body_id] - data.xpos[body_id])
    return Link(body.name, float(body.mass[0]), com, _round_values(inertia), colliders, visuals or colliders, hinge)


def _read_hinge(model: mujoco.MjModel, data: mujoco.MjData, body_id: int, max_speeds: Mapping[str, float]) -> Hinge:
    joint = model.joint(model.body_jntadr[body_id])
    if joint.type != mujoco.mjtJoint.mjJNT_HINGE:
        raise InputError(f"The URDF's joint '{joint.name}' is not revolute.")
    parent_id = model.body_parentid[body_id]
    is_limited = joint.limited and np.ptp(joint.range) < MIN_UNLIMITED_RANGE_RAD
    return Hinge(
        joint.name,
        parent=model.body(parent_id).name,
        origin=_round_values(data.xpos[body_id] - data.xpos[parent_id]),
        axis=_round_values(data.xaxis[joint.id]),
        limits=_round_values(joint.range) if is_limited else None,
        max_torque=float(model.jnt_actfrcrange[joint.id, 1]),
        max_speed=max_speeds.get(joint.name, 0.0),
        damping=float(joint.damping[0]),
        friction=float(joint.frictionloss[0]),
    )


def _read_shapes(model: mujoco.MjModel, data: mujoco.MjData, body_id: int, is_collider: bool) -> Iterator[Shape]:
    for geom_id in np.flatnonzero((model.geom_bodyid == body_id) & ((model.geom_contype != 0) == is_collider)):
        geom = model.geom(geom_id)
        axes = data.geom_xmat[geom_id].reshape(3, 3)
        center = _round_values(data.geom_xpos[geom_id] - data.xpos[body_id])
        color = _round_values(geom.rgba[:3])
        kind = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
        if kind == "box" and np.allclose(np.abs(axes).max(axis=0), 1):
            yield Shape("box", _round_values(2 * np.abs(axes) @ geom.size), center, color=color)
        elif kind in ("box", "mesh"):
            if kind == "mesh":
                mesh = model.mesh(geom.dataid[0])
                points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            else:
                points = geom.size * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
            yield Shape("hull", _round_values(_simplify_hull(points @ axes.T).ravel()), center, color=color)
        else:
            size = geom.size[:1] if kind == "sphere" else geom.size[:2] * (1, 2)
            yield Shape(cast(ShapeKind, kind), _round_values(size), center, _round_values(axes[:, 2]), color)


def _simplify_hull(points: np.ndarray) -> np.ndarray:
    """Returns the convex hull's vertices or, if there are too many, its support points in fixed random directions."""
    vertices = points[ConvexHull(points).vertices]
    if len(vertices) <= MAX_HULL_VERTEX_COUNT:
        return vertices
    directions = np.random.default_rng(0).normal(size=(3, MAX_HULL_VERTEX_COUNT)) / np.ptp(vertices, axis=0)[:, None]
    return vertices[np.unique((vertices @ directions).argmax(axis=0))]


def _round_values(values: np.ndarray) -> Any:
    """Returns a tuple of Python floats without negative zeros. Its length is not known statically."""
    return tuple((np.asarray(values, float).round(9) + 0.0).tolist())
