"""Tests Isaac Lab's own ray caster and terrain terms on the tile terrain."""

import math

import pytest
import torch
from isaaclab.managers import CurriculumManager, CurriculumTermCfg
from isaaclab.sensors import RayCasterCfg, patterns
from isaaclab_tasks.core.velocity.mdp import terrain_levels_vel, terrain_out_of_bounds

from climblab.tasks import Task
from climblab.terrains.cfg import FlightCfg, SlopeCfg, TileTerrainCfg
from helpers import STEP_TASK

RISES = (0.1, 0.2)


def configure_scene(task):
    """Adds the height scanner of Isaac Lab's velocity task, with one environment on stairs and one on a slope."""
    cfg = task.env_cfg
    stairs = FlightCfg(rise=RISES, tread=(0.3, 0.3), steps=2, width=0.7)
    slope = SlopeCfg(degrees=(10.0, 10.0), roughness=1e-4)
    cfg.scene.terrain = TileTerrainCfg(courses={"stairs": stairs, "slope": slope}, levels=2)
    cfg.scene.height_scanner = RayCasterCfg(
        prim_path="{ENV_REGEX_NS}/Robot/chassis",
        offset=RayCasterCfg.OffsetCfg(pos=(0.0, 0.0, 20.0)),
        ray_alignment="yaw",
        pattern_cfg=patterns.GridPatternCfg(resolution=0.1, size=[1.6, 1.0]),
        mesh_prim_paths=["/World/ground"],
        global_world_only=True,
    )
    cfg.scene.num_envs = 2
    cfg.curriculum = {}


@pytest.fixture(scope="module", params=["mujoco_cpu", "ovphysx"])
def env(request):
    with Task.resolve(STEP_TASK, [f"physics={request.param}"], prepare=configure_scene).launch() as wrapper:
        yield wrapper.unwrapped


def move_robots(env, x):
    positions = env.scene.env_origins + torch.tensor([x, 0.0, 1.0])
    poses = torch.cat([positions, torch.tensor([[0.0, 0.0, 0.0, 1.0]] * 2)], dim=1)
    env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=poses)


def test_ray_caster_hits_steps_walls_and_height_fields(env):
    env.reset()
    move_robots(env, x=1.25)
    env.step(torch.zeros(2, 8))
    x, y, z = (env.scene["height_scanner"].data.ray_hits_w.torch - env.scene.env_origins[:, None]).unbind(2)
    assert (x.min(), x.max()) == pytest.approx((0.45, 2.05), abs=0.01)
    step_heights = 0.1 * (x[0] > 1.0) + 0.1 * (x[0] > 1.3)
    is_wall = (y[0].abs() - 0.4).abs() < 0.05
    assert is_wall.sum() == 2 * 17
    assert z[0] == pytest.approx(torch.where(is_wall, 0.2 + 1.5, step_heights), abs=1e-3)
    assert z[1] == pytest.approx((x[1] - 1.0).clamp(min=0.0) * math.tan(math.radians(10.0)), abs=1e-3)


def test_stock_terms_change_levels_and_find_the_terrain_bounds(env):
    env.reset()
    is_promoted = torch.tensor([True, False])
    env.scene.terrain.update_env_origins(torch.arange(2), is_promoted, ~is_promoted)
    assert env.scene.terrain.rise[0] == pytest.approx(RISES[1])
    # The grid spans 16 m, so the robots are now 1 m and 7 m from its edge in x.
    move_robots(env, x=3.0)
    assert terrain_out_of_bounds(env, distance_buffer=2.0).tolist() == [True, False]
    env.scene.terrain.update_env_origins(torch.arange(2), torch.zeros_like(is_promoted), is_promoted)


def test_stock_terrain_curriculum_promotes_by_distance_and_demotes_by_the_command(env):
    env.reset()
    curriculum = CurriculumManager({"terrain": CurriculumTermCfg(func=terrain_levels_vel)}, env)
    move_robots(env, x=4.5)
    curriculum.compute()
    assert env.scene.terrain.terrain_levels.tolist() == [1, 1]
    move_robots(env, x=0.1)
    env.command_term.set_command(slice(None), torch.tensor([0.2, 0.0]), 0.0)
    curriculum.compute()
    assert env.scene.terrain.terrain_levels.tolist() == [0, 1]
    env.scene.terrain.assign_tiles(slice(None), torch.zeros(2, dtype=torch.long))
