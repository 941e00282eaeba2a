"""The paper's action term: the policy's joint targets, plus a feedforward leg lift that contact triggers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.actuators.newton import read_group_parameter
from isaaclab.managers import ActionTerm

from climblab.mdp.markers import BLOCKED, LIFTED, DebugMarkersMixin
from climblab.symmetry.layout import mirrored
from climblab_runtime.errors import InputError

from .gait import Gait, HopGait, select_leading_leg
from .observations import get_joint_mirror, get_joint_nodes
from .state import WheelState

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv

    from .actions_cfg import ContactTriggerCfg

MARKER_MIN_CLEARANCE_M = 0.02
"""A wheel's marker shows a lift above this clearance."""


@mirrored(get_joint_mirror, get_joint_nodes)
class ContactTrigger(DebugMarkersMixin, ActionTerm):
    """a = k_fb a_policy + k_ff a_feedforward: position targets for leg joints, and velocity targets for wheels."""

    cfg: ContactTriggerCfg
    _env: CtbcEnv

    def __init__(self, cfg: ContactTriggerCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        if cfg.window < 1 or cfg.period < env.step_dt:
            raise InputError(
                f"The trigger's window ({cfg.window}) and period ({cfg.period} s) must be at least one policy step."
            )
        if not 0 <= cfg.overlap < cfg.period:
            raise InputError(f"The trigger's overlap ({cfg.overlap} s) must be from 0 to below its period.")
        swing_steps = round(cfg.period / env.step_dt)
        self.gait = (
            HopGait(self.num_envs, swing_steps, self.device)
            if env.biped.must_hop
            else Gait(self.num_envs, swing_steps, self.device, round(cfg.overlap / env.step_dt))
        )
        self.force_history = torch.zeros(self.num_envs, 2, cfg.window, device=self.device)
        """Each wheel's obstacle force in the last ``cfg.window`` policy steps, newest last [N]."""
        self.takeoff_height = torch.zeros(self.num_envs, 2, device=self.device)
        """The height of each wheel's lowest point at the start of its last swing [m]."""
        self.is_wheel = torch.zeros(self.action_dim, dtype=torch.bool, device=self.device)
        """Whether each joint is a wheel."""
        self.is_wheel[env.entities.wheels.joint_ids] = True
        self.scale = torch.where(self.is_wheel, cfg.wheel_scale, cfg.leg_scale)
        """Each joint's target per unit of action."""
        # The nominal values, which the robot's controller also uses: the startup events have not yet randomized them.
        self.kp = self._read_motor_parameter("controller", "kp")
        self.kd = self._read_motor_parameter("controller", "kd")
        self.max_torque = self._read_motor_parameter("clamping", "max_motor_effort")

        self._lift_angles = self.scale.new_tensor(env.biped.compute_lift_angles(cfg.lift_height))
        self._max_action = torch.where(self.is_wheel, env.biped.max_action * self.kd / self.scale, torch.inf)
        self._raw_actions = torch.zeros(self.num_envs, self.action_dim, device=self.device)
        self._processed_actions = torch.zeros_like(self._raw_actions)
        self._trigger_counts = torch.zeros(3, dtype=torch.long, device=self.device)
        """The numbers of all triggers, of left-leg triggers, and of triggers without a riser."""
        self._last_trigger_counts = torch.zeros_like(self._trigger_counts)

    @property
    def action_dim(self) -> int:
        """The number of joints."""
        return self._asset.num_joints

    @property
    def raw_actions(self) -> torch.Tensor:
        """The policy's last action."""
        return self._raw_actions

    @property
    def processed_actions(self) -> torch.Tensor:
        """The blended and limited action, in the policy's units: the last action of Table I."""
        return self._processed_actions

    @property
    def k_ff(self) -> float:
        """The weight of the feedforward. It is zero without a training schedule, unless a user sets it."""
        return self._env.schedule.feedforward_scale

    @k_ff.setter
    def k_ff(self, value: float) -> None:
        self._env.schedule.feedforward_scale = value

    @property
    def feedforward_joint_pos(self) -> torch.Tensor:
        """The feedforward's joint angles at ``k_ff`` = 1, shape (num_envs, joints)."""
        return (self.gait.pulse[..., None] * self._lift_angles).flatten(1)

    @property
    def window_force(self) -> torch.Tensor:
        """Each wheel's force that is compared with ``cfg.threshold``: the mean or minimum of ``force_history`` [N]."""
        return self.force_history.mean(dim=2) if self.cfg.average else self.force_history.amin(dim=2)

    def process_actions(self, actions: torch.Tensor) -> None:
        """Advances the gait, blends ``actions`` with the feedforward, and sets the joint targets."""
        self._update_gait()
        self._raw_actions = actions.clone()
        blended_actions = self.cfg.k_fb * actions
        if self.cfg.feedforward and self.k_ff:
            blended_actions += self.k_ff * self.feedforward_joint_pos / self.scale
        self._processed_actions = self._clip_to_torque_limits(blended_actions)
        targets = self._processed_actions * self.scale
        target_command = self._asset.actuators.target_command
        target_command.set_position_index(value=(targets + self._asset.data.default_joint_pos.torch) * ~self.is_wheel)
        target_command.set_velocity_index(value=targets * self.is_wheel)

    def apply_actions(self) -> None:
        """Does nothing: the targets are constant over a policy step."""

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> None:
        """Clears the gait, the force history and the actions of ``env_ids``."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.gait.reset(env_ids)
        for buffer in (self.force_history, self.takeoff_height, self._raw_actions, self._processed_actions):
            buffer[env_ids] = 0.0

    def end_iteration(self) -> None:
        """Stores the trigger counts for :meth:`get_metrics`, and restarts them."""
        self._last_trigger_counts.copy_(self._trigger_counts)
        self._trigger_counts.zero_()

    def get_metrics(self) -> dict[str, float]:
        """Returns the fractions of left-leg and of false triggers in the last training iteration."""
        total_count, left_count, false_count = self._last_trigger_counts.tolist()
        if not total_count:
            return {}
        return {"Trigger/left_lead_share": left_count / total_count, "Trigger/false_share": false_count / total_count}

    def get_marker_spheres(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Returns a sphere ahead of each wheel, which reaches full size at the threshold and while it is lifted."""
        # Not env.now: markers are drawn in mid-step, and the other terms would read the values cached then.
        state = WheelState(self._env)
        radius = self._env.biped.wheel_radius
        offset = radius * torch.stack([state.heading.cos(), state.heading.sin(), torch.ones_like(state.heading)], dim=1)
        is_lifted = state.clearance > MARKER_MIN_CLEARANCE_M
        size = (self.window_force / self.cfg.threshold + is_lifted).clamp(0.0, 1.0)
        colors = torch.where(is_lifted, LIFTED, BLOCKED)
        return state.wheel_position + offset[:, None], size * radius / 3, colors

    def _read_motor_parameter(self, component: str, name: str) -> torch.Tensor:
        return read_group_parameter(self._asset.actuators, self.cfg.actuator_name, component, name)[0].clone()

    def _clip_to_torque_limits(self, actions: torch.Tensor) -> torch.Tensor:
        """Limits ``actions`` as the vendor's controller does, so that the PD torque is within ``max_torque``."""
        data = self._asset.data
        position_error = data.default_joint_pos.torch - data.joint_pos.torch
        zero_action_torque = self.kp * position_error - self.kd * data.joint_vel.torch
        torque_per_action = torch.where(self.is_wheel, self.kd, self.kp) * self.scale
        lower_limit = (-self.max_torque - zero_action_torque) / torque_per_action
        upper_limit = (self.max_torque - zero_action_torque) / torque_per_action
        return actions.clamp(-self._max_action, self._max_action).clamp(lower_limit, upper_limit)

    def _update_gait(self) -> None:
        state = self._env.now
        self.force_history = torch.cat([self.force_history[..., 1:], state.obstacle_force[..., None]], dim=2)
        is_leading, is_starting = self.gait.step(self._detect_triggers(state))
        self.takeoff_height = torch.where(is_starting, state.wheel_bottom, self.takeoff_height)
        is_false_trigger = is_leading & ~state.riser_ahead
        self._trigger_counts += torch.stack([is_leading.sum(), is_leading[:, 0].sum(), is_false_trigger.sum()])

    def _detect_triggers(self, state: WheelState) -> torch.Tensor:
        if self.cfg.trigger:
            is_triggered = select_leading_leg(self.window_force > self.cfg.threshold, self.force_history.mean(dim=2))
        else:
            is_moving = state.command_sign != 0
            is_triggered = torch.stack([is_moving, torch.zeros_like(is_moving)], dim=1)
        if self.cfg.forward_only:
            is_triggered &= state.command_sign[:, None] > 0
        return is_triggered
