"""Steps many Newton worlds through one thread's MuJoCo model, in compiled code that releases the GIL.

MuJoCo computes the physics. This module copies state in and out, runs the actuators, gives MuJoCo only the obstacles
near the robot, and solves MuJoCo's constraint problem where it is small. Numba invalidates its cache only when this
file changes, so all compiled code is here.
"""

from __future__ import annotations

import mujoco
import numpy as np
from numba import njit

from . import native
from .buffers import MAX_DUAL_ROWS, DualProblem, JointDrives, Motors, MujocoViews, WorldProperties, WorldStates
from .obstacles import CELL_SIZE_M, HEIGHT_FIELD_BASE_M, Obstacles
from .template import SELF_COLLISION_BIT

FREE_JOINT = int(mujoco.mjtJoint.mjJNT_FREE)
PLANE_GEOM = int(mujoco.mjtGeom.mjGEOM_PLANE)
HEIGHT_FIELD_GEOM = int(mujoco.mjtGeom.mjGEOM_HFIELD)
BOX_GEOM = int(mujoco.mjtGeom.mjGEOM_BOX)
DIVERGENCE_THRESHOLD = 1e6
"""A world has diverged when the L1 norm of its positions and velocities reaches this."""
NO_FACE = -1
"""A sphere does not reach the obstacle. The faces 0 to 5 are -x, +x, -y, +y, -z and +z."""
ALL_FACES = 6
"""A sphere can touch several faces of the obstacle."""
MAX_PIVOT_ITERATIONS = 8
"""Pivoting can cycle, so MuJoCo's solver takes over after this many changes of the active set."""

Vec3 = tuple[float, float, float]

# Reference counting and passing the tuples of arrays would cost more than these functions' work, so they allocate
# nothing and are inlined. Only compiled code calls them, and omitting their wrappers shortens compilation.
compile_inline = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
def step_worlds(
    worlds: np.ndarray,
    step_count: int,
    mj: MujocoViews,
    properties: WorldProperties,
    obstacles: Obstacles,
    states: WorldStates,
    drives: JointDrives,
    motors: Motors,
) -> bool:
    """Takes ``step_count`` physics steps in each of ``worlds``. Returns whether any ran out of obstacle slots."""
    has_overflow = False
    for world in worlds:
        _load_properties(world, mj, properties)
        _load_state(world, mj, states)
        mj.ncon[0] = 0
        for _ in range(step_count):
            if _has_diverged(mj):
                break
            native.mj_kinematics(mj.model, mj.data)
            has_overflow |= _fill_obstacle_slots(mj, obstacles, properties.shape_friction)
            _apply_efforts(world, mj, properties, drives, motors)
            _finish_step(mj)
        if _has_diverged(mj):
            mj.qpos[:] = np.nan
            mj.qvel[:] = np.nan
            mj.ncon[0] = 0
        _store_contact_forces(world, mj, states)
        _store_state(world, mj, states)
    return has_overflow


@compile_inline
def _finish_step(mj: MujocoViews) -> None:
    """Runs the stages of ``mj_step`` after the kinematics, except those that have no effect on the template."""
    native.mj_comPos(mj.model, mj.data)
    native.mj_makeM(mj.model, mj.data)
    native.mj_factorM(mj.model, mj.data)
    _detect_collisions(mj)
    native.mj_makeConstraint(mj.model, mj.data)
    native.mj_projectConstraint(mj.model, mj.data)
    native.mj_fwdVelocity(mj.model, mj.data)
    native.mj_fwdAcceleration(mj.model, mj.data)
    if not _solve_constraints(mj):
        native.mj_fwdConstraint(mj.model, mj.data)
    native.mj_Euler(mj.model, mj.data)


@compile_inline
def _detect_collisions(mj: MujocoViews) -> None:
    """Runs ``mj_collision``, without its sweep-and-prune pass if the robot has no self-collisions.

    That pass only finds pairs of moving bodies, and MuJoCo skips it when ``geom_bodyid`` names no moving body.
    """
    if not mj.has_self_collisions:
        mj.geom_bodyid[:] = 0
    native.mj_collision(mj.model, mj.data)
    for geom in range(len(mj.geom_bodyid)):
        mj.geom_bodyid[geom] = mj.original_geom_bodyid[geom]


