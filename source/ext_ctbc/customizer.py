"""Adapts the task's config to a user's robot or terrain, and to fine-tuning."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from isaaclab.utils.string import ResolvableString

from climblab.customizer import TaskCustomizer
from climblab.rl.cfg import GraphCfg
from climblab.robots.inspection import Finding, RobotInspector
from climblab.terrains.cfg import CourseCfg, FileCourseCfg, TileTerrainCfg
from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped import randomization
from climblab_runtime.robots.wheeled_biped.trials import QUARTER_TURN_DURATION_S
from climblab_runtime.terrain.terrain_file import Terrain

from .config.tron1.agents.rsl_rl_cfg import create_graph_cfg
from .config.tron1.scene_cfg import create_articulation_cfg
from .env_cfg import CtbcEnvCfg
from .robots.wheeled_biped import WheeledBiped
from .scaling import retarget_config

TERRAIN_LEVEL_COUNT = 5
"""The number of curriculum levels of a user's terrain."""
MIN_CROSSING_SPEED_M_S = 0.35
"""An episode is long enough to cross a user's terrain at this speed."""
APPROACH_DISTANCE_M = 1.5
"""The allowance for the distance before and after a user's terrain."""
FRICTION_SCALE_RANGE = (0.75, 1.25)
"""The randomized friction, relative to a terrain file's."""


class CtbcCustomizer(TaskCustomizer, RobotInspector):
    """Customizes the CTBC task for any wheeled biped."""

    def read_robot(self, path: Path) -> str:
        """Returns the description of the robot file at ``path``, as JSON."""
        # Imported here, like the USD writer, so that --terrain and --fine_tune import no SciPy or pxr before Kit.
        from .robots.robot_file import load_robot_file

        return load_robot_file(path).to_json()

    def inspect_robot(self, task_id: str, path: Path, picture_path: Path, backends: Iterable[str]) -> Iterator[Finding]:
        """Summarizes, draws and drops the robot of the file at ``path``."""
        from .inspection import inspect_biped

        return inspect_biped(task_id, WheeledBiped.from_json(self.read_robot(path)), picture_path, backends)

    def check_same_joints(self, cfg: CtbcEnvCfg, description: str) -> None:
        """Raises ``InputError`` if the new robot has other joints, axes or knee directions than that in ``cfg``."""
        if not WheeledBiped.from_json(cfg.biped).has_same_joint_conventions(WheeledBiped.from_json(description)):
            raise InputError(
                "This robot's joints, axes or knee directions differ from the checkpoint's. Train it from scratch."
            )

    def apply_robot(self, cfg: CtbcEnvCfg, description: str) -> None:
        """Replaces the robot, retargets every ``SceneEntityCfg``, and scales the values that depend on the robot."""
        from climblab.robots.usd import write_usd

        old = WheeledBiped.from_json(cfg.biped)
        new = WheeledBiped.from_json(description)
        usd_path = Path(tempfile.mkdtemp(dir=_get_temporary_directory().name)) / f"{new.name}.usda"
        write_usd(new, usd_path)
        cfg.biped = description
        cfg.scene.robot = create_articulation_cfg(new, usd_path)
        retarget_config(cfg, old, new)

    def create_graph(self, description: str) -> GraphCfg:
        """Returns the robot's kinematic tree."""
        return create_graph_cfg(WheeledBiped.from_json(description))

    def apply_terrain(self, cfg: CtbcEnvCfg, terrain: Terrain) -> None:
        """Makes ``terrain`` at full height the top curriculum level. A fifth of the environments stay flat."""
        cfg.scene.terrain = TileTerrainCfg(
            courses={"stairs": FileCourseCfg(build_tile=terrain.build_tile, proportion=4.0), "flat": CourseCfg()},
            levels=TERRAIN_LEVEL_COUNT,
            size=terrain.compute_tile_size(TileTerrainCfg().obstacle_start),
        )
        crossing_time_s = round((terrain.length + APPROACH_DISTANCE_M) / MIN_CROSSING_SPEED_M_S)
        cfg.episode_length_s = max(cfg.episode_length_s, crossing_time_s)
        command = cfg.commands.velocity
        # A user's terrain extends in the forward direction only.
        command.approach_speed = command.approach_speed or (MIN_CROSSING_SPEED_M_S, 1.0)
        if terrain.quarter_turn_count:
            cfg.episode_length_s += QUARTER_TURN_DURATION_S * terrain.quarter_turn_count
            command.class_type = ResolvableString("ext_ctbc.mdp.route_command:RouteCommand")
            # RouteCommand's heading target already includes the lateral offset.
            command.follow_center_line = False
        material = cfg.events.material
        if material and terrain.friction:
            material.params["friction"] = tuple(scale * terrain.friction for scale in FRICTION_SCALE_RANGE)
            material.params["ground_friction"] = None
        elif material and material.params["ground_friction"] is None:
            material.params["friction"] = randomization.FRICTION_RANGE
            material.params["ground_friction"] = randomization.GROUND_FRICTION

    def skip_schedule(self, cfg: CtbcEnvCfg) -> None:
        """Starts every schedule at its final value: a trained policy needs no feedforward and no first stage."""
        cfg.curriculum.schedule.params |= dict.fromkeys(("stage_two", "anneal", "robustness_ramp_range"), (0.0, 0.0))
        cfg.curriculum.terrain.params["late_progress_range"] = (0.0, 0.0)


@cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    """Returns a directory that is deleted when the process exits."""
    return tempfile.TemporaryDirectory(prefix="climblab_")
