"""The MuJoCo model through which every world of a Newton model is stepped.

It holds the first world's robot and a few slots: static geoms into which the kernel writes the nearby obstacles.
Before the kernel steps a world, it also writes that world's masses and materials into the model.
"""

from __future__ import annotations

from itertools import combinations

import mujoco
import newton
import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from .errors import make_unsupported_error
from .obstacles import HEIGHT_FIELD_BASE_M, get_collision_mask

GEOM_TYPES = {
    newton.GeoType.SPHERE: mujoco.mjtGeom.mjGEOM_SPHERE,
    newton.GeoType.CAPSULE: mujoco.mjtGeom.mjGEOM_CAPSULE,
    newton.GeoType.ELLIPSOID: mujoco.mjtGeom.mjGEOM_ELLIPSOID,
    newton.GeoType.CYLINDER: mujoco.mjtGeom.mjGEOM_CYLINDER,
    newton.GeoType.BOX: mujoco.mjtGeom.mjGEOM_BOX,
}
JOINT_TYPES = {
    newton.JointType.FREE: mujoco.mjtJoint.mjJNT_FREE,
    newton.JointType.REVOLUTE: mujoco.mjtJoint.mjJNT_HINGE,
    newton.JointType.PRISMATIC: mujoco.mjtJoint.mjJNT_SLIDE,
}
GEOM_BIT_COUNT = 30
"""The bits of ``contype`` that identify a robot's geoms, so that a slot collides only with the geoms near it."""
SELF_COLLISION_BIT = 1 << GEOM_BIT_COUNT
MAX_JOINT_LIMIT = 1e5
"""Joint limits are clipped to this magnitude [rad or m]."""


def view_by_world(array: wp.array, world_count: int) -> np.ndarray:
    """Returns a view of a body, joint or degree-of-freedom array with one row for each world."""
    values = array.numpy()
    return values.reshape(world_count, -1, *values.shape[1:])


def find_robot_shapes(model: newton.Model) -> np.ndarray:
    """Returns the indices of the moving colliders in the order of the template's geoms. Shape (worlds, geoms)."""
    body_ids = model.shape_body.numpy()
    shapes = np.flatnonzero(get_collision_mask(model) & (body_ids >= 0))
    if np.ptp(np.bincount(model.shape_world.numpy()[shapes], minlength=model.world_count)):
        raise make_unsupported_error("environments that differ in their shapes")
    return shapes[np.argsort(body_ids[shapes], kind="stable")].reshape(model.world_count, -1)