@compile_inline
def _solve_constraints(mj: MujocoViews) -> bool:
    """Computes what ``mj_fwdConstraint`` converges to, by block principal pivoting. Returns whether it succeeded.

    With few rows, this exact solution of the dual problem is several times as fast as MuJoCo's Newton method. It
    covers equalities, limits and pyramidal contacts, but not joint friction.
    """
    constraints = mj.constraints[0]
    row_count = constraints.nefc
    if constraints.nf or row_count > MAX_DUAL_ROWS:
        return False
    dual = mj.dual
    _build_dual_problem(mj, row_count)
    for row in range(row_count):
        dual.is_active[row] = row < constraints.ne or dual.bias[row] < 0.0
    forces = mj.arena[_get_arena_index(mj, constraints.efc_force) :]
    for _ in range(MAX_PIVOT_ITERATIONS):
        active_count = _solve_active_rows(dual, row_count, forces)
        is_optimal = True
        for row in range(constraints.ne, row_count):
            slack = forces[row]
            if not dual.is_active[row]:
                slack = dual.bias[row]
                for i in range(active_count):
                    slack += dual.hessian[row, dual.active_rows[i]] * dual.active_forces[i]
            if slack < 0.0:
                dual.is_active[row] = not dual.is_active[row]
                is_optimal = False
        if is_optimal:
            _apply_constraint_forces(mj, active_count)
            return True
    return False


@compile_inline
def _get_arena_index(mj: MujocoViews, address: int) -> np.intp:
    return (address - np.intp(mj.arena.ctypes.data)) // 8


@compile_inline
def _get_off_diagonal_entries(mj: MujocoViews, dof: int) -> range:
    """Returns the indices into ``qLD`` and ``M_colind`` of one row of L. Unsigned ones need no wraparound check."""
    return range(np.uint64(mj.M_rowadr[dof]), np.uint64(mj.M_rowadr[dof] + mj.M_rownnz[dof] - 1))


@compile_inline
def _build_dual_problem(mj: MujocoViews, row_count: int) -> None:
    """Computes the Hessian J M^-1 J^T + R, and the bias J qacc_smooth - aref."""
    dual = mj.dual
    dof_count = len(mj.qvel)
    jacobian = mj.arena[_get_arena_index(mj, mj.constraints[0].efc_J) :]
    regularizers = mj.arena[_get_arena_index(mj, mj.constraints[0].efc_R) :]
    reference_accelerations = mj.arena[_get_arena_index(mj, mj.constraints[0].efc_aref) :]
    for row in range(row_count):
        values = dual.jacobian[row]
        bias = -reference_accelerations[row]
        for dof in range(dof_count):
            values[dof] = jacobian[np.uint64(row * dof_count + dof)]
            bias += values[dof] * mj.qacc_smooth[dof]
        dual.bias[row] = bias
        for dof in range(dof_count - 1, 0, -1):
            value = values[dof]
            if value != 0.0:
                for entry in _get_off_diagonal_entries(mj, dof):
                    values[np.uint32(mj.M_colind[entry])] -= mj.qLD[entry] * value
        for column in range(row + 1):
            total = 0.0
            for dof in range(dof_count):
                total += values[dof] * mj.qLDiagInv[dof] * dual.jacobian[column, dof]
            dual.hessian[row, column] = total
            dual.hessian[column, row] = total
        dual.hessian[row, row] += regularizers[row]


@compile_inline
def _solve_active_rows(dual: DualProblem, row_count: int, forces: np.ndarray) -> int:
    """Writes the ``forces`` that are optimal if the inactive ones are zero, and returns the number of active rows."""
    factor = dual.factor
    solution = dual.active_forces
    count = 0
    for row in range(row_count):
        forces[row] = 0.0
        if not dual.is_active[row]:
            continue
        dual.active_rows[count] = row
        diagonal = dual.hessian[row, row]
        residual = -dual.bias[row]
        for j in range(count):
            value = dual.hessian[row, dual.active_rows[j]]
            for k in range(j):
                value -= factor[count, k] * factor[j, k]
            value *= factor[j, j]
            factor[count, j] = value
            diagonal -= value * value
            residual -= value * solution[j]
        factor[count, count] = 1.0 / np.sqrt(diagonal)
        solution[count] = residual * factor[count, count]
        count += 1
    for i in range(count - 1, -1, -1):
        force = solution[i] * factor[i, i]
        solution[i] = force
        forces[dual.active_rows[i]] = force
        for j in range(i):
            solution[j] -= factor[i, j] * force
    return count


