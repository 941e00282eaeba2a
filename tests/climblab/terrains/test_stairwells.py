"""Tests the geometry and center line of terrain files with walls, turns, winders and obstacles."""

import json

import mujoco
import numpy as np
import pytest
import torch
from isaaclab_newton.physics import NewtonManager

from climblab.physics.obstacles import split_into_boxes
from climblab.tasks import Task
from climblab.terrains.heights import HeightMap
from climblab.terrains.meshes import build_box_mesh
from climblab_runtime.robots.wheeled_biped.building import build_storey
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain.terrain_file import Terrain
from helpers import ROOT, TRON1_TASK

FORMAT_1 = json.loads((ROOT / "tests/fixtures/terrain_geometry_format_1.json").read_text())["terrains"]
FLIGHT = {"flight": {"rise": "20 cm", "tread": "25 cm", "count": 2}}


def build_terrain(*sections, **keys):
    return Terrain.model_validate({"width": "1 m", "walls": "both", "sections": sections} | keys)


def cast_rays(tile, origins, direction):
    model = build_world(mujoco.MjSpec(), tile)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return np.array([mujoco.mj_ray(model, data, origin, direction, None, True, -1, None) for origin in origins])


def measure_heights(tile, points):
    return 9 - cast_rays(tile, [(*point, 9) for point in points], (0, 0, -1))


@pytest.mark.parametrize("expected", FORMAT_1, ids=["street", "every key"])
def test_format_1_files_keep_their_geometry_and_stored_description(expected):
    terrain = Terrain.from_json(expected["description"])
    assert terrain.model_dump_json() == expected["description"]
    assert terrain.compute_tile_size(2.0) == expected["size"]
    tile = terrain.build_tile(expected["size"], 2.0, expected["scale"])
    assert [tile.obstacle_start, tile.obstacle_end, tile.rise, min(tile.width, 99)] == pytest.approx(expected["facts"])
    boxes = np.array([(*box.center, *box.half_size, box.grade) for box in tile.boxes])
    assert boxes == pytest.approx(np.array(expected["boxes"]), abs=1e-8)
    assert not tile.walls


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_storey_has_the_hand_computed_geometry(direction, sign):
    terrain = build_storey(direction)
    tile = terrain.build_tile(terrain.compute_tile_size(2.0), 2.0)
    # A flight is 2.52 m long and 1.575 m tall. The second runs back from x = 4.52, 1.2 m to the side.
    points = [(1.9, 0), (2.3, 0), (5.0, 0), (5.7, 1.7 * sign), (4.2, 1.2 * sign), (1.0, 1.2 * sign)]
    steps = [0, 2, 9, 9, 11, 18] if direction == "up" else [0, -1, -9, -9, -10, -18]
    assert measure_heights(tile, points) == pytest.approx(0.175 * np.array(steps))
    z = max(0.0, 3.15 * sign) + 0.5
    assert cast_rays(tile, [(3, 0, z), (3, 1.2 * sign, z)], (0, sign, 0)) == pytest.approx([0.55, 0.55])
    assert cast_rays(tile, [(5, 0, z)], (0, sign, 0)) == pytest.approx([1.75])
    assert cast_rays(tile, [(4.52, 0, z)], (1, 0, 0)) == pytest.approx([1.2])
    # The center line crosses the landing 0.65 m in, so the landing is 2.5 m of it.
    assert terrain.length == pytest.approx(2 * 2.52 + 2.5)
    location = tile.center_line.locate(np.array([(-1, 0.1), (5.27, 0.6 * sign), (-3, 1.3 * sign)]))
    assert location.progress == pytest.approx([-1, 5.77, 14.54])
    assert location.lateral_offset == pytest.approx([0.1, -0.1 * sign, -0.1 * sign])
    assert np.cos(location.heading - sign * np.array([0, np.pi / 2, np.pi])) == pytest.approx(1.0)


