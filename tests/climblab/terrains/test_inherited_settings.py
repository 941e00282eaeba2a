"""Tests the settings that the tile terrain inherits from Isaac Lab's ``TerrainImporterCfg``."""

import pytest

from climblab.tasks import Task
from climblab.terrains.cfg import CourseCfg, TileTerrainCfg
from climblab.terrains.importer import TileTerrain
from climblab_runtime.errors import InputError
from helpers import STEP_TASK


def test_curriculum_starts_at_levels_up_to_max_init_terrain_level():
    overrides = ["presets=curriculum", "env.scene.num_envs=32", "env.scene.terrain.max_init_terrain_level=2"]
    with Task.resolve(STEP_TASK, overrides).launch() as env:
        assert set(env.unwrapped.scene.terrain.terrain_levels.tolist()) == {0, 1, 2}


@pytest.mark.parametrize(("name", "value"), [("terrain_type", "plane"), ("max_init_terrain_level", -1)])
def test_unsupported_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        TileTerrain(TileTerrainCfg(courses={"flat": CourseCfg()}, **{name: value}))