@compile_inline
def _apply_constraint_forces(mj: MujocoViews, active_count: int) -> None:
    """Computes ``qfrc_constraint`` and ``qacc`` for MuJoCo's integrator."""
    dual = mj.dual
    dof_count = len(mj.qvel)
    jacobian = mj.arena[_get_arena_index(mj, mj.constraints[0].efc_J) :]
    for dof in range(dof_count):
        force = 0.0
        acceleration = 0.0
        for i in range(active_count):
            row = dual.active_rows[i]
            force += jacobian[np.uint64(row * dof_count + dof)] * dual.active_forces[i]
            acceleration += dual.jacobian[row, dof] * dual.active_forces[i]
        acceleration *= mj.qLDiagInv[dof]
        for entry in _get_off_diagonal_entries(mj, dof):
            acceleration -= mj.qLD[entry] * mj.qacc[np.uint32(mj.M_colind[entry])]
        mj.qfrc_constraint[dof] = force
        mj.qacc[dof] = acceleration
    for dof in range(dof_count):
        mj.qacc[dof] += mj.qacc_smooth[dof]


@compile_inline
def _has_diverged(mj: MujocoViews) -> bool:
    norm = 0.0
    for value in mj.qpos:
        norm += abs(value)
    for value in mj.qvel:
        norm += abs(value)
    return not norm < DIVERGENCE_THRESHOLD


@compile_inline
def _compute_cross_product(a: Vec3, b: Vec3) -> Vec3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compile_inline
def _rotate_vector(quat_w: float, quat_xyz: Vec3, vector: Vec3) -> Vec3:
    once = _compute_cross_product(quat_xyz, vector)
    twice = _compute_cross_product(quat_xyz, once)
    return (
        vector[0] + 2 * (quat_w * once[0] + twice[0]),
        vector[1] + 2 * (quat_w * once[1] + twice[1]),
        vector[2] + 2 * (quat_w * once[2] + twice[2]),
    )


@compile_inline
def _read_vector(values: np.ndarray, start: int) -> Vec3:
    return np.float64(values[start]), np.float64(values[start + 1]), np.float64(values[start + 2])


@compile_inline
def _load_properties(world: int, mj: MujocoViews, properties: WorldProperties) -> None:
    """Writes the properties of ``world`` into the MuJoCo model, whose body 0 is the static world body."""
    for i in range(3):
        mj.gravity[i] = properties.gravity[world, i]
    for body in range(1, len(mj.body_mass)):
        mj.body_mass[body] = properties.mass[world, body - 1]
        mj.body_subtreemass[body] = mj.body_mass[body]
        for i in range(3):
            mj.body_ipos[body, i] = properties.com[world, body - 1, i]
            mj.body_inertia[body, i] = properties.principal_moments[world, body - 1, i]
        for i in range(4):
            mj.body_iquat[body, i] = properties.principal_axes[world, body - 1, i]
        if mj.body_parentid[body] == 0:
            for i in range(3):
                mj.body_pos[body, i] = properties.base_pose[world, body - 1, i]
            for i in range(4):
                mj.body_quat[body, i] = properties.base_pose[world, body - 1, 3 + i]
    mj.body_subtreemass[0] = 0.0
    for body in range(len(mj.body_mass) - 1, 0, -1):
        mj.body_subtreemass[mj.body_parentid[body]] += mj.body_subtreemass[body]
    for joint in range(len(mj.jnt_type)):
        if mj.jnt_type[joint] != FREE_JOINT:
            dof = mj.jnt_dofadr[joint]
            for i in range(2):
                mj.jnt_range[joint, i] = properties.joint_limits[world, dof, i]
            mj.dof_armature[dof] = properties.joint_armature[world, dof]
            mj.dof_frictionloss[dof] = properties.joint_friction[world, dof]
    for geom in range(mj.slot_count, len(mj.geom_type)):
        mj.geom_friction[geom, 0] = properties.geom_friction[world, geom - mj.slot_count]
        for i in range(2):
            mj.geom_solref[geom, i] = properties.geom_solref[world, geom - mj.slot_count, i]


