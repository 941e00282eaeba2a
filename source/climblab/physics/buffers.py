"""The arguments of the compiled kernel. Unless noted, an array has one row for each Newton world."""

from __future__ import annotations

from typing import NamedTuple

import mujoco
import numpy as np

from climblab.compat.physics import get_mujoco_address

from .native import get_arena_views

MAX_DUAL_ROWS = 32
"""With more constraint rows than this, MuJoCo's own solver is the faster one."""


class DualProblem(NamedTuple):
    """Scratch arrays for the constraint forces f that minimize ``f @ hessian @ f / 2 + bias @ f``."""

    jacobian: np.ndarray
    """J L^-1, where J is the constraint Jacobian and the mass matrix is L^T D L."""
    hessian: np.ndarray
    bias: np.ndarray
    is_active: np.ndarray
    """Whether each row's force is free. The others are zero."""
    active_rows: np.ndarray
    factor: np.ndarray
    """The Cholesky factor of the active rows of ``hessian``, with the reciprocals of its diagonal."""
    active_forces: np.ndarray

    @classmethod
    def allocate(cls, dof_count: int) -> DualProblem:
        """Returns uninitialized arrays for ``MAX_DUAL_ROWS`` rows."""
        return cls(
            jacobian=np.empty((MAX_DUAL_ROWS, dof_count)),
            hessian=np.empty((MAX_DUAL_ROWS, MAX_DUAL_ROWS)),
            bias=np.empty(MAX_DUAL_ROWS),
            is_active=np.empty(MAX_DUAL_ROWS, dtype=bool),
            active_rows=np.empty(MAX_DUAL_ROWS, dtype=np.uint32),
            factor=np.empty((MAX_DUAL_ROWS, MAX_DUAL_ROWS)),
            active_forces=np.empty(MAX_DUAL_ROWS),
        )


class MujocoViews(NamedTuple):
    """One thread's ``mjModel`` and ``mjData``: their addresses, scratch arrays, and views under MuJoCo's names."""

    model: int
    data: int
    slot_count: int
    """The first geoms are slots, which hold the obstacles near the robot."""
    slot_keys: np.ndarray
    """The obstacle and face in each slot."""
    has_self_collisions: bool
    original_geom_bodyid: np.ndarray
    contact_wrench: np.ndarray
    dual: DualProblem
    ncon: np.ndarray
    constraints: np.ndarray
    """One record: the numbers of constraint rows, and the addresses of their arrays in ``arena``."""
    contact: np.ndarray
    arena: np.ndarray
    gravity: np.ndarray

    body_pos: np.ndarray
    body_quat: np.ndarray
    body_mass: np.ndarray
    body_subtreemass: np.ndarray
    body_ipos: np.ndarray
    body_iquat: np.ndarray
    body_inertia: np.ndarray
    body_parentid: np.ndarray
    body_rootid: np.ndarray
    body_contype: np.ndarray
    body_conaffinity: np.ndarray
    jnt_type: np.ndarray
    jnt_bodyid: np.ndarray
    jnt_qposadr: np.ndarray
    jnt_dofadr: np.ndarray
    jnt_range: np.ndarray
    dof_armature: np.ndarray
    dof_damping: np.ndarray
    dof_frictionloss: np.ndarray
    M_rowadr: np.ndarray
    M_rownnz: np.ndarray
    M_colind: np.ndarray
    geom_type: np.ndarray
    geom_bodyid: np.ndarray
    geom_dataid: np.ndarray
    geom_contype: np.ndarray
    geom_conaffinity: np.ndarray
    geom_size: np.ndarray
    geom_rbound: np.ndarray
    geom_friction: np.ndarray
    geom_solref: np.ndarray

    qpos: np.ndarray
    qvel: np.ndarray
    qacc: np.ndarray
    qacc_smooth: np.ndarray
    qLD: np.ndarray
    qLDiagInv: np.ndarray
    qfrc_constraint: np.ndarray
    qfrc_applied: np.ndarray
    xfrc_applied: np.ndarray
    xpos: np.ndarray
    xquat: np.ndarray
    xipos: np.ndarray
    geom_xpos: np.ndarray
    geom_xmat: np.ndarray
    subtree_com: np.ndarray
    cvel: np.ndarray

    @classmethod
    def from_instance(cls, model: mujoco.MjModel, data: mujoco.MjData) -> MujocoViews:
        """Creates views that are valid for as long as the caller keeps ``model`` and ``data``."""
        slot_count = int(model.body_geomnum[0])
        fields = get_arena_views(data) | {
            "model": get_mujoco_address(model),
            "data": get_mujoco_address(data),
            "slot_count": slot_count,
            "slot_keys": np.empty(slot_count, dtype=np.int64),
            "has_self_collisions": bool(model.geom_conaffinity[slot_count:].any()),
            "original_geom_bodyid": model.geom_bodyid.copy(),
            "contact_wrench": np.empty(6),
            "dual": DualProblem.allocate(model.nv),
            "gravity": model.opt.gravity,
        }
        return cls._make(
            fields[name] if name in fields else getattr(model if hasattr(model, name) else data, name)
            for name in cls._fields
        )


class WorldProperties(NamedTuple):
    """The model parameters that can differ between worlds, in MuJoCo's conventions."""

    gravity: np.ndarray
    base_pose: np.ndarray
    """The pose of each body in its parent's frame. Only those of root bodies are used."""
    mass: np.ndarray
    com: np.ndarray
    principal_moments: np.ndarray
    principal_axes: np.ndarray
    joint_limits: np.ndarray
    joint_armature: np.ndarray
    joint_damping: np.ndarray
    joint_friction: np.ndarray
    geom_friction: np.ndarray
    geom_solref: np.ndarray
    shape_friction: np.ndarray
    """The friction of obstacles, indexed by Newton shape and not by world."""


class WorldStates(NamedTuple):
    """Views of the arrays of ``newton.State``, and the contact forces."""

    joint_q: np.ndarray
    joint_qd: np.ndarray
    body_q: np.ndarray
    body_qd: np.ndarray
    body_f: np.ndarray
    contact_force: np.ndarray
    """The total contact force on each body, in the world frame [N]."""
    friction_force: np.ndarray
    """The tangential part of ``contact_force`` [N]."""


class JointDrives(NamedTuple):
    """Views of ``newton.Control`` and of the gains of the implicit PD drives, by degree of freedom."""

    target_q: np.ndarray
    target_qd: np.ndarray
    feedforward: np.ndarray
    effort: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray
    max_effort: np.ndarray


class Motors(NamedTuple):
    """Newton's explicit PD actuators, by degree of freedom."""

    is_present: np.ndarray
    kp: np.ndarray
    kd: np.ndarray
    effort_bias: np.ndarray
    max_effort: np.ndarray
    stall_effort: np.ndarray
    max_speed: np.ndarray
    delay_steps: np.ndarray
    push_count: np.ndarray
    """The number of commands since the world's reset, capped at the maximum delay."""
    command_history: np.ndarray
    """Position, velocity and effort commands, newest first. Shape (worlds, degrees of freedom, max delay + 1, 3)."""
    computed_effort: np.ndarray
