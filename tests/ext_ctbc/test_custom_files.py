"""A user's terrain and robot files, and fine-tuning onto them."""

import json
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
import torch

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.robots.mjcf import to_mjcf
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain.terrain_file import Terrain
from ext_ctbc.customizer import CtbcCustomizer
from ext_ctbc.robots.robot_file import load_robot_file
from ext_ctbc.robots.tron1 import TRON1
from helpers import PRETRAINED_BUNDLE, ROOT, TRON1_TASK, VENDOR_DIRECTORY, needs_vendor_files

STAIRS = ROOT / "assets/terrains/open_stairs.yaml"
LIDAR = ROOT / "assets/robots/tron1_with_lidar.yaml"
OTHER_BIPED = ROOT / "assets/robots/long_legs.yaml"
ALL_SECTIONS = """
name: everything
sections:
  - flight: {rise: 15 cm, tread: 30 cm, count: 2, nosing: 3 cm, width: 1 m}
  - landing: {length: 0.4 m}
  - hole: {depth: 10 cm, length: 20 cm, width: 20 cm, offset: 15 cm}
  - slope: {length: 1 m, angle: 5.7106 deg}
  - flight: {rise: 10 cm, tread: 30 cm, count: 2, direction: down, open_risers: true}
  - kerb: {height: 5 cm}
"""


def write_yaml(directory, text):
    (directory / "file.yaml").write_text(text)
    return directory / "file.yaml"


def cast_ray(model, origin, direction):
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return mujoco.mj_ray(model, data, np.array(origin, float), np.array(direction, float), None, True, -1, None)


def test_terrain_has_the_hand_computed_geometry_in_mujoco_and_in_isaac_lab(tmp_path):
    terrain = parse_file(write_yaml(tmp_path, ALL_SECTIONS), Terrain)
    tile = terrain.build_tile(terrain.compute_tile_size(1.0), 1.0)
    assert (tile.obstacle_start, tile.obstacle_end, tile.rise, tile.width) == pytest.approx((1.0, 3.8, 0.15, 1.0))
    heights = {(0.95, 0): 0, (1.02, 0): 0.15, (1.35, 0): 0.3, (1.35, 0.6): -1.5, (2.1, 0.15): 0.2, (2.1, -0.15): 0.3}
    heights |= {(2.7, 0): 0.35, (3.3, 0): 0.4, (3.6, 0): 0.3, (3.9, 0): 0.25, (6.0, 0): 0.25}
    model = build_world(mujoco.MjSpec(), tile)
    assert [5 - cast_ray(model, (*point, 5), (0, 0, -1)) for point in heights] == pytest.approx(
        list(heights.values()), abs=1e-4
    )
    # The nosing, and the riser under it.
    assert [cast_ray(model, (0, 0, z), (1, 0, 0)) for z in (0.13, 0.05)] == pytest.approx([1.0, 1.03])

    task = Task.resolve(TRON1_TASK, ["env.scene.num_envs=2"], files={"terrain": terrain.model_dump_json()})
    with task.launch() as env:
        ground = env.unwrapped.scene.terrain
        x, y = (ground.terrain_origins[-1, 0, :2] + torch.tensor(list(heights))).T
        assert ground.height_map(x, y).tolist() == pytest.approx(list(heights.values()), abs=2e-3)


def test_open_risers_pass_a_ray_and_uneven_steps_are_deterministic(tmp_path):
    tile = parse_file(STAIRS, Terrain).build_tile(12.0, 1.0)
    assert cast_ray(build_world(mujoco.MjSpec(), tile), (0, 0, 0.05), (1, 0, 0)) == pytest.approx(1 + 8 * 0.29)
    terrain = parse_file(
        write_yaml(tmp_path, "sections: [flight: {rise: 17 cm, tread: 29 cm, count: 9, uneven: 1 cm}]"), Terrain
    )
    rises = np.diff([box.center[2] + box.half_size[2] for box in terrain.build_tile(12, 1).boxes[2:-1]])
    assert 0.002 < np.abs(rises - 0.17).max() <= 0.01
    assert terrain.build_tile(12, 1) == Terrain.from_json(terrain.model_dump_json()).build_tile(12, 1)


@pytest.mark.parametrize("file", sorted(STAIRS.parent.iterdir()), ids=lambda file: file.name)
def test_example_terrains_build(file):
    terrain = parse_file(file, Terrain)
    assert build_world(mujoco.MjSpec(), terrain.build_tile(terrain.compute_tile_size(2.0), 2.0)).ngeom > 5