@compile_inline
def _load_state(world: int, mj: MujocoViews, states: WorldStates) -> None:
    for coordinate in range(len(mj.qpos)):
        mj.qpos[coordinate] = states.joint_q[world, coordinate]
    for dof in range(len(mj.qvel)):
        mj.qvel[dof] = states.joint_qd[world, dof]
    for body in range(1, len(mj.body_mass)):
        for i in range(6):
            mj.xfrc_applied[body, i] = states.body_f[world, body - 1, i]
    for joint in range(len(mj.jnt_type)):
        if mj.jnt_type[joint] == FREE_JOINT:
            _convert_free_joint(joint, mj)


@compile_inline
def _convert_free_joint(joint: int, mj: MujocoViews) -> None:
    """Converts the state of ``joint`` in place from Newton's conventions to MuJoCo's.

    Newton has an xyzw quaternion, the linear velocity of the center of mass, and a world-frame angular velocity.
    MuJoCo has a wxyz quaternion, the linear velocity of the origin, and a body-frame angular velocity.
    """
    quat_start = mj.jnt_qposadr[joint] + 3
    dof = mj.jnt_dofadr[joint]
    quat_xyz = _read_vector(mj.qpos, quat_start)
    quat_w = mj.qpos[quat_start + 3]
    ang_vel_w = _read_vector(mj.qvel, dof + 3)
    ang_vel_b = _rotate_vector(-quat_w, quat_xyz, ang_vel_w)
    com_offset = _rotate_vector(quat_w, quat_xyz, _read_vector(mj.body_ipos[mj.jnt_bodyid[joint]], 0))
    tangential_vel = _compute_cross_product(ang_vel_w, com_offset)
    mj.qpos[quat_start] = quat_w
    for i in range(3):
        mj.qpos[quat_start + 1 + i] = quat_xyz[i]
        mj.qvel[dof + i] -= tangential_vel[i]
        mj.qvel[dof + 3 + i] = ang_vel_b[i]


@compile_inline
def _store_state(world: int, mj: MujocoViews, states: WorldStates) -> None:
    native.mj_kinematics(mj.model, mj.data)
    native.mj_comPos(mj.model, mj.data)
    native.mj_comVel(mj.model, mj.data)
    for body in range(1, len(mj.body_mass)):
        # cvel is the spatial velocity about the center of mass of the whole kinematic tree.
        com = mj.xipos[body]
        tree_com = mj.subtree_com[mj.body_rootid[body]]
        com_offset = (com[0] - tree_com[0], com[1] - tree_com[1], com[2] - tree_com[2])
        tangential_vel = _compute_cross_product(_read_vector(mj.cvel[body], 0), com_offset)
        states.body_q[world, body - 1, 6] = mj.xquat[body, 0]
        for i in range(3):
            states.body_q[world, body - 1, i] = mj.xpos[body, i]
            states.body_q[world, body - 1, 3 + i] = mj.xquat[body, 1 + i]
            states.body_qd[world, body - 1, i] = mj.cvel[body, 3 + i] + tangential_vel[i]
            states.body_qd[world, body - 1, 3 + i] = mj.cvel[body, i]
    for coordinate in range(len(mj.qpos)):
        states.joint_q[world, coordinate] = mj.qpos[coordinate]
    for dof in range(len(mj.qvel)):
        states.joint_qd[world, dof] = mj.qvel[dof]
    for joint in range(len(mj.jnt_type)):
        if mj.jnt_type[joint] == FREE_JOINT:
            for i in range(7):
                states.joint_q[world, mj.jnt_qposadr[joint] + i] = states.body_q[world, mj.jnt_bodyid[joint] - 1, i]
            for i in range(6):
                states.joint_qd[world, mj.jnt_dofadr[joint] + i] = states.body_qd[world, mj.jnt_bodyid[joint] - 1, i]


