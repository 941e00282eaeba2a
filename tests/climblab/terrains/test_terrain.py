"""Tests the geometry of courses in the height map, in meshes and in MuJoCo."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
import torch
import trimesh

from climblab.physics.obstacles import split_into_boxes
from climblab.terrains.heights import HeightMap
from climblab.terrains.meshes import build_box_mesh, build_height_field_mesh
from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped.trials import COURSES, OBSTACLE_START_M
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain import courses
from ext_ctbc.config.tron1.scene_cfg import DEFAULT_TERRAIN_CFG, PAPER_TERRAIN_CFG

TRIALS = [trials[-1] for trials in COURSES.values() if not trials[-1].terrain]
TRIALS += [COURSES["slope"][0], COURSES["storey"][0]]


def look_up_heights(tile, size, points):
    return HeightMap([[tile]], size, "cpu")(*torch.tensor(points, dtype=torch.float32).T).numpy()


def test_paper_terrain_has_the_published_columns_rises_and_treads():
    grid = PAPER_TERRAIN_CFG
    assert (grid.levels, grid.size) == (10, 8.0)
    assert [course.columns for course in grid.courses.values()] == [1, 1, 3, 3, 2]
    for difficulty, rise, tread in ((0.0, 0.08, 0.50), (1.0, 0.20, 0.28)):
        for name, sign in (("stairs", 1), ("stairs_down", -1)):
            tile = grid.courses[name].build(8.0, 1.0, difficulty, np.random.default_rng(0))
            points = [(0.98, 0), (1.02, 0), (0.98 + tread, 0), (1.02 + tread, 0)]
            assert look_up_heights(tile, 8.0, points) == pytest.approx(sign * rise * np.array([0, 1, 1, 2]), abs=1e-6)


def test_default_rise_range_contains_the_papers():
    rng = np.random.default_rng(0)
    stairs = DEFAULT_TERRAIN_CFG.courses["stairs"]
    assert stairs.build(8.0, 1.0, 0.0, rng).rise < 0.08
    assert stairs.build(8.0, 1.0, 1.0, rng).rise > 0.20


def test_the_closed_flight_has_six_steps_of_40_cm_and_a_landing():
    trial = COURSES["closed"][5]
    tile = trial.build_tile(trial.size, np.random.default_rng(0))
    points = [(OBSTACLE_START_M - 0.2 + 0.4 * step, 0.0) for step in range(9)]
    assert look_up_heights(tile, trial.size, points) == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.2, 1.2])
    assert tile.obstacle_end == pytest.approx(OBSTACLE_START_M + 2.0)


def cast_ray(tile, origin, direction):
    model = build_world(mujoco.MjSpec(), tile)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return mujoco.mj_ray(model, data, origin, direction, None, True, -1, None)


@pytest.mark.parametrize("side", [1, -1])
def test_nosing_overhangs_the_riser_in_both_directions(side):
    up = courses.build_flight(8.0, 1.0, [0.2] * 3, 0.3, nosing=0.025)
    distances = [cast_ray(up, [0, 0, z], [side, 0, 0]) for z in (0.15, 0.17, 0.35, 0.37)]
    assert distances == pytest.approx([1.025, 1.0, 1.325, 1.3])
    down = courses.build_flight(8.0, 1.0, [-0.2] * 3, 0.3, nosing=0.025)
    distances = [cast_ray(down, [3 * side, 0, z], [-side, 0, 0]) for z in (-0.03, -0.05, -0.43, -0.45)]
    assert distances == pytest.approx([2.0, 2.025, 1.4, 1.425])
    assert cast_ray(down, [1.01 * side, 0, 0], [0, 0, -1]) == pytest.approx(0.2)
    low = courses.build_flight(8.0, 1.0, [0.04], 0.3, nosing=0.025)
    assert [cast_ray(low, [0, 0, z], [side, 0, 0]) for z in (0.019, 0.021)] == pytest.approx([1.025, 1.0])


def test_walls_collide_and_are_not_in_the_height_map():
    tile = courses.build_flight(8.0, 1.0, [1.5], 0.3, width=1.1)
    assert tile.width == 1.1
    assert cast_ray(tile, [0, 0, 0.5], [0, 1, 0]) == pytest.approx(0.55)
    assert cast_ray(tile, [3, 0, 2.5], [0, -1, 0]) == pytest.approx(0.55)
    assert look_up_heights(tile, 8.0, [(0, 0.6), (2, -0.6)]) == pytest.approx([0, 1.5])


def test_ray_passes_under_an_open_tread():
    tile = courses.build_flight(8.0, 1.0, [0.2], 0.4, open_tread_thickness=0.04)
    assert [cast_ray(tile, [0, 0, z], [1, 0, 0]) for z in (0.15, 0.17)] == pytest.approx([-1, 1.0])


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.course)
def test_height_map_mesh_and_mujoco_have_the_same_heights(trial):
    rng = np.random.default_rng(0)
    tile = replace(trial.build_tile(trial.size, rng), walls=[])
    # The centers of the height map's cells, so that none straddles a riser.
    points = (rng.integers((-300, -60), (300, 60), (100, 2)) + 0.5) * (0.02, 0.05)
    model = build_world(mujoco.MjSpec(), tile)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    mujoco_heights = [9 - mujoco.mj_ray(model, data, [*point, 9], [0, 0, -1], None, True, -1, None) for point in points]
    mesh = (
        build_height_field_mesh(tile.height_field, np.zeros(3))
        if tile.height_field
        else build_box_mesh([(box, np.zeros(3)) for box in tile.boxes])
    )
    hits, rays, _ = mesh.ray.intersects_location(np.c_[points, np.full(100, 9)], np.tile([0, 0, -1], (100, 1)))
    assert [hits[rays == ray, 2].max() for ray in range(100)] == pytest.approx(mujoco_heights, abs=1e-5)
    # Between its samples a height field is two flat triangles, and the height map is bilinear.
    assert look_up_heights(tile, trial.size, points) == pytest.approx(
        mujoco_heights, abs=0.015 if tile.height_field else 1e-5
    )


def test_box_mesh_splits_into_the_original_boxes():
    boxes = (
        courses.build_slope(8.0, 1.0, 2.0, 0.3).boxes
        + courses.build_flight(8.0, 1.0, [0.2] * 3, 0.28, open_tread_thickness=0.04).boxes
    )
    mesh = build_box_mesh([(box, np.array([50.0, -70.0, 0.0])) for box in boxes])
    fitted_boxes = split_into_boxes(mesh.vertices.astype(np.float32), mesh.faces, "ground")
    for box, (center, axes, half_size) in zip(boxes, fitted_boxes, strict=True):
        assert center == pytest.approx(np.add(box.center, (50, -70, 0)), abs=1e-4)
        assert axes * half_size**2 @ axes.T == pytest.approx(
            box.rotation * np.square(box.half_size) @ box.rotation.T, abs=2e-3
        )


def test_other_mesh_is_rejected_by_name():
    cone = trimesh.creation.cone(1.0, 1.0, sections=6)
    with pytest.raises(InputError, match=r"not made of separate boxes \(/World/hill\)"):
        split_into_boxes(cone.vertices, cone.faces, "/World/hill")
