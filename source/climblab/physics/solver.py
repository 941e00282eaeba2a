"""A Newton solver that distributes its worlds over threads, each with its own MuJoCo model."""

from __future__ import annotations

import copy
import math
import os
from concurrent.futures import ThreadPoolExecutor

import mujoco
import newton
import numpy as np
import warp as wp
from newton.solvers import SolverBase

from climblab_runtime.errors import InputError

from .buffers import JointDrives, MujocoViews, WorldProperties, WorldStates
from .cfg import MujocoCpuSolverCfg
from .errors import make_unsupported_error
from .kernel import step_worlds
from .motors import MotorBuffers
from .obstacles import find_obstacles
from .template import build_robot_spec, compile_template, diagonalize_inertia, find_robot_shapes, view_by_world

WORLDS_PER_BLOCK = 16
"""Blocks go to the threads in round-robin order: adjacent worlds have similar costs, and share cache lines."""


class SolverMujocoCpu(SolverBase):
    """Steps every world of ``model`` with MuJoCo's C engine."""

    def __init__(self, model: newton.Model, cfg: MujocoCpuSolverCfg) -> None:
        super().__init__(model)
        self.spec = build_robot_spec(model)
        self.spec.option.iterations = cfg.iterations
        self.spec.option.tolerance = cfg.tolerance
        self.spec.option.ccd_tolerance = cfg.ccd_tolerance
        self.spec.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        # With so few contacts, islands and warm starts cost more than they save.
        flags = mujoco.mjtDisableBit
        self.spec.option.disableflags = flags.mjDSBL_ISLAND | flags.mjDSBL_MULTICCD | flags.mjDSBL_WARMSTART
        max_geom_radius = self.spec.compile().geom_rbound.max(initial=0.0)
        self.obstacles, height_fields = find_obstacles(model, search_radius=max_geom_radius)
        template = compile_template(self.spec, height_fields, cfg.max_obstacles)

        thread_count = cfg.threads or int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
        thread_count = min(thread_count, math.ceil(model.world_count / WORLDS_PER_BLOCK))
        models = [copy.copy(template) for _ in range(thread_count)]
        self._instances = [(mj_model, mujoco.MjData(mj_model)) for mj_model in models]
        mujoco.set_mjcb_time(None)  # Creating an MjData enables timers, which take 5 % of a step.
        self._views = [MujocoViews.from_instance(*instance) for instance in self._instances]
        self._pool = ThreadPoolExecutor(thread_count)
        self.set_active_worlds(np.ones(model.world_count, bool))

        self._robot_shapes = find_robot_shapes(model)
        self._empty_motors = MotorBuffers(model, None)
        self.contact_force = np.zeros((model.world_count, template.nbody - 1, 3), dtype=np.float32)
        self.friction_force = np.zeros_like(self.contact_force)
        self._geometry = self._read_geometry()
        self.properties = self._read_properties()

    def set_active_worlds(self, is_active: np.ndarray) -> None:
        """Restricts later steps to the worlds for which ``is_active`` is true. The others keep their state."""
        thread_count = len(self._views)
        thread_ids = np.arange(len(is_active)) // WORLDS_PER_BLOCK % thread_count
        self._thread_worlds = [np.flatnonzero(is_active & (thread_ids == thread)) for thread in range(thread_count)]

    def step(
        self, state_in: newton.State, state_out: newton.State, control: newton.Control, contacts: None, dt: float
    ) -> None:
        """Takes one physics step of ``state_in``, in place and without explicit actuators."""
        self.run_steps(state_in, control, dt, 1, self._empty_motors)

    def run_steps(
        self, state: newton.State, control: newton.Control, dt: float, step_count: int, motor_buffers: MotorBuffers
    ) -> None:
        """Takes ``step_count`` physics steps in place, and runs the motors before each."""
        for mj_model, _ in self._instances:
            mj_model.opt.timestep = dt
        states = WorldStates(
            joint_q=self._view_by_world(state.joint_q),
            joint_qd=self._view_by_world(state.joint_qd),
            body_q=self._view_by_world(state.body_q),
            body_qd=self._view_by_world(state.body_qd),
            body_f=self._view_by_world(state.body_f),
            contact_force=self.contact_force,
            friction_force=self.friction_force,
        )
        drives = JointDrives(
            target_q=self._view_by_world(control.joint_target_q),
            target_qd=self._view_by_world(control.joint_target_qd),
            feedforward=self._view_by_world(control.joint_act),
            effort=self._view_by_world(control.joint_f),
            stiffness=self._view_by_world(self.model.joint_target_ke),
            damping=self._view_by_world(self.model.joint_target_kd),
            max_effort=self._view_by_world(self.model.joint_effort_limit),
        )
        with motor_buffers.synchronize_with_newton() as motors:

            def run_kernel(worlds: np.ndarray, views: MujocoViews) -> bool:
                return step_worlds(worlds, step_count, views, self.properties, self.obstacles, states, drives, motors)

            pool_results = self._pool.map(run_kernel, self._thread_worlds[1:], self._views[1:])
            overflows = [run_kernel(self._thread_worlds[0], self._views[0]), *pool_results]
        if any(overflows):
            raise InputError(
                f"A robot is near more than {self._views[0].slot_count} obstacles: "
                "increase env.sim.physics.solver_cfg.max_obstacles."
            )

    def notify_model_changed(self, flags: newton.ModelFlags | int) -> None:
        """Reads the model's properties again, and raises if a shape's geometry has changed."""
        if flags & newton.ModelFlags.SHAPE_PROPERTIES and not np.array_equal(self._geometry, self._read_geometry()):
            raise make_unsupported_error("moving or resizing shapes after initialization")
        self.properties = self._read_properties()

    def _view_by_world(self, array: wp.array) -> np.ndarray:
        return view_by_world(array, self.model.world_count)

    def _read_geometry(self) -> np.ndarray:
        geometry = np.hstack([self.model.shape_scale.numpy(), self.model.shape_transform.numpy()])[self._robot_shapes]
        if not np.allclose(geometry, geometry[0], atol=1e-4):
            raise make_unsupported_error("environments that differ in their shapes")
        return geometry

    def _read_properties(self) -> WorldProperties:
        model = self.model
        moments, axes = diagonalize_inertia(self._view_by_world(model.body_inertia))
        limits = [self._view_by_world(model.joint_limit_lower), self._view_by_world(model.joint_limit_upper)]
        stiffness = model.shape_material_ke.numpy()[self._robot_shapes]
        damping = model.shape_material_kd.numpy()[self._robot_shapes]
        properties = WorldProperties(
            gravity=np.broadcast_to(model.gravity.numpy()[: model.world_count], (model.world_count, 3)),
            base_pose=self._view_by_world(model.joint_X_p)[..., [0, 1, 2, 6, 3, 4, 5]],
            mass=self._view_by_world(model.body_mass),
            com=self._view_by_world(model.body_com),
            principal_moments=moments,
            principal_axes=axes,
            joint_limits=np.stack(limits, axis=-1),
            joint_armature=self._view_by_world(model.joint_armature),
            joint_damping=self._view_by_world(model.joint_damping),
            joint_friction=self._view_by_world(model.joint_friction),
            geom_friction=model.shape_material_mu.numpy()[self._robot_shapes],
            geom_solref=np.stack([2 / damping, damping / (2 * np.sqrt(stiffness))], axis=-1),
            shape_friction=model.shape_material_mu.numpy(),
        )
        return WorldProperties(*(np.array(values, dtype=float, order="C") for values in properties))