def diagonalize_inertia(inertia: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the principal moments of inertia matrices, and their principal axes as scalar-first quaternions."""
    moments, axes = np.linalg.eigh(inertia.astype(float))
    axes *= np.sign(np.linalg.det(axes))[..., None, None]
    quats = Rotation.from_matrix(axes.reshape(-1, 3, 3)).as_quat(scalar_first=True)
    return moments, quats.reshape(*moments.shape[:-1], 4)


def build_robot_spec(model: newton.Model) -> mujoco.MjSpec:
    """Returns the first world's bodies in Newton's order, without obstacles."""
    _validate_model(model)
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.memory = 1 << 20
    bodies: dict[int, mujoco.MjsBody] = {-1: spec.worldbody}
    for joint in range(model.joint_count // model.world_count):
        child = int(model.joint_child.numpy()[joint])
        if child in bodies:
            raise make_unsupported_error(f"closed loops ({model.joint_label[joint]})")
        bodies[child] = _add_body(model, bodies[model.joint_parent.numpy()[joint]], joint, child)
    _add_geoms(model, spec, bodies)
    for mimic in range(model.constraint_mimic_count // model.world_count):
        equality = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT,
            name1=str(model.constraint_mimic_joint0.numpy()[mimic]),
            name2=str(model.constraint_mimic_joint1.numpy()[mimic]),
            active=bool(model.constraint_mimic_enabled.numpy()[mimic]),
        )
        equality.data[0] = model.constraint_mimic_coef0.numpy()[mimic]
        equality.data[1] = model.constraint_mimic_coef1.numpy()[mimic]
    if [body.name for body in spec.bodies[1:]] != [str(i) for i in range(model.body_count // model.world_count)]:
        raise make_unsupported_error("bodies that have no joint, or are not in depth-first order")
    return spec


def compile_template(spec: mujoco.MjSpec, height_fields: list[newton.Heightfield], slot_count: int) -> mujoco.MjModel:
    """Compiles a copy of ``spec`` with the data of ``height_fields`` and ``slot_count`` obstacle slots."""
    spec = spec.copy()
    for index, field in enumerate(height_fields):
        size = [field.hx, field.hy, max(field.max_z - field.min_z, 1e-6), HEIGHT_FIELD_BASE_M]
        spec.add_hfield(name=str(index), size=size, nrow=field.nrow, ncol=field.ncol, userdata=field.data.ravel())
    for _ in range(slot_count):
        # With solmix=0, the robot's geom alone determines a contact's stiffness.
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[1, 1, 1], contype=0, conaffinity=1, solmix=0.0)
    template = spec.compile()
    # These optimizations assume that slots and centers of mass do not move.
    template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    template.geom_sameframe[:] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
    template.body_sameframe[:] = mujoco.mjtSameFrame.mjSAMEFRAME_NONE
    # The fastest case for mj_kinematics, whose result for a slot is overwritten.
    template.geom_sameframe[:slot_count] = mujoco.mjtSameFrame.mjSAMEFRAME_BODY
    return template


def _validate_model(model: newton.Model) -> None:
    if not model.device.is_cpu:
        raise make_unsupported_error(f"the device {model.device}")
    if model.particle_count:
        raise make_unsupported_error("particles and deformable bodies")
    if (model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC)).any():
        raise make_unsupported_error("kinematic bodies")
    if (model.body_world.numpy() < 0).any():
        raise make_unsupported_error("bodies that all environments share")
    body_counts = np.bincount(model.body_world.numpy())
    if np.ptp(body_counts) or np.ptp(view_by_world(model.joint_type, model.world_count), axis=0).any():
        raise make_unsupported_error("environments that differ in their bodies or joints")


def _add_body(model: newton.Model, parent: mujoco.MjsBody, joint: int, child: int) -> mujoco.MjsBody:
    joint_type = newton.JointType(model.joint_type.numpy()[joint])
    if joint_type not in JOINT_TYPES and joint_type != newton.JointType.FIXED:
        raise make_unsupported_error(f"{joint_type.name.lower()} joints ({model.joint_label[joint]})")
    pose_in_parent = model.joint_X_p.numpy()[joint]
    pose_in_child = model.joint_X_c.numpy()[joint]
    if joint_type == newton.JointType.FREE and np.abs([pose_in_parent[:6], pose_in_child[:6]]).max() > 1e-6:
        raise make_unsupported_error(f"free joints with an offset frame ({model.joint_label[joint]})")
    joint_rotation = Rotation.from_quat(pose_in_child[3:])
    body_rotation = Rotation.from_quat(pose_in_parent[3:]) * joint_rotation.inv()
    moments, axes = diagonalize_inertia(model.body_inertia.numpy()[child])
    body = parent.add_body(
        name=str(child),
        pos=pose_in_parent[:3] - body_rotation.apply(pose_in_child[:3]),
        quat=body_rotation.as_quat(scalar_first=True),
        explicitinertial=True,
        mass=model.body_mass.numpy()[child],
        # The offset stops MuJoCo from assuming a diagonal mass matrix, which a randomized center of mass would break.
        ipos=model.body_com.numpy()[child] + 1e-5,
        inertia=moments,
        iquat=axes,
    )
    if joint_type == newton.JointType.FREE:
        body.add_joint(name=str(joint), type=JOINT_TYPES[joint_type])
    elif joint_type in JOINT_TYPES:
        dof = model.joint_qd_start.numpy()[joint]
        limits = (model.joint_limit_lower.numpy()[dof], model.joint_limit_upper.numpy()[dof])
        body.add_joint(
            name=str(joint),
            type=JOINT_TYPES[joint_type],
            pos=pose_in_child[:3],
            axis=joint_rotation.apply(model.joint_axis.numpy()[dof]),
            range=np.clip(limits, -MAX_JOINT_LIMIT, MAX_JOINT_LIMIT),
            armature=model.joint_armature.numpy()[dof],
        )
    return body


def _add_geoms(model: newton.Model, spec: mujoco.MjSpec, bodies: dict[int, mujoco.MjsBody]) -> None:
    shapes = find_robot_shapes(model)[0]
    body_ids = model.shape_body.numpy()
    body_pairs = {(a, b): (body_ids[a], body_ids[b]) for a, b in combinations(shapes, 2) if body_ids[a] != body_ids[b]}
    colliding_pairs = {pair for (a, b), pair in body_pairs.items() if not model.shape_collision_filter_contains(a, b)}
    self_collision_bit = 0
    if colliding_pairs:
        self_collision_bit = SELF_COLLISION_BIT
        for a, b in set(body_pairs.values()) - colliding_pairs:
            spec.add_exclude(bodyname1=str(a), bodyname2=str(b))
    for index, shape in enumerate(shapes):
        shape_type = newton.GeoType(model.shape_type.numpy()[shape])
        pose = model.shape_transform.numpy()[shape]
        scale = model.shape_scale.numpy()[shape]
        geom = bodies[body_ids[shape]].add_geom(pos=pose[:3], quat=np.roll(pose[3:], 1))
        geom.contype = 1 << index % GEOM_BIT_COUNT | self_collision_bit
        geom.conaffinity = self_collision_bit
        if shape_type in GEOM_TYPES:
            geom.type = GEOM_TYPES[shape_type]
            geom.size = scale
        elif shape_type == newton.GeoType.CONVEX_MESH:
            spec.add_mesh(name=str(shape), uservert=(model.shape_source[shape].vertices * scale).ravel())
            geom.type = mujoco.mjtGeom.mjGEOM_MESH
            geom.meshname = str(shape)
        else:
            raise make_unsupported_error(f"moving {shape_type.name.lower()} shapes ({model.shape_label[shape]})")