@pytest.mark.parametrize("rise", ["15cm", "150 MM", "0.15 m", "1.5e-1 m", ".15m", "15\u00a0cm"])
def test_units_case_and_line_endings_do_not_change_a_terrain(tmp_path, rise):
    text = ALL_SECTIONS.replace("rise: 15 cm", f"Rise: {rise}").replace("down", "Down").replace("\n", "\r\n\r\n")
    (tmp_path / "typed.yaml").write_bytes(text.encode("utf-8-sig"))
    assert parse_file(tmp_path / "typed.yaml", Terrain) == parse_file(write_yaml(tmp_path, ALL_SECTIONS), Terrain)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rise: 15 cm", "rise: 17 m", "sections.0.flight.rise: '17 m' must be from 0.005 to 0.6 m"),
        ("rise: 15 cm", "rise: 17", "sections.0.flight.rise: '17' must be a number.* and a unit"),
        ("rise: 15 cm", "rise: '17,5 cm'", "decimal point"),
        ("rise: 15 cm", "rize: 15 cm", "sections.0.flight.rize: There is no such key"),
        ("rise: 15 cm", "rise: 15 cm, RISE: 16 cm", "'RISE' is repeated on line 4"),
        ("rise: 15 cm", "rise: 3 cm", "thickness must be less than the rise"),
        ("length: 0.4 m", "length: 19 m", "the limit is 20 m"),
        ("- kerb", "  kerb", "sections.4: a section is exactly one of"),
        ("name: everything", "format_version: 2", "format_version"),
        ("name: everything", "#" * 2**20, "over the limit of 1 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_invalid_terrain_is_rejected_with_file_key_and_reason(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"file.yaml.*{message}"):
        parse_file(write_yaml(tmp_path, ALL_SECTIONS.replace(old, new, 1)), Terrain)


def test_height_inertia_gains_and_reward_geometry_follow_the_robot_file(tmp_path):
    text = "tyre: {radius: 18 cm}\npayload: {mass: 2 kg, at: [0, 0, 10 cm]}\nlegs: {kp: 50, torque: 60 Nm}"
    robot = load_robot_file(write_yaml(tmp_path, text))
    assert (robot.standing_height, robot.mass) == pytest.approx((TRON1.standing_height + 0.053, 24.273))
    assert robot.base.com[2] == pytest.approx((9.595 * -0.1638091 + 0.2) / 11.595)
    assert robot.base.inertia[0] == pytest.approx(0.1403801 + 9.595 * 2 / 11.595 * 0.2638091**2, abs=1e-6)
    cfg = Task.resolve(TRON1_TASK, files={"robot": robot.to_json()}).env_cfg
    motors = cfg.scene.robot.actuators["motors"]
    assert (motors.stiffness["hip_L_Joint"], motors.actuator_effort_limit["hip_L_Joint"]) == (50, 60)
    assert cfg.rewards.base_height.params["height"] == pytest.approx(0.86 + 0.053)
    assert cfg.actions.joints.threshold == pytest.approx(30 * 24.273 / 22.273)


def create_urdf_section(path):
    legs = {side: {role: f"{role}_{side[0].upper()}_Joint" for role in TRON1.joint_roles} for side in ("left", "right")}
    return json.dumps({"urdf": {"file": str(path), **legs}})


@needs_vendor_files
def test_vendor_urdf_loads_unedited_and_matches_the_tron1_description(tmp_path, caplog):
    robot = load_robot_file(write_yaml(tmp_path, create_urdf_section(VENDOR_DIRECTORY / "urdf" / "robot.urdf")))
    assert "base_Link.STL is missing" in caplog.text
    assert [link.visuals[0].kind for link in robot.links[1:]] == ["hull"] * 8
    for vendor_hinge, hinge in zip(robot.hinges.values(), TRON1.hinges.values(), strict=True):
        assert (vendor_hinge.name, vendor_hinge.max_torque, vendor_hinge.max_speed) == (
            hinge.name,
            hinge.max_torque,
            hinge.max_speed,
        )
    models = [mujoco.MjModel.from_xml_string(to_mjcf(description)) for description in (robot, TRON1)]
    vendor_data, tron1_data = map(mujoco.MjData, models)
    for model, data in zip(models, (vendor_data, tron1_data), strict=True):
        data.qpos[7:] = np.linspace(-0.3, 0.3, 8)
        mujoco.mj_forward(model, data)
    assert pytest.approx(tron1_data.M, abs=1e-4) == vendor_data.M
    assert vendor_data.geom_xpos[models[0].geom_group == 3] == pytest.approx(
        tron1_data.geom_xpos[models[1].geom_group == 3], abs=1e-4
    )


def test_another_biped_gets_its_own_signs_and_rolls_forward_in_the_task():
    robot = load_robot_file(OTHER_BIPED)
    assert robot.standing_height == pytest.approx(0.15 + 0.30 + 0.27 + 0.11)
    assert robot.joint_mirror.signs == (1, 1, 1, -1) * 2
    lifted = robot.compute_wheel_positions(robot.compute_lift_angles(0.1).ravel()) - robot.standing_wheel_positions
    assert lifted == pytest.approx(np.array([[0, 0, 0.1]] * 2), abs=0.02)
    with Task.resolve(
        TRON1_TASK,
        ["env.scene.num_envs=16", "env.scene.terrain.levels=1"],
        files={"robot": CtbcCustomizer().read_robot(OTHER_BIPED)},
    ).launch() as wrapped:
        env = wrapped.unwrapped
        assert env.scene["robot"].joint_names == list(robot.hinges)
        is_upright = env.scene["robot"].data.projected_gravity_b.torch[:, 2] < -0.999
        assert env.now.clearance[is_upright].abs().max() < 0.03
        rim_speeds = 0.11 * env.now.wheel_speed[is_upright]
        assert rim_speeds.numpy() == pytest.approx(env.now.base_lin_vel[is_upright, :1].expand(-1, 2).numpy(), abs=1e-4)
        env.step(torch.zeros(16, 8))
        assert not env.now.in_contact[is_upright][:, [0, 1, 2, 3, 5, 6, 7]].any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("legs:", "tyre: {radius: -9 cm}\nlegs:", "tyre.radius: '-9 cm' must be from"),
        ("legs:", "wheels: {kp: 3}\nlegs:", "wheels.kp"),
        ("l_knee", "l_nee", "urdf.left.knee: the URDF has no moving joint 'l_nee'"),
        ("hip: l_hip, knee: l_knee", "hip: l_knee, knee: l_hip", "urdf: .* 'l_knee' is the knee, not hip"),
        ("long_legs.urdf", "none.urdf", "urdf.file: there is no"),
    ],
)
def test_invalid_robot_is_rejected_with_file_key_and_reason(tmp_path, old, new, message):
    ET.parse(OTHER_BIPED.with_suffix(".urdf")).write(tmp_path / "long_legs.urdf")
    with pytest.raises(InputError, match=f"file.yaml: {message}"):
        load_robot_file(write_yaml(tmp_path, OTHER_BIPED.read_text().replace(old, new, 1)))


