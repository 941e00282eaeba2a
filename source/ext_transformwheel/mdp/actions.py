"""Direct torque control of the wheels and the driven legs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ActionTerm

from .symmetry import mirrored_by_module

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

    from .actions_cfg import MotorTorqueActionCfg


@mirrored_by_module(signs=(1.0, 1.0))
class MotorTorqueAction(ActionTerm):
    """Clips each action to [-1, 1], and scales it by the motor's maximum torque and randomized strength."""

    def __init__(self, cfg: MotorTorqueActionCfg, env: ClimbEnv) -> None:
        super().__init__(cfg, env)
        self.joint_ids, self.joint_names = self._asset.find_joints(cfg.joint_names, preserve_order=True)
        hinges = env.robot_description.hinges
        self.max_torque = torch.tensor([hinges[name].max_torque for name in self.joint_names], device=self.device)
        self.strength = torch.ones(self.num_envs, self.action_dim, device=self.device)
        """A scale factor on each motor's torque."""
        self.is_locked = torch.zeros_like(self.strength, dtype=torch.bool)
        """The motors whose action is replaced by -1, which holds a leg at its stowed angle."""
        self.is_dead = torch.zeros_like(self.is_locked)
        """The motors that apply no torque. The observed action does not show this."""
        self._raw_actions = torch.zeros_like(self.strength)
        self._processed_actions = torch.zeros_like(self.strength)
        self._efforts = torch.zeros(self.num_envs, self._asset.num_joints, device=self.device)

    @property
    def action_dim(self) -> int:
        """The number of motors."""
        return len(self.joint_ids)

    @property
    def raw_actions(self) -> torch.Tensor:
        """The policy's last output."""
        return self._raw_actions

    @property
    def processed_actions(self) -> torch.Tensor:
        """The last actions, after clipping and locking."""
        return self._processed_actions

    @property
    def applied_torques(self) -> torch.Tensor:
        """The motor torques [N m]."""
        return (self._processed_actions * self.max_torque * self.strength).masked_fill_(self.is_dead, 0.0)

    def process_actions(self, actions: torch.Tensor) -> None:
        """Converts ``actions`` to the joint efforts of the next policy step."""
        self._raw_actions.copy_(actions)
        self._processed_actions.copy_(actions).clamp_(-1.0, 1.0).masked_fill_(self.is_locked, -1.0)
        self._efforts[:, self.joint_ids] = self.applied_torques

    def apply_actions(self) -> None:
        """Writes the efforts to the articulation."""
        self._asset.actuators.target_command.set_effort_index(value=self._efforts)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        """Clears the last actions of ``env_ids``."""
        env_ids = slice(None) if env_ids is None else env_ids
        self._raw_actions[env_ids] = 0.0
        self._processed_actions[env_ids] = 0.0
