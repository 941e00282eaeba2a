"""The private names and patches of Isaac Lab, MuJoCo and Warp that the physics backends rely on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import warp as wp

if TYPE_CHECKING:
    import mujoco
    from isaaclab.actuators.newton import NewtonActuatorAdapter
    from isaaclab.envs import ManagerBasedEnv
    from newton.actuators import Actuator

PRIVATE_NAMES = {
    # The hooks and class attributes that NewtonMujocoCpuManager overrides or reads.
    "isaaclab_newton.physics.newton_manager:NewtonManager": (
        "_active_extended_state_attributes",
        "_adapter",
        "_build_solver",
        "_decimation",
        "_needs_collision_pipeline",
        "_newton_contact_sensors",
        "_newton_frame_transform_sensors",
        "_num_substeps",
        "_post_actuator_callbacks",
        "_post_step_callbacks",
        "_simulate_full",
        "_solver",
        "_solver_dt",
        "_state_force_callbacks",
        "_supports_rigid_body_force_input",
        "_update_sensors",
        "_use_single_state",
        "_validate_deterministic_solver_cfg",
    ),
    "isaaclab.actuators.newton:NewtonActuatorAdapter": ("_states_a",),
    "isaaclab.envs:ManagerBasedEnv": ("_physics_handles_decimation",),
    "mujoco:MjModel": ("_address",),
    "mujoco:MjData": ("_address",),
}


def get_mujoco_address(struct: mujoco.MjModel | mujoco.MjData) -> int:
    """Returns the address of the C struct."""
    return struct._address


def get_actuator_states(adapter: NewtonActuatorAdapter) -> list[Actuator.State]:
    """Returns the current state of each of ``adapter.actuators``."""
    return adapter._states_a


def fold_decimation(env: ManagerBasedEnv) -> None:
    """Makes a Newton backend take a whole policy step in one call, as it does by default only for explicit actuators.

    Action terms are then applied once per policy step.
    """
    env.sim.physics_manager.activate_newton_actuator_path()
    env._physics_handles_decimation = env.sim.physics_manager.handles_decimation()


def allow_pinned_memory_without_cuda() -> None:
    """Makes Warp allocate ordinary memory where ``ovphysx`` requests pinned memory, which needs a CUDA driver."""
    if not wp.is_cuda_available():
        cpu = wp.get_device("cpu")
        cpu.pinned_allocator = cpu.default_allocator
