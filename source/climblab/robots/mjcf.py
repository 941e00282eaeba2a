"""Converts a robot description to MJCF."""

from __future__ import annotations

import mujoco
import numpy as np

from .description import Robot, Shape


def to_mjcf(robot: Robot) -> str:
    """Returns the MJCF text of ``robot``, without a floor or actuators."""
    spec = mujoco.MjSpec()
    spec.modelname = robot.name
    spec.option.timestep = 0.001
    spec.compiler.degree = False
    # As in training: one contact for each pair of shapes reduces the step time by a third.
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_MULTICCD | mujoco.mjtDisableBit.mjDSBL_ISLAND
    bodies: dict[str, mujoco.MjsBody] = {}
    for link in robot.links:
        hinge = link.hinge
        body = (bodies[hinge.parent] if hinge else spec.worldbody).add_body(
            name=link.name, explicitinertial=True, mass=link.mass, ipos=link.com, fullinertia=link.inertia
        )
        bodies[link.name] = body
        if hinge:
            body.pos = hinge.origin
            dynamics = {"armature": hinge.armature, "damping": hinge.damping, "frictionloss": hinge.friction}
            body.add_joint(name=hinge.name, axis=hinge.axis, range=hinge.limits or (0, 0), **dynamics)
            if hinge.follows:
                equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=hinge.name, name2=hinge.follows)
                equality.data[:2] = (0, 1)  # The offset and the gear ratio.
        else:
            body.add_freejoint()
        for shape in link.colliders:
            _add_geom(spec, body, shape, group=3, conaffinity=int(robot.has_self_collision))
        for shape in link.visuals:
            _add_geom(spec, body, shape, group=1, contype=0, conaffinity=0, rgba=(*shape.color, 1.0))
    return spec.to_xml()


def _add_geom(spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: Shape, **attributes: object) -> None:
    if shape.kind == "hull":
        mesh = spec.add_mesh(name=f"hull_{len(spec.meshes)}", uservert=shape.size)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, pos=shape.center, **attributes)
        return
    size = np.divide((*shape.size, 0, 0)[:3], 2 if shape.kind == "box" else (1, 2, 2))
    geom_type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
    body.add_geom(type=geom_type, size=size, pos=shape.center, quat=shape.quat, **attributes)
