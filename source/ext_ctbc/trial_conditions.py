"""Applies a trial's friction, payload and torque limits to robots in Isaac Lab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.actuators.newton import read_group_parameter, write_group_parameter

from climblab.mdp.events import set_base_mass_properties, set_material
from climblab_runtime.robots.wheeled_biped import randomization
from climblab_runtime.robots.wheeled_biped.trials import StairTrial
from climblab_runtime.sim.inertia import add_point_mass

if TYPE_CHECKING:
    from .env import CtbcEnv


class TrialConditions:
    """Each trial's conditions derive from the robot's startup randomization, and not from its previous trial."""

    def __init__(self, env: CtbcEnv) -> None:
        """Stores the randomized values. The startup events must have run."""
        self._env = env
        data = env.robot.data
        base_ids = env.entities.base.body_ids
        self._friction = env.friction.clone()
        self._base_mass = data.body_mass.torch[:, base_ids].cpu().numpy().flatten()
        self._base_com = data.body_com_pos_b.torch[:, base_ids].cpu().numpy().reshape(-1, 3).copy()
        self._base_inertia = data.body_inertia.torch[:, base_ids].cpu().numpy().reshape(-1, 3, 3).copy()
        self._effort_parameter = (env.robot.actuators, env.trigger.cfg.actuator_name, "clamping", "max_motor_effort")
        self._motor_torque_limits = read_group_parameter(*self._effort_parameter).clone()
        self._controller_torque_limits = env.trigger.max_torque.clone()
        self._applied_loads = np.zeros((env.num_envs, 2))
        self._applied_leg_torque_limits = np.full(env.num_envs, np.inf)

    def apply_trial(self, env_ids: torch.Tensor, trial: StairTrial) -> None:
        """Writes what differs from each robot's last trial. ``trial.torque_fraction`` applies to all robots."""
        self._set_friction(env_ids, trial)
        self._set_load(env_ids, trial)
        self._set_leg_torque_limit(env_ids, trial.leg_torque_limit)
        self._env.trigger.max_torque.copy_(trial.torque_fraction * self._controller_torque_limits)

    def _set_friction(self, env_ids: torch.Tensor, trial: StairTrial) -> None:
        """With ``trial.friction_range``, each robot keeps the quantile that it has in the default range."""
        friction = self._friction[env_ids]
        if trial.friction:
            friction = torch.full_like(friction, trial.friction)
        elif trial.friction_range:
            low, high = randomization.EFFECTIVE_FRICTION_RANGE
            quantile = (friction - low) / (high - low)
            friction = trial.friction_range[0] + quantile * (trial.friction_range[1] - trial.friction_range[0])
        for value in friction[friction != self._env.friction[env_ids]].unique():
            restitution = torch.empty(()).uniform_(*randomization.RESTITUTION_RANGE).item()
            set_material(self._env, env_ids[friction == value], value.item(), restitution)

    def _set_load(self, env_ids: torch.Tensor, trial: StairTrial) -> None:
        indices = env_ids.cpu().numpy()
        load = (trial.payload, trial.cargo)
        if (self._applied_loads[indices] == load).all():
            return
        self._applied_loads[indices] = load
        mass = np.full(len(indices), self._env.biped.base.mass) if trial.cargo else self._base_mass[indices]
        properties = add_point_mass(
            mass + trial.payload,
            self._base_com[indices],
            self._base_inertia[indices],
            trial.cargo,
            trial.cargo_position,
        )
        set_base_mass_properties(self._env, env_ids, *properties)

    def _set_leg_torque_limit(self, env_ids: torch.Tensor, limit: float) -> None:
        indices = env_ids.cpu().numpy()
        if (self._applied_leg_torque_limits[indices] == limit).all():
            return
        self._applied_leg_torque_limits[indices] = limit
        leg_joint_ids = self._env.entities.legs.joint_ids
        limits = self._motor_torque_limits[env_ids]
        limits[:, leg_joint_ids] = limits[:, leg_joint_ids].clamp(max=limit)
        write_group_parameter(*self._effort_parameter, limits, env_ids)
