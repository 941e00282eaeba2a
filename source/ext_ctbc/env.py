"""The CTBC environment: Isaac Lab's managers, plus the state that its terms share."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch

from climblab.envs.base import ClimbEnv
from climblab.envs.command_manager import VELOCITY_COMMAND_NAME

from .mdp.entities import BipedEntitiesCfg, resolve_entities
from .mdp.schedule import ScheduleState
from .mdp.state import PROFILE_OFFSETS_M, WheelState
from .robots.task_scale import compute_task_scale
from .robots.wheeled_biped import WheeledBiped

if TYPE_CHECKING:
    from isaaclab.assets import Articulation

    from .env_cfg import CtbcEnvCfg
    from .mdp.actions import ContactTrigger
    from .mdp.commands import ClimbCommand


class CtbcEnv(ClimbEnv):
    """Events and the curriculum publish their results on the environment, and the other terms read them."""

    cfg: CtbcEnvCfg
    progress_formats = {"Progress/stage": "stage {:.0f}", "Progress/k_ff": "k_ff {:.2f}"}
    estimate_labels = {
        "base_velocity": "base velocity, m/s (forward, left, up)",
        "obstacle_force": "obstacle force, N (left, right)",
        "wheel_load": "wheel load, N (left, right)",
        "wheel_clearance": "wheel clearance, m (left, right)",
        "swing_pulse": "reference lift, 0 to 1 (left, right)",
    }

    def __init__(self, cfg: CtbcEnvCfg, render_mode: str | None = None, **kwargs: Any) -> None:
        device = cfg.sim.device
        self.biped = WheeledBiped.from_json(cfg.biped)
        """The robot's description."""
        self.task_scale = compute_task_scale(self.biped)
        """The size of the robot's task, relative to the Tron1's."""
        self.wheel_signs = torch.tensor(self.biped.wheel_signs, dtype=torch.float32, device=device)
        """The sign of each wheel's joint velocity when the robot rolls forward."""
        self.joint_vel_limits = torch.tensor([hinge.max_speed for hinge in self.biped.hinges.values()], device=device)
        """Each joint's speed limit before randomization [rad/s]."""
        self.profile_offsets = torch.tensor(PROFILE_OFFSETS_M, device=device)
        """``PROFILE_OFFSETS_M`` on the device."""

        self.schedule = ScheduleState()
        """The output of the curriculum's training schedule."""
        self.imu_rotation = torch.eye(3, device=device).repeat(cfg.scene.num_envs, 1, 1)
        """The rotation from the base frame to the IMU frame, shape (num_envs, 3, 3). A startup event samples it."""
        self.approach_heading = torch.zeros(cfg.scene.num_envs, device=device)
        """The heading at which each robot is to approach its obstacles [rad]. The reset event samples it."""

        self._wheel_state: WheelState | None = None
        self._wheel_state_step = 0
        super().__init__(cfg, render_mode, **kwargs)

    @cached_property
    def entities(self) -> BipedEntitiesCfg:
        """``cfg.entities`` with resolved body and joint ids."""
        return resolve_entities(self.cfg.entities, self.scene)

    @property
    def robot(self) -> Articulation:
        """The robot's articulation."""
        return self.scene[self.cfg.entities.base.name]

    @property
    def robot_description(self) -> WheeledBiped:
        """``biped``, under the base class's name."""
        return self.biped

    @property
    def now(self) -> WheelState:
        """The state after the last physics step or reset."""
        if self._wheel_state is None or self._wheel_state_step != self._sim_step_counter:
            self._wheel_state = WheelState(self)
            self._wheel_state_step = self._sim_step_counter
        return self._wheel_state

    @property
    def trigger(self) -> ContactTrigger:
        """The action term."""
        return self.action_manager.get_term("joints")

    @property
    def command_term(self) -> ClimbCommand:
        """The velocity command term."""
        return self.command_manager.get_term(VELOCITY_COMMAND_NAME)

    @property
    def feedforward_scale(self) -> float:
        """The paper's k_ff."""
        return self.schedule.feedforward_scale

    def invalidate_state(self) -> None:
        """Discards the values cached in ``now``. Call it after writing the robot's state between steps."""
        self._wheel_state = None

    def get_debug_signals(self) -> dict[str, torch.Tensor]:
        """Adds the forces that the trigger compares with its threshold, and the wheels' clearances."""
        return super().get_debug_signals() | {
            "Trigger's window force, N (left, right)": self.trigger.window_force,
            "Wheel clearance, m (left, right)": self.now.clearance,
        }

    def get_debug_charts(self) -> dict[str, dict[str, torch.Tensor]]:
        """Returns the trigger's input beside its threshold, and the measured lift beside the trigger's reference."""
        cfg = self.trigger.cfg
        forces = dict(zip(("left", "right"), self.trigger.window_force.T, strict=True))
        forces["threshold"] = torch.full_like(forces["left"], cfg.threshold)
        # Whole multiples of 2 mm, so that the chart does not scale up the contact solver's noise.
        clearance = (500 * self.now.clearance.clamp(min=0.0)).round() / 500
        heights = 100 * torch.cat([clearance, cfg.lift_height * self.trigger.gait.pulse], dim=1)
        lifts = dict(zip(("left", "right", "left reference", "right reference"), heights.T, strict=True))
        return {f"Obstacle force, window {'mean' if cfg.average else 'minimum'}, N": forces, "Wheel lift, cm": lifts}

    def end_iteration(self) -> None:
        """Also ends the trigger's counting interval."""
        super().end_iteration()
        self.trigger.end_iteration()

    def get_metrics(self) -> dict[str, float]:
        """Adds the trigger's metrics."""
        return super().get_metrics() | self.trigger.get_metrics()

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        super()._reset_idx(env_ids)
        self.invalidate_state()
