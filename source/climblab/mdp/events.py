"""Domain randomization for which Isaac Lab has no event, or none that behaves the same on every backend."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, SceneEntityCfg

from climblab_runtime.errors import InputError
from climblab_runtime.sim.inertia import add_point_mass

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

Range = tuple[float, float]


def make_startup_event(func: Callable, **params: object) -> EventTermCfg:
    """Returns the config of an event that runs once, at startup."""
    return EventTermCfg(func=func, mode="startup", params=params)


def randomize_material(
    env: ClimbEnv,
    env_ids: None,
    friction: Range,
    ground_friction: float | None = None,
    restitution: Range = (0.0, 0.0),
    low_friction_courses: Sequence[str] = (),
    buckets: int = 64,
) -> None:
    """Samples one material per robot. Given ``ground_friction``, the friction is the mean of it and the sample.

    Robots on ``low_friction_courses`` get the lowest 40 % of the samples. Isaac Lab's event samples every shape
    separately, so it is called once for each of ``buckets`` fixed materials.
    """
    terrain = env.scene.terrain
    max_quantiles = torch.tensor(
        [0.4 if name in low_friction_courses else 1.0 for name in terrain.cfg.courses], device=env.device
    )
    quantiles = torch.rand_like(env.friction) * max_quantiles[terrain.course_ids]
    groups = quantiles.argsort().tensor_split(min(buckets, env.num_envs))
    for index, group_env_ids in enumerate(groups):
        sample = friction[0] + (index + torch.rand(()).item()) / len(groups) * (friction[1] - friction[0])
        effective_friction = sample if ground_friction is None else (sample + ground_friction) / 2
        set_material(env, group_env_ids, effective_friction, torch.empty(()).uniform_(*restitution).item())


def set_material(env: ClimbEnv, env_ids: torch.Tensor, friction: float, restitution: float) -> None:
    """Gives every shape of the robots in ``env_ids`` the same ``friction`` and ``restitution``."""
    params = {
        "static_friction_range": (friction, friction),
        "dynamic_friction_range": (friction, friction),
        "restitution_range": (restitution, restitution),
        "num_buckets": 1,
        "asset_cfg": SceneEntityCfg("robot"),
    }
    cfg = EventTermCfg(func=mdp.randomize_rigid_body_material, mode="startup", params=params)
    cfg.func(cfg, env)(env, env_ids, **params)
    env.friction[env_ids] = friction


def randomize_motor_strength(env: ClimbEnv, env_ids: None, factor: Range) -> None:
    """Scales each motor's PD gains by a sample of ``factor``. Its torque-speed envelope is unchanged."""
    from isaaclab.actuators.newton import (
        read_group_parameter,
        write_group_parameter,
    )  # Imports pxr, which a config must not.

    actuators = env.scene["robot"].actuators
    for group in env.scene["robot"].cfg.actuators:
        gains = {gain: read_group_parameter(actuators, group, "controller", gain) for gain in ("kp", "kd")}
        strength = torch.empty_like(gains["kp"]).uniform_(*factor)
        for gain, values in gains.items():
            write_group_parameter(actuators, group, "controller", gain, values * strength)


def randomize_delay(env: ClimbEnv, env_ids: None, seconds: Range) -> None:
    """Samples one actuator delay per robot from the range ``seconds``, as a whole number of physics steps."""
    from isaaclab.actuators.newton import write_group_parameter  # Imports pxr, which a config must not.

    robot = env.scene["robot"]
    min_steps = round(seconds[0] / env.physics_dt)
    max_steps = round(seconds[1] / env.physics_dt)
    steps = torch.randint(min_steps, max_steps + 1, (env.num_envs, 1), device=env.device)
    for group, cfg in robot.cfg.actuators.items():
        if max_steps > cfg.max_delay:
            raise InputError(f"A delay of {seconds[1]} s needs the actuators' max_delay to be {max_steps} or more.")
        write_group_parameter(robot.actuators, group, "delay", "delay_steps", steps)


