"""The Isaac Lab physics manager of ``mujoco_cpu``. compat/physics.py lists the private names that it relies on."""

from __future__ import annotations

import mujoco
import newton
import numpy as np
from isaaclab_newton.physics import NewtonManager

from .buffers import Motors, WorldProperties
from .cfg import MujocoCpuSolverCfg
from .errors import make_unsupported_error
from .motors import MotorBuffers
from .solver import SolverMujocoCpu


class NewtonMujocoCpuManager(NewtonManager):
    """Runs :class:`SolverMujocoCpu`. Isaac Lab selects its Newton assets by the prefix of this class's name."""

    _motor_buffers: MotorBuffers

    @classmethod
    def get_robot_spec(cls) -> mujoco.MjSpec:
        """Returns a copy of the simulated robot and solver options, without obstacles."""
        return cls._solver.spec.copy()

    @classmethod
    def get_solver_parameters(cls) -> tuple[WorldProperties, Motors]:
        """Returns the masses, materials and motor parameters that the solver uses, after any randomization."""
        with cls._motor_buffers.synchronize_with_newton() as motors:
            return cls._solver.properties, motors

    @classmethod
    def set_active_envs(cls, is_active: np.ndarray) -> None:
        """Restricts later steps to the environments for which ``is_active`` is true."""
        cls._solver.set_active_worlds(is_active)

    @classmethod
    def _build_solver(cls, model: newton.Model, solver_cfg: MujocoCpuSolverCfg) -> None:
        if cls._active_extended_state_attributes:
            raise make_unsupported_error("IMU, PVA and joint-wrench sensors")
        for bodies, shapes, *filters in cls._newton_contact_sensors:
            if shapes or any(filters):
                raise make_unsupported_error(f"contact sensors on shapes or with filters ({bodies or shapes})")
        if cls._num_substeps != 1:
            raise make_unsupported_error("num_substeps (reduce sim.dt instead)")
        cls._motor_buffers = MotorBuffers(model, cls._adapter)
        NewtonManager._solver = SolverMujocoCpu(model, solver_cfg)
        NewtonManager._use_single_state = True
        NewtonManager._needs_collision_pipeline = False
        NewtonManager._supports_rigid_body_force_input = True

    @classmethod
    def _validate_deterministic_solver_cfg(cls, solver_cfg: MujocoCpuSolverCfg, deterministic_mode: object) -> None:
        """Accepts every mode, since this solver is always deterministic."""

    @classmethod
    def _simulate_full(cls) -> None:
        """Takes all physics steps of a policy step, with the motors, in one kernel call per thread."""
        state = cls.backend.state_0
        for callback in cls._state_force_callbacks:
            callback(state)
        cls._solver.run_steps(state, cls.backend.control, cls._solver_dt, cls._decimation, cls._motor_buffers)
        state.clear_forces()
        for callback in (*cls._post_actuator_callbacks, *cls._post_step_callbacks):
            callback()
        cls._update_sensors(None)

    @classmethod
    def _update_sensors(cls, contacts: None) -> None:
        for sensor in cls._newton_frame_transform_sensors:
            sensor.update(cls.backend.state_0)
        for sensor in cls._newton_contact_sensors.values():
            if not isinstance(sensor.sensing_indices, np.ndarray):
                sensor.sensing_indices = np.array(sensor.sensing_indices)
            for source, destination in (
                (cls._solver.contact_force, sensor.total_force),
                (cls._solver.friction_force, sensor.total_force_friction),
            ):
                source.reshape(-1, 3).take(sensor.sensing_indices, axis=0, out=destination.numpy())
