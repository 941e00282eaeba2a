"""The config of a tile terrain. Each row is a difficulty level, and each column holds one course.

A course config maps a difficulty to the arguments of a builder in ``climblab_runtime.terrain``, which defines the
geometry for training and evaluation alike.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from isaaclab.sim import PreviewSurfaceCfg
from isaaclab.terrains import TerrainImporterCfg
from isaaclab.utils import configclass
from isaaclab_physx.sim.spawners.materials import PhysxRigidBodyMaterialCfg

from climblab.config import MISSING, typed_configclass
from climblab_runtime.terrain import courses
from climblab_runtime.terrain.ground import Tile

MIN_LANDING_LENGTH_M = 1.0
"""The minimum length of level ground between the last step and the tile's edge."""


def _interpolate_range(value_range: tuple[float, float], fraction: float) -> float:
    return value_range[0] + fraction * (value_range[1] - value_range[0])


@typed_configclass
class CourseCfg:
    """Flat ground, and the base class of courses. A range gives the values at the lowest and highest levels."""

    columns: int = 1
    """The number of tiles at each level."""
    proportion: float = 1.0
    """The weight of this course in the assignment of environments."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        """Builds a tile with side ``size`` [m], for a ``difficulty`` in [0, 1]."""
        return courses.build_flat(size)


@typed_configclass
class FlightCfg(CourseCfg):
    """A flight of stairs, followed by a landing."""

    rise: tuple[float, float] = MISSING
    """The height of a step, negative for a descent [m]."""
    tread: tuple[float, float] = MISSING
    """The depth of a step [m]."""
    random_tread: bool = False
    """Whether each tile samples its tread uniformly from the range, regardless of its level."""
    steps: int = 99
    """The maximum number of steps. The tile's size also limits it."""
    rise_noise: float = 0.0
    """The bound of the uniform noise on each rise [m]."""
    open_tread_thickness: float | None = None
    """For open risers, the thickness of a tread [m]."""
    nosing: float = 0.0
    """How far each tread overhangs its riser [m]."""
    width: float | None = None
    """The clear width between two walls along the flight and its approach [m]. If None, there are no walls."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        tread = _interpolate_range(self.tread, rng.uniform() if self.random_tread else difficulty)
        step_count = min(self.steps, 1 + int((size / 2 - MIN_LANDING_LENGTH_M - obstacle_start) / tread))
        noise = rng.uniform(-self.rise_noise, self.rise_noise, step_count)
        rises = _interpolate_range(self.rise, difficulty) + noise - noise.mean()
        return courses.build_flight(
            size, obstacle_start, rises, tread, self.open_tread_thickness, self.nosing, self.width
        )


@typed_configclass
class StepCfg(CourseCfg):
    """One step up and down again."""

    rise: tuple[float, float] = MISSING
    """The height of the step [m]."""
    depth: float = MISSING
    """The length of the step in x [m]."""
    track: float = MISSING
    """The robot's track width [m]."""
    opposite_rise_ratio: float = 1.0
    """The height of the step under the opposite wheels, as a fraction of ``rise``."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        rise = _interpolate_range(self.rise, difficulty)
        return courses.build_step(size, obstacle_start, self.depth, (rise, self.opposite_rise_ratio * rise), self.track)


@typed_configclass
class HolesCfg(CourseCfg):
    """A row of square holes. Lengths are in meters."""

    depth: tuple[float, float] = MISSING
    width: float = 0.4
    starts: tuple[float, ...] = (0.0,)
    """The y at which each hole starts."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        spans = [(start, start + self.width) for start in self.starts]
        return courses.build_holes(size, obstacle_start, _interpolate_range(self.depth, difficulty), self.width, spans)


@typed_configclass
class SlopeCfg(CourseCfg):
    """A ramp, followed by a landing."""

    degrees: tuple[float, float] = MISSING
    """The inclination, negative for a descent."""
    length: float = 2.0
    """The horizontal length of the ramp [m]."""
    roughness: float = 0.0
    """The peak-to-peak height noise [m]. If it is not zero, the tile is a height field."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        grade = np.tan(np.radians(_interpolate_range(self.degrees, difficulty)))
        if self.roughness:
            return courses.build_rough_slope(size, obstacle_start, self.length, grade, self.roughness, rng)
        return courses.build_slope(size, obstacle_start, self.length, grade)


@typed_configclass
class BlocksCfg(CourseCfg):
    """A strip of randomly placed blocks."""

    max_height: tuple[float, float] = MISSING
    """Block heights are uniform between a third of this and this [m]."""
    length: float = 2.0
    """The length of the strip in x [m]."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        max_height = _interpolate_range(self.max_height, difficulty)
        return courses.build_blocks(size, obstacle_start, self.length, (max_height / 3, max_height), rng)


@typed_configclass
class FileCourseCfg(CourseCfg):
    """The route of a terrain file."""

    build_tile: Callable[[float, float, float], Tile] = MISSING
    """The ``build_tile`` method of the file's ``Terrain``."""
    scale: tuple[float, float] = (0.3, 1.0)
    """The factor on the file's heights."""

    def build(self, size: float, obstacle_start: float, difficulty: float, rng: np.random.Generator) -> Tile:
        return self.build_tile(size, obstacle_start, _interpolate_range(self.scale, difficulty))


@configclass
class TileTerrainCfg(TerrainImporterCfg):
    """The config of :class:`~climblab.terrains.importer.TileTerrain`."""

    class_type: type | str = "climblab.terrains.importer:TileTerrain"
    prim_path: str = "/World/ground"
    visual_material = PreviewSurfaceCfg(diffuse_color=(0.16, 0.2, 0.25))
    # MuJoCo uses the larger friction of a pair. With the same mode in PhysX, the robot's value applies everywhere.
    physics_material = PhysxRigidBodyMaterialCfg(
        static_friction=0.01, dynamic_friction=0.01, friction_combine_mode="max"
    )

    courses: dict[str, CourseCfg] = MISSING
    levels: int = 10
    """The number of difficulty levels."""
    max_init_terrain_level: int | None = None
    """The highest of the uniformly sampled initial levels. Unlike in Isaac Lab, None starts all at level 0."""
    size: float = 8.0
    """The side of a tile [m]."""
    obstacle_start: float = 1.0
    """The distance from a tile's center to its first obstacle [m]."""
    seed: int | None = None
    """The seed of the random tiles. If None, it is the environment's seed."""