@compile_inline
def _store_contact_forces(world: int, mj: MujocoViews, states: WorldStates) -> None:
    states.contact_force[world] = 0.0
    states.friction_force[world] = 0.0
    wrench = mj.contact_wrench
    for contact in range(mj.ncon[0]):
        native.mj_contactForce(mj.model, mj.data, contact, wrench.ctypes.data)
        frame = mj.contact[contact].frame
        for side in range(2):
            body = mj.geom_bodyid[mj.contact[contact].geom[side]] - 1
            sign = 2.0 * side - 1.0  # The wrench acts on the second geom, and its reaction on the first.
            if body >= 0:
                for i in range(3):
                    friction = wrench[1] * frame[3 + i] + wrench[2] * frame[6 + i]
                    states.friction_force[world, body, i] += sign * friction
                    states.contact_force[world, body, i] += sign * (friction + wrench[0] * frame[i])


@compile_inline
def _apply_efforts(
    world: int, mj: MujocoViews, properties: WorldProperties, drives: JointDrives, motors: Motors
) -> None:
    for joint in range(len(mj.jnt_type)):
        if mj.jnt_type[joint] == FREE_JOINT:
            continue
        dof = mj.jnt_dofadr[joint]
        position = mj.qpos[mj.jnt_qposadr[joint]]
        velocity = mj.qvel[dof]
        target_position = drives.target_q[world, mj.jnt_qposadr[joint]]
        target_velocity = drives.target_qd[world, dof]
        if motors.is_present[world, dof]:
            command = _delay_command(
                world, dof, motors, target_position, target_velocity, drives.feedforward[world, dof]
            )
            drives.effort[world, dof] = _compute_motor_effort(world, dof, motors, command, position, velocity)
        # The integrator applies a joint drive's damping implicitly, unless the drive is saturated.
        damping = drives.damping[world, dof]
        drive_effort = drives.stiffness[world, dof] * (target_position - position) + damping * target_velocity
        damped_effort = drive_effort - damping * velocity
        if abs(damped_effort) > drives.max_effort[world, dof]:
            drive_effort = np.sign(damped_effort) * drives.max_effort[world, dof]
            damping = 0.0
        mj.qfrc_applied[dof] = drives.effort[world, dof] + drive_effort
        mj.dof_damping[dof] = properties.joint_damping[world, dof] + damping


@compile_inline
def _delay_command(world: int, dof: int, motors: Motors, position: float, velocity: float, feedforward: float) -> Vec3:
    """Pushes a command into the motor's history, and returns the delayed command."""
    history = motors.command_history[world, dof]
    for lag in range(len(history) - 1, 0, -1):
        for i in range(3):
            history[lag, i] = history[lag - 1, i]
    history[0, 0] = position
    history[0, 1] = velocity
    history[0, 2] = feedforward
    push_count = motors.push_count[world, dof]
    motors.push_count[world, dof] = min(push_count + 1, len(history) - 1)
    return _read_vector(history[min(motors.delay_steps[world, dof], push_count)], 0)


@compile_inline
def _compute_motor_effort(
    world: int, dof: int, motors: Motors, command: Vec3, position: float, velocity: float
) -> float:
    """Applies Newton's PD law and torque-speed envelope, and stores the effort before clamping."""
    effort = motors.kp[world, dof] * (command[0] - position) + motors.kd[world, dof] * (command[1] - velocity)
    effort = effort + command[2] + motors.effort_bias[world, dof]
    motors.computed_effort[world, dof] = effort
    stall_effort = motors.stall_effort[world, dof]
    speed_ratio = velocity / motors.max_speed[world, dof]
    max_effort = motors.max_effort[world, dof]
    effort = min(max(effort, stall_effort * (-1.0 - speed_ratio)), stall_effort * (1.0 - speed_ratio))
    return min(max(effort, -max_effort), max_effort)


