"""Writes a robot's description as a USD articulation."""

from __future__ import annotations

from pathlib import Path

# The actuators need these schemas, and USD registers none after its first stage is created.
import newton_usd_schemas  # noqa: F401
import numpy as np
import trimesh
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import Rotation

from .description import Hinge, Link, Robot, Shape

PHYSX_ARTICULATION_ATTRIBUTES = {
    "enabledSelfCollisions": (Sdf.ValueTypeNames.Bool, False),
    # The same as for Isaac Lab's own legged robots.
    "solverPositionIterationCount": (Sdf.ValueTypeNames.Int, 4),
    "solverVelocityIterationCount": (Sdf.ValueTypeNames.Int, 0),
}


def write_usd(robot: Robot, path: Path) -> None:
    """Writes ``robot`` to ``path`` in its zero pose, in the format that the suffix selects."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    root = UsdGeom.Xform.Define(stage, f"/{robot.name}").GetPrim()
    stage.SetDefaultPrim(root)
    positions = robot.compute_link_positions({})
    for link in robot.links:
        body = _add_link(stage, root.GetPath().AppendChild(link.name), link, positions[link.name])
        if link.hinge:
            _add_hinge(stage, body.GetPath(), link.hinge)
        else:
            UsdPhysics.ArticulationRootAPI.Apply(body)
            body.AddAppliedSchema("PhysxArticulationAPI")
            for name, (value_type, value) in PHYSX_ARTICULATION_ATTRIBUTES.items():
                body.CreateAttribute(f"physxArticulation:{name}", value_type, custom=False).Set(value)
    stage.GetRootLayer().Export(str(path))


def _add_link(stage: Usd.Stage, path: Sdf.Path, link: Link, position: np.ndarray) -> Usd.Prim:
    xform = UsdGeom.Xform.Define(stage, path)
    xform.AddTranslateOp().Set(Gf.Vec3d(*position.round(9)))
    body = xform.GetPrim()
    UsdPhysics.RigidBodyAPI.Apply(body)
    moments, axes = np.linalg.eigh(link.inertia_matrix)
    mass = UsdPhysics.MassAPI.Apply(body)
    mass.CreateMassAttr(link.mass)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*link.com))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments))
    principal_axes = Rotation.from_matrix(axes * np.sign(np.linalg.det(axes)))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(*principal_axes.as_quat(canonical=True, scalar_first=True)))
    for index, shape in enumerate(link.colliders):
        collider = _add_shape(stage, path.AppendChild(f"collider_{index}"), shape)
        collider.CreatePurposeAttr(UsdGeom.Tokens.guide)
        UsdPhysics.CollisionAPI.Apply(collider.GetPrim())
        if shape.kind == "hull":
            UsdPhysics.MeshCollisionAPI.Apply(collider.GetPrim()).CreateApproximationAttr(UsdPhysics.Tokens.convexHull)
    for index, shape in enumerate(link.visuals):
        _add_shape(stage, path.AppendChild(f"visual_{index}"), shape).CreateDisplayColorAttr([Gf.Vec3f(*shape.color)])
    return body


def _add_shape(stage: Usd.Stage, path: Sdf.Path, shape: Shape) -> UsdGeom.Gprim:
    prim = getattr(UsdGeom, {"box": "Cube", "hull": "Mesh"}.get(shape.kind, shape.kind.title())).Define(stage, path)
    prim.AddTranslateOp().Set(Gf.Vec3d(*shape.center))
    prim.AddOrientOp().Set(Gf.Quatf(*shape.quat.round(9)))
    if shape.kind == "box":
        prim.CreateSizeAttr(1.0)
        prim.AddScaleOp().Set(Gf.Vec3f(*shape.size))
    elif shape.kind == "hull":
        hull = trimesh.convex.convex_hull(np.reshape(shape.size, (-1, 3)))
        prim.CreatePointsAttr(hull.vertices.tolist())
        prim.CreateFaceVertexCountsAttr([3] * len(hull.faces))
        prim.CreateFaceVertexIndicesAttr(hull.faces.ravel().tolist())
        prim.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    else:
        prim.CreateRadiusAttr(shape.size[0])
        if shape.kind != "sphere":
            prim.CreateHeightAttr(shape.size[1])
    prim.CreateExtentAttr(UsdGeom.Boundable.ComputeExtentFromPlugins(prim, Usd.TimeCode.Default()))
    return prim


def _add_hinge(stage: Usd.Stage, child: Sdf.Path, hinge: Hinge) -> None:
    root = child.GetParentPath()
    joint = UsdPhysics.RevoluteJoint.Define(stage, root.AppendChild(hinge.name))
    joint.CreateBody0Rel().SetTargets([root.AppendChild(hinge.parent)])
    joint.CreateBody1Rel().SetTargets([child])
    joint.CreateAxisAttr(UsdPhysics.Tokens.x)
    frame = Gf.Quatf(Gf.Rotation(Gf.Vec3d(1, 0, 0), Gf.Vec3d(*hinge.axis)).GetQuat())
    joint.CreateLocalPos0Attr(Gf.Vec3f(*hinge.origin))
    joint.CreateLocalRot0Attr(frame)
    joint.CreateLocalRot1Attr(frame)
    if hinge.limits:
        joint.CreateLowerLimitAttr(np.degrees(hinge.limits[0]))
        joint.CreateUpperLimitAttr(np.degrees(hinge.limits[1]))
    UsdPhysics.DriveAPI.Apply(joint.GetPrim(), UsdPhysics.Tokens.angular).CreateMaxForceAttr(hinge.max_torque)
    if hinge.follows:
        # Newton reads PhysX's schema too. The constraint is follower + gearing * leader = 0.
        prim = joint.GetPrim()
        prefix = "physxMimicJoint:rotX"
        prim.AddAppliedSchema("PhysxMimicJointAPI:rotX")
        prim.CreateRelationship(f"{prefix}:referenceJoint", custom=False).SetTargets([root.AppendChild(hinge.follows)])
        prim.CreateAttribute(f"{prefix}:gearing", Sdf.ValueTypeNames.Float, custom=False).Set(-1.0)
