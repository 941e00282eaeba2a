"""Velocity commands: sampled at random, or as an operator gives them on stairs, with the runtime's position hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.utils.math import wrap_to_pi

from climblab.mdp.commands import VelocityCommand, scale_sample
from climblab_runtime.evaluation.steering import compute_yaw_rate
from climblab_runtime.robots.wheeled_biped.position_hold import STATE_SIZE, PositionHold, PositionHoldSettings

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv

    from .commands_cfg import ClimbCommandCfg

BIAS_TIME_CONSTANT_S = 0.5
"""The time constant of the moving average of the tracking errors."""
MAX_TRACKING_ERROR = 0.5
"""Each error is clipped to this before it is averaged [m/s or rad/s]."""
DESCENT_PROBE_OFFSET_M = 0.1
"""How far past the start of a tile's obstacles the ground is sampled to detect a descent."""
MIN_DESCENT_DEPTH_M = 0.03
"""A tile descends if the ground there is this far below its origin."""


class ClimbCommand(VelocityCommand):
    """The policy's command is the operator's, or the position hold's correction while the operator's is zero."""

    cfg: ClimbCommandCfg
    _env: CtbcEnv

    def __init__(self, cfg: ClimbCommandCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        self.operator_command = torch.zeros_like(self._command)
        """The command before the position hold's correction."""
        self.heading_target = torch.zeros(self.num_envs, device=self.device)
        """The heading that an approach command steers to [rad]."""
        self.heading_error = torch.zeros(self.num_envs, device=self.device)
        """``heading_target`` minus the heading, or zero without an approach command [rad]."""
        self.tracking_bias = torch.zeros(self.num_envs, 2, device=self.device)
        """The moving averages of the errors in speed and yaw rate, scaled by ``cfg.stair_bias_factor`` on stairs."""
        self.stopped_time = torch.zeros(self.num_envs, device=self.device)
        """How long the operator's command has been zero [s]."""
        self.position_hold: PositionHold | None = None
        if cfg.position_hold:
            radii = env.biped.wheel_radius * env.biped.pitch_signs
            leg_radii = (radii[:, :-1] / 2).flatten().tolist()
            settings = PositionHoldSettings(
                rolling_radii=radii[:, -1].tolist(), leg_radii=leg_radii, **cfg.position_hold
            )
            state = torch.zeros(self.num_envs, STATE_SIZE, device=self.device)
            self.position_hold = PositionHold(settings, env.step_dt, state)
        self._mean_errors = torch.zeros_like(self.tracking_bias)
        self._is_heading_env = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)
        self._is_open_loop = torch.zeros(self.num_envs, 1, dtype=torch.bool, device=self.device)

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> dict[str, torch.Tensor]:
        """Starts new episodes for ``env_ids``, with the approach headings that the reset event sampled."""
        env_ids = slice(None) if env_ids is None else env_ids
        self.heading_target[env_ids] = self._env.approach_heading[env_ids]
        for buffer in (self.tracking_bias, self._mean_errors, self.stopped_time):
            buffer[env_ids] = 0.0
        if self.position_hold:
            self.position_hold.state[env_ids] = 0.0
            sample = torch.rand_like(self.stopped_time[env_ids, None])
            self._is_open_loop[env_ids] = sample < self.cfg.open_loop_probability
        return super().reset(env_ids)

    def set_command(
        self, env_ids: torch.Tensor | slice, speed: torch.Tensor | float, yaw_rate: torch.Tensor | float | None
    ) -> None:
        """Replaces the operator's commands of ``env_ids``. If ``yaw_rate`` is None, they steer by heading."""
        super().set_command(env_ids, speed, 0.0 if yaw_rate is None else yaw_rate)
        self.operator_command[env_ids] = self._command[env_ids]
        self._is_heading_env[env_ids] = yaw_rate is None

    def compute_forward_velocity(self) -> torch.Tensor:
        """Returns the velocity along ``heading_target`` in an approach, so that driving along a step is no progress."""
        velocity_x, velocity_y, _ = self._env.robot.data.root_com_lin_vel_w.torch.T
        approach_velocity = velocity_x * self.heading_target.cos() + velocity_y * self.heading_target.sin()
        return torch.where(self._is_heading_env, approach_velocity, self._env.now.base_lin_vel[:, 0])

    def get_held_displacement(self) -> torch.Tensor:
        """Returns the position hold's displacement, or zero where no hold is acting [m]."""
        if not self.position_hold:
            return torch.zeros_like(self.stopped_time)
        return self.position_hold.displacement * ~self._is_open_loop[:, 0]

    def _update_metrics(self) -> None:
        state = self._env.now
        self._accumulate_distances(state.target_speed)
        speed_error = state.base_lin_vel[:, 0] - state.target_speed
        yaw_rate_error = state.base_ang_vel[:, 2] - self._command[:, 2]
        errors = torch.stack([speed_error, yaw_rate_error], dim=1).clamp_(-MAX_TRACKING_ERROR, MAX_TRACKING_ERROR)
        self._mean_errors.lerp_(errors, self._env.step_dt / BIAS_TIME_CONSTANT_S)
        is_climbing = self._is_heading_env & (self._env.scene.terrain.rise > 0)
        self.tracking_bias = self._mean_errors * torch.where(is_climbing, self.cfg.stair_bias_factor, 1.0)[:, None]

    def _resample_command(self, env_ids: torch.Tensor | slice) -> None:
        has_obstacle = self._env.scene.terrain.obstacle_start[env_ids].isfinite()
        samples = torch.rand(5, len(has_obstacle), device=self.device)
        speed_sample, yaw_rate_sample, mode_sample, max_speed_sample, straight_sample = samples
        speed_fraction = torch.where(max_speed_sample < self.cfg.rel_max_speed_envs, speed_sample.round(), speed_sample)
        speed, yaw_rate = self._compute_unobstructed_command(
            speed_fraction, yaw_rate_sample, mode_sample, straight_sample
        )
        is_approaching = has_obstacle & (self.cfg.approach_speed is not None)
        if self.cfg.approach_speed:
            speed = torch.where(is_approaching, self._compute_approach_speed(env_ids, speed_sample, mode_sample), speed)
        self.set_command(env_ids, speed, yaw_rate * ~is_approaching)
        self._is_heading_env[env_ids] = is_approaching & (speed != 0)

    def _compute_approach_speed(
        self, env_ids: torch.Tensor | slice, speed_sample: torch.Tensor, mode_sample: torch.Tensor
    ) -> torch.Tensor:
        """Maps two uniform samples to a forward, zero or reverse speed for a tile with obstacles."""
        cfg = self.cfg
        assert cfg.approach_speed
        robustness_fraction = self._env.schedule.robustness_fraction
        # A blind policy cannot distinguish a tread from open ground, so frequent fast approaches slow it everywhere.
        speed = scale_sample(speed_sample ** (1 + robustness_fraction), cfg.approach_speed)
        if cfg.max_step_height is not None:
            is_barrier = self._env.scene.terrain.rise[env_ids] > cfg.max_step_height
            speed = torch.where(is_barrier, scale_sample(speed_sample, cfg.barrier_speed), speed)
        interruption_scale = robustness_fraction * (self.command_counter[env_ids] > 0)
        is_stopping = mode_sample < cfg.rel_approach_standing_envs + interruption_scale * cfg.stop_probability
        is_descent = self._detect_descents(env_ids)
        reverse_probability = cfg.reverse_probability + is_descent * cfg.extra_descent_reverse_probability
        is_reversing = mode_sample > 1 - interruption_scale * reverse_probability
        return torch.where(is_reversing, scale_sample(speed_sample, cfg.reverse_speed), speed) * ~is_stopping

    def _detect_descents(self, env_ids: torch.Tensor | slice) -> torch.Tensor:
        terrain = self._env.scene.terrain
        x, y, z = terrain.env_origins[env_ids].T
        first_tread_x = x + terrain.obstacle_start[env_ids].nan_to_num(posinf=0.0) + DESCENT_PROBE_OFFSET_M
        return terrain.height_map(first_tread_x, y) < z - MIN_DESCENT_DEPTH_M

    def _update_command(self) -> None:
        env = self._env
        self._update_steering()
        self.stopped_time = (self.stopped_time + env.step_dt) * ~self.operator_command.any(dim=1)
        self._command.copy_(self.operator_command)
        if self.position_hold:
            joint_angles = env.robot.data.joint_pos.torch
            corrected = self.position_hold.update(self.operator_command, joint_angles, env.now.base_ang_vel[:, 2])
            torch.where(self._is_open_loop, self.operator_command, corrected, out=self._command)

    def _update_steering(self) -> None:
        env = self._env
        self.heading_error = wrap_to_pi(self.heading_target - env.now.heading) * self._is_heading_env
        lateral_offset = env.robot.data.root_link_pos_w.torch[:, 1] - env.scene.env_origins[:, 1]
        lateral_offset *= env.scene.terrain.width.isfinite() & self.cfg.follow_center_line
        speed, _, yaw_rate = self.operator_command.T
        steering_rate = compute_yaw_rate(self.heading_error, lateral_offset, speed, torch.inf).clamp_(
            *self.cfg.yaw_rate
        )
        self.operator_command[:, 2] = torch.where(self._is_heading_env, steering_rate, yaw_rate)