@compile_inline
def _fill_obstacle_slots(mj: MujocoViews, obstacles: Obstacles, shape_friction: np.ndarray) -> bool:
    """Gives a slot to each obstacle that a geom's bounding sphere reaches, and enables collisions for those pairs.

    Returns whether there were too few slots.
    """
    mj.geom_conaffinity[: mj.slot_count] = 0
    mj.body_contype[:] = 0
    mj.body_conaffinity[0] = 0
    used_count = 0
    for geom in range(mj.slot_count, len(mj.geom_type)):
        center = _read_vector(mj.geom_xpos[geom], 0)
        radius = mj.geom_rbound[geom]
        body = mj.geom_bodyid[geom]
        mj.body_contype[body] |= mj.geom_contype[geom] & SELF_COLLISION_BIT
        x = min(max(int((center[0] - obstacles.grid_origin[0]) / CELL_SIZE_M), 0), obstacles.cell_ranges.shape[0] - 1)
        y = min(max(int((center[1] - obstacles.grid_origin[1]) / CELL_SIZE_M), 0), obstacles.cell_ranges.shape[1] - 1)
        for entry in range(obstacles.cell_ranges[x, y, 0], obstacles.cell_ranges[x, y, 1]):
            obstacle = obstacles.cell_obstacles[entry]
            face = _find_reachable_face(obstacles, obstacle, center, radius)
            if face == NO_FACE:
                continue
            key = (ALL_FACES + 1) * obstacle + face
            slot = 0
            while slot < used_count and mj.slot_keys[slot] != key:
                slot += 1
            if slot == mj.slot_count:
                return True
            if slot == used_count:
                mj.slot_keys[slot] = key
                used_count += 1
                _write_slot_geometry(mj, slot, obstacles, obstacle, face)
                mj.geom_friction[slot, 0] = shape_friction[obstacles.shape_ids[obstacle]]
            geom_bit = mj.geom_contype[geom] & ~SELF_COLLISION_BIT
            mj.geom_conaffinity[slot] |= geom_bit
            mj.body_conaffinity[0] |= geom_bit
            mj.body_contype[body] |= geom_bit
    return False


@compile_inline
def _find_reachable_face(obstacles: Obstacles, obstacle: int, center: Vec3, radius: float) -> int:
    """Returns the only face of a box that a sphere can touch, or else ``NO_FACE`` or ``ALL_FACES``.

    A single face collides as a plane, which is much faster than a box.
    """
    if (
        abs(center[2] - obstacles.centers[obstacle, 2]) > obstacles.extents[obstacle, 2] + radius
        or abs(center[0] - obstacles.centers[obstacle, 0]) > obstacles.extents[obstacle, 0] + radius
    ):
        return NO_FACE
    squared_distance = 0.0
    face = ALL_FACES
    near_face_count = 0
    for axis in range(3):
        offset = 0.0
        for i in range(3):
            offset += obstacles.rotations[obstacle, i, axis] * (center[i] - obstacles.centers[obstacle, i])
        gap = abs(offset) - obstacles.half_sizes[obstacle, axis]
        if gap > 0.0:
            squared_distance += gap * gap
            face = 2 * axis + (offset > 0.0)
        near_face_count += gap > -radius
    if squared_distance > radius * radius:
        return NO_FACE
    return face if near_face_count == 1 and obstacles.height_field_ids[obstacle] < 0 else ALL_FACES


@compile_inline
def _write_slot_geometry(mj: MujocoViews, slot: int, obstacles: Obstacles, obstacle: int, face: int) -> None:
    """Writes the slot's shape into the model and, since the kinematics has already run, its pose into the data."""
    half_size = obstacles.half_sizes[obstacle]
    rotation = obstacles.rotations[obstacle]
    mj.geom_dataid[slot] = obstacles.height_field_ids[obstacle]
    if face == ALL_FACES:
        is_box = obstacles.height_field_ids[obstacle] < 0
        normal_axis = 2
        sign = 1.0
        offset = 0.0 if is_box else HEIGHT_FIELD_BASE_M - half_size[2]
        mj.geom_type[slot] = BOX_GEOM if is_box else HEIGHT_FIELD_GEOM
        mj.geom_rbound[slot] = np.sqrt(half_size[0] ** 2 + half_size[1] ** 2 + 4 * half_size[2] ** 2)
    else:
        normal_axis = face // 2
        sign = 2.0 * (face % 2) - 1.0
        offset = sign * half_size[normal_axis]
        mj.geom_type[slot] = PLANE_GEOM
        mj.geom_rbound[slot] = 0.0
    for i in range(3):
        mj.geom_size[slot, i] = half_size[i]
        mj.geom_xpos[slot, i] = obstacles.centers[obstacle, i] + offset * rotation[i, normal_axis]
        mj.geom_xmat[slot, 3 * i] = rotation[i, (normal_axis + 1) % 3]
        mj.geom_xmat[slot, 3 * i + 1] = sign * rotation[i, (normal_axis + 2) % 3]
        mj.geom_xmat[slot, 3 * i + 2] = sign * rotation[i, normal_axis]
