"""The backends that users select with ``physics=``."""

import torch
from isaaclab.physics import PhysicsCfg
from isaaclab.utils import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonSolverCfg
from isaaclab_ov.physics import OvPhysxCfg
from isaaclab_physx.physics import PhysxCfg
from isaaclab_tasks.utils import PresetCfg

DEFAULT_DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


@configclass
class MujocoCpuSolverCfg(NewtonSolverCfg):
    """The config of ``mujoco_cpu``."""

    class_type: type | str = "climblab.physics.manager:NewtonMujocoCpuManager"
    solver_type: str = "mujoco_cpu"
    threads: int = 0
    """The number of threads. 0 means ``OMP_NUM_THREADS`` if set, or else every core. Results do not depend on it."""
    iterations: int = 20
    """The maximum number of constraint solver iterations per step."""
    tolerance: float = 1e-5
    """The convergence threshold of the constraint solver."""
    ccd_tolerance: float = 1e-4
    """The tolerance of convex collision detection [m]."""
    max_obstacles: int = 12
    """The maximum number of terrain boxes, box faces and height fields near one robot."""


@configclass
class PhysicsPresets(PresetCfg):
    """The physics config of each backend, by name."""

    mujoco_cpu = NewtonCfg(solver_cfg=MujocoCpuSolverCfg(), use_cuda_graph=False)
    # MuJoCo Warp would collide with the terrain mesh's convex hull, so Newton finds the contacts.
    newton_mjwarp = NewtonCfg(
        solver_cfg=MJWarpSolverCfg(njmax=256, nconmax=64, iterations=20, tolerance=1e-5, use_mujoco_contacts=False)
    )
    # With external forces applied in every iteration, PhysX reports a standing robot's contact force 15 % too low.
    ovphysx = OvPhysxCfg(enable_external_forces_every_iteration=False)
    isaacsim_physx = PhysxCfg(enable_external_forces_every_iteration=False)
    default = mujoco_cpu if DEFAULT_DEVICE == "cpu" else newton_mjwarp

    def set_contact_time_constant(self, time_constant_s: float) -> None:
        """Sets the time constant of MuJoCo's critically damped contacts, by default 20 ms. PhysX's are rigid."""
        for cfg in vars(self).values():
            if isinstance(cfg, NewtonCfg):
                cfg.default_shape_cfg.ke = time_constant_s**-2
                cfg.default_shape_cfg.kd = 2 / time_constant_s


def _get_solver_type(cfg: PhysicsCfg) -> type:
    return type(getattr(cfg, "solver_cfg", cfg))


BACKENDS = {name: _get_solver_type(cfg) for name, cfg in vars(PhysicsPresets()).items() if name != "default"}


def get_backend_name(cfg: PhysicsCfg) -> str:
    """Returns the name by which ``physics=`` selects ``cfg``."""
    return next(name for name, solver_type in BACKENDS.items() if _get_solver_type(cfg) is solver_type)


def allow_more_obstacles(cfg: PhysicsCfg) -> None:
    """Doubles ``max_obstacles`` for terrain files, in which one step can consist of two boxes."""
    if get_backend_name(cfg) == "mujoco_cpu":
        cfg.solver_cfg.max_obstacles *= 2
