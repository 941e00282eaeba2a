"""Adapts the step task's config to a robot file, and to fine-tuning."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from climblab.customizer import TaskCustomizer
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import UserSchema, parse_file
from climblab_runtime.io.units import LENGTH_UNITS, make_quantity_type
from climblab_runtime.terrain.terrain_file import Terrain

from .config.step.env_cfg import ModularObservationsCfg, StepEnvCfg
from .robots.transformwheel import AXLE_SPACING_RANGE_M


class RobotFile(UserSchema):
    """The file of ``--robot``."""

    modules: Literal[4, 6, 8]
    axle_spacing: Annotated[float, make_quantity_type(LENGTH_UNITS, *AXLE_SPACING_RANGE_M)]


class StepCustomizer(TaskCustomizer):
    """Customizes the step task for a robot with another number of modules, or another axle spacing."""

    def read_robot(self, path: Path) -> str:
        """Returns the validated contents of the robot file at ``path``, as JSON."""
        return parse_file(path, RobotFile).model_dump_json()

    def check_same_joints(self, cfg: StepEnvCfg, description: str) -> None:
        """Raises ``InputError`` if the module count differs, unless the policy is from ``presets=modular``."""
        module_count = RobotFile.model_validate_json(description).modules
        if module_count not in cfg.module_counts and not isinstance(cfg.observations, ModularObservationsCfg):
            raise InputError(
                f"This robot has {module_count} modules, and the checkpoint's has {cfg.module_counts[0]}. "
                "Only a policy that was trained with presets=modular accepts another count."
            )

    def apply_robot(self, cfg: StepEnvCfg, description: str) -> None:
        """Makes the robot in ``description`` the only one of ``cfg``."""
        robot = RobotFile.model_validate_json(description)
        cfg.module_counts = [robot.modules]
        cfg.axle_spacings = [robot.axle_spacing]

    def apply_terrain(self, cfg: StepEnvCfg, terrain: Terrain) -> None:
        """Raises ``InputError``, since the rewards and terminations assume a single step."""
        raise InputError("The transformable-wheel robot takes no --terrain. Set env.scene.terrain.courses instead.")

    def skip_schedule(self, cfg: StepEnvCfg) -> None:
        """Starts the reward weights at their late values."""
        cfg.curriculum.stage.params["progress_range"] = (0.0, 0.0)
