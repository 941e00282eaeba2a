"""The configs of navigation's courses, command term and action term."""

import numpy as np
from isaaclab.managers import ActionTermCfg, CommandTermCfg
from isaaclab.utils import configclass

from climblab import ASSETS
from climblab.config import MISSING, typed_configclass
from climblab.terrains.cfg import CourseCfg
from climblab_runtime.navigation import buildings
from climblab_runtime.terrain.ground import Tile


@typed_configclass
class StairwellCfg(CourseCfg):
    """Stairwells within the building codes. Every level has other ones, of the same distribution."""

    kind: str = MISSING
    """``straight``, ``quarter`` or ``half``."""
    direction: str = MISSING

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        return buildings.build_stairwell(self.kind, self.direction, rng)


@typed_configclass
class HazardCfg(CourseCfg):
    """Obstacles, or drops if the heights are negative."""

    height: tuple[float, float] = MISSING
    """The range of heights [m]."""
    stairs_probability: float = 0.4
    """That a short flight precedes the hazard."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        return buildings.build_hazard(self.height, rng, follows_stairs=rng.random() < self.stairs_probability)


@typed_configclass
class OpenFloorCfg(CourseCfg):
    """Random routes on level ground."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        return buildings.build_open_floor(rng)


@configclass
class WaypointCommandCfg(CommandTermCfg):
    """The config of :class:`~ext_ctbc.navigation.commands.WaypointCommand`."""

    class_type: type | str = "{DIR}.commands:WaypointCommand"
    resampling_time_range: tuple[float, float] = (1e9, 1e9)
    assist_probability: float = 0.0
    """The fraction of episodes on straight routes that lose their waypoints, as when the policy assists a driver."""


@configclass
class LowLevelPolicyActionCfg(ActionTermCfg):
    """The config of :class:`~ext_ctbc.navigation.actions.LowLevelPolicyAction`."""

    class_type: type | str = "{DIR}.actions:LowLevelPolicyAction"
    asset_name: str = "robot"
    low_level_path: str = str(ASSETS / "policies" / "ctbc_tron1_building")
    """The bundle of the frozen blind policy. Like every path, it is not recorded in a checkpoint."""
    follower: str = "policy"
    """``blind`` or ``teacher`` ignores the action, and follows the route by that rule."""
    override_probability: float = 0.0
    """That a high-level step starts a random command, from which the policy learns to recover."""