def randomize_motor_limits(env: ClimbEnv, env_ids: None, torque_factor: Range, speed_factor: Range) -> None:
    """Scales each robot's torque limit, and the speed at which its motors' torque falls to zero."""
    from isaaclab.actuators.newton import (
        read_group_parameter,
        write_group_parameter,
    )  # Imports pxr, which a config must not.

    robot = env.scene["robot"]
    for parameter, factor in (("max_motor_effort", torque_factor), ("velocity_limit", speed_factor)):
        scale = torch.empty(env.num_envs, 1, device=env.device).uniform_(*factor)
        for group in robot.cfg.actuators:
            values = read_group_parameter(robot.actuators, group, "clamping", parameter)
            write_group_parameter(robot.actuators, group, "clamping", parameter, values * scale)


def randomize_cargo(
    env: ClimbEnv, env_ids: None, probability: float, mass: Range, position: tuple[Range, Range, Range]
) -> None:
    """Gives a fraction ``probability`` of the robots a point mass [kg] at a ``position`` [m] in the base's frame."""
    loaded_env_ids = (torch.rand(env.num_envs, device=env.device) < probability).nonzero()[:, 0]
    if not len(loaded_env_ids):
        return
    low, high = torch.tensor([mass, *position]).T
    samples = low.lerp(high, torch.rand(len(loaded_env_ids), 4)).numpy()
    data = env.scene["robot"].data
    base_mass = data.body_mass.torch[loaded_env_ids, 0].cpu().numpy()
    center = data.body_com_pos_b.torch[loaded_env_ids, 0].cpu().numpy()
    inertia = data.body_inertia.torch[loaded_env_ids, 0].cpu().numpy()
    properties = add_point_mass(base_mass, center, inertia.reshape(-1, 3, 3), samples[:, 0], samples[:, 1:])
    set_base_mass_properties(env, loaded_env_ids, *properties)


def set_base_mass_properties(
    env: ClimbEnv, env_ids: torch.Tensor, mass: np.ndarray, center: np.ndarray, inertia: np.ndarray
) -> None:
    """Writes the base's mass [kg], center of mass [m] and inertia about it [kg m^2], with a row per robot."""
    robot = env.scene["robot"]
    # Newton warns that a pose is slower to read than a position, but PhysX's setter needs the pose.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        pose = robot.data.body_com_pose_b.torch[env_ids, :1]
    pose[:, 0, :3] = pose.new_tensor(center)
    robot.set_masses_index(masses=pose.new_tensor(mass[:, None]), body_ids=[0], env_ids=env_ids)
    robot.set_coms_index(coms=pose, body_ids=[0], env_ids=env_ids)
    robot.set_inertias_index(inertias=pose.new_tensor(inertia.reshape(-1, 1, 9)), body_ids=[0], env_ids=env_ids)


def push_by_course(
    env: ClimbEnv,
    env_ids: torch.Tensor,
    velocity_range: dict[str, Range],
    reduced_push_courses: Sequence[str] = (),
    reduced_push_scale: float = 1.0,
) -> None:
    """Adds a random horizontal velocity [m/s], scaled by ``reduced_push_scale`` on ``reduced_push_courses``."""
    terrain = env.scene.terrain
    robot = env.scene["robot"]
    factors = torch.tensor(
        [reduced_push_scale if name in reduced_push_courses else 1.0 for name in terrain.cfg.courses], device=env.device
    )
    velocity = robot.data.root_com_vel_w.torch[env_ids].clone()
    for index, axis in enumerate("xy"):
        push = torch.empty_like(velocity[:, index]).uniform_(*velocity_range[axis])
        velocity[:, index] += push * factors[terrain.course_ids[env_ids]]
    robot.write_root_com_velocity_to_sim_index(root_velocity=velocity, env_ids=env_ids)
