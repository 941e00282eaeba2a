"""The environment of the step task."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import torch
from isaaclab.managers import SceneEntityCfg
from isaaclab_newton.physics import NewtonCfg

from climblab.compat.physics import fold_decimation
from climblab.envs.base import ClimbEnv
from climblab.envs.command_manager import VELOCITY_COMMAND_NAME
from climblab.rl.distributed import get_rank, get_world_size
from climblab_runtime.errors import InputError
from climblab_runtime.robots.transformwheel.constants import EXTENSION_AT_TIRE_RADIUS
from climblab_runtime.robots.transformwheel.scoring import compute_mismatch_weights

from .config.step.env_cfg import StepEnvCfg
from .config.step.scene_cfg import DRIVEN_LEGS_CFG, WHEELS_CFG
from .mdp.actions import MotorTorqueAction
from .mdp.commands import StepCommand
from .mdp.observations import joint_vel, leg_extension
from .robots.spawning import use_robot
from .robots.transformwheel import TransformWheelRobot, build_robot


class StepEnv(ClimbEnv):
    """The transformable-wheel robot on a terrain with a single step."""

    progress_formats: ClassVar[Mapping[str, str]] = {"Success/step": "crosses {:.0%}"}

    def __init__(self, cfg: StepEnvCfg, render_mode: str | None = None, **kwargs: Any) -> None:
        """Simulates this rank's combination of ``cfg.module_counts`` and ``cfg.axle_spacings``."""
        self._exit_stack = ExitStack()
        self._robots = [build_robot(*layout) for layout in product(cfg.module_counts, cfg.axle_spacings)]
        if not self._robots:
            raise InputError("'env.module_counts' and 'env.axle_spacings' must not be empty.")
        self._exit_stack.enter_context(use_robot(cfg.scene.robot, self.robot_description))
        super().__init__(cfg, render_mode, **kwargs)

    def close(self) -> None:
        """Also deletes any temporary USD file."""
        super().close()
        self._exit_stack.close()

    def start_schedules(self, planned_steps: int | None) -> None:
        """Also checks that training has equally many ranks for each robot."""
        if get_world_size() % len(self._robots):
            raise InputError(
                f"'env.module_counts' and 'env.axle_spacings' give {len(self._robots)} robots, and each rank "
                f"simulates one. Give --ranks {len(self._robots)}, or a multiple."
            )
        super().start_schedules(planned_steps)

    def load_managers(self) -> None:
        """Creates the managers. Torques are constant over a policy step, so Newton can take it in one call."""
        super().load_managers()
        if isinstance(self.cfg.sim.physics, NewtonCfg):
            fold_decimation(self)

    @property
    def robot_description(self) -> TransformWheelRobot:
        """The description of the simulated robot."""
        return self._robots[get_rank() % len(self._robots)]

    @property
    def action_term(self) -> MotorTorqueAction:
        """The term that converts actions to torques."""
        return self.action_manager.get_term("torques")

    @property
    def command_term(self) -> StepCommand:
        """The term that samples velocity commands and detects stalls."""
        return self.command_manager.get_term(VELOCITY_COMMAND_NAME)

    @property
    def tilt_cosine(self) -> torch.Tensor:
        """The cosine of the angle between the chassis's z axis and the vertical."""
        return -self.scene["robot"].data.projected_gravity_b.torch[:, 2]

    @cached_property
    def wheels(self) -> SceneEntityCfg:
        """The resolved wheel bodies and joints, for code outside the managers."""
        return self._resolve_entity(WHEELS_CFG)

    @cached_property
    def driven_legs(self) -> SceneEntityCfg:
        """The resolved joints of the driven legs, for code outside the managers."""
        return self._resolve_entity(DRIVEN_LEGS_CFG)

    def get_debug_signals(self) -> dict[str, torch.Tensor]:
        """Adds the extensions and wheel speeds, with their mean differences between the sides and between the ends."""
        module_names = self.robot_description.module_names
        modules = ", ".join(module_names).replace("_", " ")
        weights = self.command.new_tensor(compute_mismatch_weights(len(module_names)).T)
        signals = super().get_debug_signals()
        for label, values in (
            ("Leg extension, %", 100 * leg_extension(self, self.driven_legs)),
            ("Wheel speed, rad/s", joint_vel(self, self.wheels)),
        ):
            signals |= {f"{label} ({modules})": values, f"{label} (left - right, front - back)": values @ weights}
        return signals

    def get_debug_charts(self) -> dict[str, dict[str, torch.Tensor]]:
        """Returns each module's leg extension, and the extension at which the legs reach the tire's radius."""
        labels = [module.replace("_", " ") for module in self.robot_description.module_names]
        lines = dict(zip(labels, 100 * leg_extension(self, self.driven_legs).T, strict=True))
        lines["tire radius"] = torch.full((self.num_envs,), 100 * EXTENSION_AT_TIRE_RADIUS, device=self.device)
        return {"Leg extension, %": lines}

    def _resolve_entity(self, entity_cfg: SceneEntityCfg) -> SceneEntityCfg:
        entity_cfg = entity_cfg.copy()
        entity_cfg.resolve(self.scene)
        return entity_cfg
