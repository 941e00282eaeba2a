"""Imports a grid of tiles into an Isaac Lab scene, and assigns a tile to each environment."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import cast

import numpy as np
import torch
import trimesh
from isaaclab.sim import PreviewSurfaceCfg, SimulationContext, get_current_stage
from isaaclab.terrains import TerrainGeneratorCfg, TerrainImporter
from isaaclab.terrains.utils import create_prim_from_mesh
from isaaclab_newton.physics import NewtonCfg
from pxr import UsdGeom

from climblab.compat.terrains import set_newton_height_field_friction
from climblab_runtime.errors import InputError
from climblab_runtime.sim.world import WALL_COLOR

from .cfg import TileTerrainCfg
from .heights import HeightMap
from .meshes import build_box_mesh, build_height_field_mesh

FIXED_SETTINGS = {"terrain_type": "generator", "terrain_generator": None, "usd_path": None, "use_terrain_origins": True}
"""The fields of ``TerrainImporterCfg`` for which a tile terrain implements only the default."""


class TileTerrain(TerrainImporter):
    """Levels run along x and columns along y. ``terrain_levels`` and ``terrain_types`` index each environment's tile.

    ``obstacle_start``, ``obstacle_end``, ``rise`` and ``width`` hold, for each environment, those attributes of its
    :class:`~climblab_runtime.terrain.ground.Tile`.
    """

    cfg: TileTerrainCfg

    def __init__(self, cfg: TileTerrainCfg) -> None:
        _check_inherited_settings(cfg)
        # The base constructor is not called, because it can build only Isaac Lab's own terrain types.
        columns = [course for course in cfg.courses.values() for _ in range(course.columns)]
        self.cfg = copy.copy(cfg)
        # Isaac Lab's terrain curricula and terminations read the grid's dimensions from here.
        self.cfg.terrain_generator = TerrainGeneratorCfg(
            size=(cfg.size, cfg.size), num_rows=cfg.levels, num_cols=len(columns), sub_terrains={}
        )
        self.device = SimulationContext.instance().device
        self.terrain_prim_paths: list[str] = []
        self._terrain_flat_patches: dict[str, torch.Tensor] = {}
        self._uses_newton = isinstance(SimulationContext.instance().cfg.physics, NewtonCfg)

        rng = np.random.default_rng(torch.initial_seed() if cfg.seed is None else cfg.seed)
        self.tiles = [
            [course.build(cfg.size, cfg.obstacle_start, difficulty, rng) for course in columns]
            for difficulty in np.linspace(0.0, 1.0, cfg.levels)
        ]
        grid_shape = np.array([cfg.levels, len(columns)])
        origins = np.zeros((*grid_shape, 3))
        origins[..., :2] = (np.indices(origins.shape[:2]).transpose(1, 2, 0) - (grid_shape - 1) / 2) * cfg.size
        self._import_tiles(origins)
        self.configure_env_origins(origins)

        self._tile_attributes = self._create_tensor(
            [[(tile.obstacle_start, tile.obstacle_end, tile.rise, tile.width) for tile in row] for row in self.tiles]
        )
        self._env_attributes = torch.zeros(cfg.num_envs, 4, device=self.device)
        self.obstacle_start, self.obstacle_end, self.rise, self.width = self._env_attributes.unbind(dim=1)

        cumulative_weights = self._create_tensor([course.proportion for course in cfg.courses.values()]).cumsum(0)
        quantiles = (torch.arange(cfg.num_envs, device=self.device) + 0.5) / cfg.num_envs
        self.course_ids = torch.searchsorted(cumulative_weights / cumulative_weights[-1], quantiles)
        """The index in ``cfg.courses`` of each environment's course."""
        self._column_counts = self._create_tensor([course.columns for course in cfg.courses.values()])
        self._first_columns = self._column_counts.cumsum(0) - self._column_counts
        # configure_env_origins has sampled the levels.
        initial_levels = self.terrain_levels.clone().clamp_(max=cfg.max_init_terrain_level or 0)
        self.assign_tiles(slice(None), initial_levels)
        self.set_debug_vis(cfg.debug_vis)

    @cached_property
    def height_map(self) -> HeightMap:
        """The walking surface's heights. It takes 4 kB per square meter, so it is built at its first use."""
        return HeightMap(self.tiles, self.cfg.size, self.device)

    def assign_tiles(
        self, env_ids: torch.Tensor | slice, levels: torch.Tensor, columns: torch.Tensor | None = None
    ) -> None:
        """Assigns each of ``env_ids`` a tile of its course. ``columns`` wrap within it, and default to random."""
        course_ids = self.course_ids[env_ids]
        column_counts = self._column_counts[course_ids]
        offsets = torch.rand_like(column_counts) * column_counts if columns is None else columns % column_counts
        columns = (self._first_columns[course_ids] + offsets.floor()).long()
        self.terrain_levels[env_ids] = levels
        self.terrain_types[env_ids] = columns
        self.env_origins[env_ids] = self.terrain_origins[levels, columns]
        self._env_attributes[env_ids] = self._tile_attributes[levels, columns]

    def update_env_origins(self, env_ids: torch.Tensor, move_up: torch.Tensor, move_down: torch.Tensor) -> None:
        """Changes levels as Isaac Lab's terrain curricula expect, and updates the tile attributes."""
        super().update_env_origins(env_ids, move_up, move_down)
        self._env_attributes[env_ids] = self._tile_attributes[self.terrain_levels[env_ids], self.terrain_types[env_ids]]

    def measure_progress(self, env_ids: torch.Tensor | slice, positions: torch.Tensor) -> torch.Tensor:
        """Returns how far the world ``positions`` of ``env_ids`` are along the center lines of their tiles [m]."""
        points = (positions - self.env_origins[env_ids])[:, :2]
        progress = points[:, 0].clone()
        for column, tile in enumerate(self.tiles[0]):
            if tile.center_line.turns:
                is_in_column = self.terrain_types[env_ids] == column
                location = tile.center_line.locate(points[is_in_column].cpu().numpy())
                progress[is_in_column] = progress.new_tensor(location.progress)
        return progress

    def apply_height_field_friction(self) -> None:
        """Gives height fields the terrain's friction. It must be called after the physics model is built."""
        if self._uses_newton:
            set_newton_height_field_friction(self.cfg.physics_material.dynamic_friction)

    def _create_tensor(self, values: list) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _import_tiles(self, origins: np.ndarray) -> None:
        tiles = list(zip((tile for row in self.tiles for tile in row), origins.reshape(-1, 3), strict=True))
        boxes = [(box, origin) for tile, origin in tiles for box in tile.boxes]
        walls = [(wall, origin) for tile, origin in tiles for wall in tile.walls]
        fields = [
            (tile.height_field.cell_size, build_height_field_mesh(tile.height_field, origin))
            for tile, origin in tiles
            if tile.height_field
        ]
        if not self._uses_newton and (walls or fields):
            box_meshes = [build_box_mesh(boxes + walls)] if boxes or walls else []
            self._import_ray_cast_mesh(box_meshes + [mesh for _, mesh in fields])
        if boxes:
            self.import_mesh("boxes", build_box_mesh(boxes))
        if walls:
            # import_mesh would apply the ground's opaque material.
            self.terrain_prim_paths.append(f"{self.cfg.prim_path}/walls")
            create_prim_from_mesh(
                self.terrain_prim_paths[-1],
                build_box_mesh(walls),
                visual_material=PreviewSurfaceCfg(diffuse_color=WALL_COLOR[:3], opacity=WALL_COLOR[3]),
                physics_material=self.cfg.physics_material,
            )
        for index, (cell_size, mesh) in enumerate(fields):
            self.import_mesh(f"height_field_{index}", mesh)
            self._tag_heightfield_collider(self.terrain_prim_paths[-1], cell_size)

    def _import_ray_cast_mesh(self, meshes: list[trimesh.Trimesh]) -> None:
        """Adds ``meshes`` as one invisible mesh without a collider: on PhysX, a ray caster reads only the first."""
        mesh = cast(trimesh.Trimesh, trimesh.util.concatenate(meshes))
        prim = UsdGeom.Mesh.Define(get_current_stage(), f"{self.cfg.prim_path}/ray_cast_mesh")
        prim.CreatePointsAttr(mesh.vertices)
        prim.CreateFaceVertexCountsAttr(np.full(len(mesh.faces), 3))
        prim.CreateFaceVertexIndicesAttr(mesh.faces.ravel())
        prim.MakeInvisible()


def _check_inherited_settings(cfg: TileTerrainCfg) -> None:
    if (cfg.max_init_terrain_level or 0) < 0:
        raise InputError(f"The terrain's max_init_terrain_level must be 0 or more, not {cfg.max_init_terrain_level}.")
    for name, expected in FIXED_SETTINGS.items():
        if getattr(cfg, name) != expected:
            raise InputError(f"A tile terrain is built from its courses, so its {name} must be {expected}.")