@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_quarter_turn_with_one_wall_leads_sideways(side, sign):
    tile = build_terrain(FLIGHT, {"quarter_turn": {"side": side}}, FLIGHT, walls="Left").build_tile(10.0, 1.0)
    # The landing starts at x = 1.5. The second flight is centered on x = 2.05, and starts at |y| = 0.55.
    points = [(2.5, -0.45 * sign), (2.05, 0.5 * sign), (2.05, 0.6 * sign), (2.05, 4 * sign)]
    assert measure_heights(tile, points) == pytest.approx([0.4, 0.4, 0.6, 0.8])
    assert cast_rays(tile, [(2.05, 2 * sign, 1)], (-sign, 0, 0)) == pytest.approx([0.5])
    assert cast_rays(tile, [(2.05, 2 * sign, 1)], (sign, 0, 0)) == pytest.approx([-1])


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("direction", ["up", "down"])
@pytest.mark.parametrize(("side", "sign"), [("left", 1), ("right", -1)])
def test_winder_height_depends_only_on_the_angle_about_the_newel(side, sign, direction, count):
    winders = {"rise": "20 cm", "side": side, "count": count, "direction": direction, "nosing": "25 mm"}
    tile = build_terrain({"winders": winders}).build_tile(8.0, 1.0)
    # Cell centers of the height map, all over the square, whose newel is at (1, 0.55).
    x, y = (np.random.default_rng(0).integers((53, -10), (102, 10), (300, 2)) + 0.5).T * [[0.02], [0.05]]
    index = np.floor(np.arctan2(x - 1, 0.55 - y) / (np.pi / 2) * count + 1e-9 * (1 if direction == "up" else -1))
    expected = 0.2 * (index + 1) if direction == "up" else -0.2 * index
    assert measure_heights(tile, zip(x, sign * y, strict=True)) == pytest.approx(expected)
    looked_up = HeightMap([[tile]], 8.0, "cpu")(torch.tensor(x), torch.tensor(sign * y))
    assert looked_up.numpy() == pytest.approx(expected, abs=1e-6)
    assert measure_heights(tile, [(1.55, sign * 0.8)]) == pytest.approx(
        [0.2 * count * (1 if direction == "up" else -1)]
    )
    mesh = build_box_mesh([(box, np.array([50.0, -70.0, 0.0])) for box in tile.boxes])
    assert len(split_into_boxes(mesh.vertices.astype(np.float32), mesh.faces, "ground")) == len(tile.boxes)


def test_obstacle_keeps_its_height_on_easier_levels():
    tile = build_terrain(FLIGHT, {"obstacle": {"height": "45 cm"}}).build_tile(8.0, 1.0, scale=0.5)
    assert measure_heights(tile, [(1.45, 0), (1.55, 0), (3.9, 0)]) == pytest.approx([0.2, 0.65, 0.65])
    assert (tile.obstacle_end, tile.obstacle_floor) == pytest.approx((1.5, 0.2))


@pytest.mark.parametrize(
    ("sections", "keys", "message"),
    [
        ([FLIGHT], {"width": None}, "need a width"),
        ([FLIGHT, {"half_turn": {"side": "left"}}], {"width": None, "walls": None}, "need a width"),
        ([{"flight": FLIGHT["flight"] | {"width": "1 m"}}], {}, "not both"),
        ([{"obstacle": {"height": "1 m"}}, FLIGHT], {}, "must be the last section"),
        ([{"half_turn": {"side": "left"}}], {}, "nothing to climb"),
        ([FLIGHT, {"half_turn": {"side": "left"}}, FLIGHT, {"quarter_turn": {"side": "left"}}], {}, "crosses itself"),
    ],
)
def test_inconsistent_stairwell_is_rejected(sections, keys, message):
    with pytest.raises(ValueError, match=message):
        build_terrain(*sections, **keys)


def test_training_has_translucent_walls_and_steers_and_measures_progress_along_the_center_line():
    files = {"terrain": build_storey("up").model_dump_json()}
    overrides = [
        "env.scene.num_envs=16",
        "env.scene.terrain.levels=1",
        "env.commands.velocity.approach_speed=[0.5,0.5]",
    ]
    with Task.resolve(TRON1_TASK, overrides, files=files).launch() as wrapper:
        env = wrapper.unwrapped
        wrapper.reset()
        terrain = env.scene.terrain
        model = NewtonManager.get_model()
        (walls,) = [index for index, label in enumerate(model.shape_label) if "/walls" in label]
        assert model.shape_opacity.numpy()[walls] < 0.1
        env_ids = ((terrain.course_ids == 0) & (env.command[:, 0] != 0)).nonzero()[:2, 0]
        # Both head along x: one at the landing's first corner, and one on the upper floor, whose line runs back.
        positions = terrain.env_origins[env_ids] + torch.tensor([[4.1, 0.0, 3.0], [0.0, 1.2, 5.0]])
        poses = torch.cat([positions, torch.tensor([[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.1, 0.995]])], dim=1)
        env.scene["robot"].write_root_link_pose_to_sim_index(root_pose=poses, env_ids=env_ids)
        env.invalidate_state()
        env.command_manager.compute(env.step_dt)
        assert env.command[env_ids, ::2].numpy() == pytest.approx(np.array([[0.1, 0.6], [0.5, 0.6]]))
        assert terrain.measure_progress(env_ids, positions).tolist() == pytest.approx([4.1, 9.54], abs=1e-4)