@pytest.mark.parametrize(
    ("argument", "message"), [(f"--robot={OTHER_BIPED}", "Train it from scratch"), ("presets=paper", "cannot be added")]
)
def test_checkpoint_rejects_an_incompatible_robot_or_preset(argument, message):
    with pytest.raises(SystemExit, match=message):
        run_command("evaluate", ["--task", TRON1_TASK, argument])


def test_fine_tuning_prints_the_changes_and_its_checkpoint_stores_both_files(tmp_path, capsys):
    files = ["--terrain", str(STAIRS), "--robot", str(LIDAR)]
    logs = ["--log_dir", str(tmp_path)]
    run_command("train", ["--task", TRON1_TASK, "--fine_tune", *files, *logs, "--num_envs=16", "--max_iterations=1"])
    output = capsys.readouterr().out
    assert all(
        line in output for line in ("  the terrain", "  the robot", "env.scene.num_envs: 1024 to 16", "k_ff 0.00")
    )
    (tuned_path,) = tmp_path.rglob("model_1.pt")
    tuned_weight = checkpoint.load(tuned_path)["actor_state_dict"]["mlp.0.weight"]
    pretrained_weight = checkpoint.load(PRETRAINED_BUNDLE)["actor_state_dict"]["mlp.0.weight"]
    assert 0 < (tuned_weight - pretrained_weight).abs().max() < 0.02
    with pytest.raises(SystemExit, match="give --fine_tune"):
        run_command("train", ["--checkpoint", str(PRETRAINED_BUNDLE), *files, *logs])

    run_command("export", ["--checkpoint", str(tuned_path), "--out", str(tmp_path / "bundle")])
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "bundle" / "robot.xml")).body_mass.sum() == pytest.approx(24.273)
    run_command("sim2sim", [str(tmp_path / "bundle"), "--terrain", str(STAIRS), "--headless"])
    assert "open stairs: success" in capsys.readouterr().out


def test_evaluation_around_a_terrain_finds_the_conditions_in_which_the_policy_fails(tmp_path):
    ramp = write_yaml(tmp_path, "sections: [slope: {length: 1.5 m, angle: 16 deg}]")
    run_command(
        "evaluate",
        [
            "--task",
            TRON1_TASK,
            "--terrain",
            str(ramp),
            "--around",
            "--robots=4",
            "--seconds=10",
            f"--json={tmp_path}/a.json",
        ],
    )
    results = {result["course"]: result for result in json.loads((tmp_path / "a.json").read_text())["results"]}
    assert (results["friction = 0.2"]["success_pct"], results["friction = 1"]["success_pct"] >= 75) == (0, True)
    assert results["payload = 9"]["peak_wheel_force"] > results["payload = 0"]["peak_wheel_force"]
    assert (tmp_path / "a.png").exists()
