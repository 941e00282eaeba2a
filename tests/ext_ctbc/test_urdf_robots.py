"""Robot files with a URDF: what is read from it, the standing pose, the gains, and other leg layouts."""

import json
import re
import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
import torch
import trimesh

from climblab.api.evaluation import evaluate_bundle
from climblab.cli import run_command
from climblab.evaluation.trial_selection import parse_trial_options, select_trials
from climblab.rl import checkpoint
from climblab.robots.mjcf import to_mjcf
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.family import WheeledBipedFamily
from climblab_runtime.robots.wheeled_biped.simulation import Conditions, SimulatedBiped
from climblab_runtime.sim.world import build_world, load_robot
from climblab_runtime.terrain.courses import build_flat
from ext_ctbc.inspection import DropResult, evaluate_drop
from ext_ctbc.mdp.gait import HopGait
from ext_ctbc.robots.robot_file import load_robot_file
from ext_ctbc.robots.tron1 import TRON1
from ext_ctbc.robots.wheeled_biped import WheeledBiped
from helpers import PRETRAINED_BUNDLE, TRON1_TASK

BALL = '<collision><geometry><sphere radius="0.025"/></geometry></collision>'
TIRE = '<collision><origin rpy="1.570796 0 0"/><geometry><cylinder radius="0.09" length="0.03"/></geometry></collision>'
BOX = '<collision><geometry><box size="0.2 0.16 0.1"/></geometry></collision>'
LEFT_JOINTS = {
    "abad": {"xyz": (0, 0.05, -0.04), "axis": (1, 0, 0)},
    "yaw": {"xyz": (0, 0.02, 0), "axis": (0, 0, 1)},
    "hip": {"xyz": (0, 0.07, -0.04), "axis": (0, 1, 0)},
    "knee": {"xyz": (-0.12, 0, -0.2), "axis": (0, 1, 0)},
    "wheel": {"xyz": (0.12, 0.03, -0.2), "axis": (0, 1, 0), "effort": 12, "shapes": TIRE},
}
JOINT_DEFAULTS = {"limits": (-2.4, 2.4), "effort": 30, "mass": 0.75, "shapes": BALL, "extra": ""}
STRAIGHT_LEGS = {"knee": {"xyz": (0, 0, -0.24)}, "wheel": {"xyz": (0, 0.03, -0.2)}}
TRON1_ROLES = ("abad", "hip", "knee", "wheel")


def format_inertial(mass, moments=(0.004, 0.005, 0.004), rpy="0 0 0"):
    inertia = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'.format(*moments)
    return f'<inertial><origin rpy="{rpy}"/><mass value="{mass}"/>{inertia}</inertial>'


def format_fixed_link(name, content="", origin="", parent="torso", child=None):
    links = f'<parent link="{parent}"/><child link="{child or name}"/>'
    return f'<link name="{name}">{content}</link><joint name="{name}_mount" type="fixed">{links}{origin}</joint>'


def format_mesh(tag, filename):
    return f'<{tag}><geometry><mesh filename="{filename}"/></geometry></{tag}>'


TORSO = format_inertial(6, (0.03, 0.05, 0.07)) + BOX


def create_urdf(roles=TRON1_ROLES, torso=TORSO, extra="", right=None, **changes_by_role):
    """Returns a 12 kg biped. The keyword arguments change both legs' joints, and ``right`` only that leg's."""
    elements = [f'<link name="torso">{torso}</link>', extra]
    for side, sign, side_changes in (("l", 1, {}), ("r", -1, right or {})):
        parent = "torso"
        for role in roles:
            joint = JOINT_DEFAULTS | LEFT_JOINTS[role] | changes_by_role.get(role, {}) | side_changes.get(role, {})
            xyz = " ".join(map(str, np.multiply(joint["xyz"], (1, sign, 1))))
            axis = " ".join(map(str, np.multiply(joint["axis"], (sign, 1, sign))))
            child = f"{side}_{role}_body"
            lower, upper = joint["limits"]
            elements.append(
                f'<link name="{child}">{format_inertial(joint["mass"])}{joint["shapes"]}</link>'
                f'<joint name="{side}_{role}" type="{"continuous" if role == "wheel" else "revolute"}">'
                f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/>'
                f'<limit lower="{lower}" upper="{upper}" effort="{joint["effort"]}" velocity="30"/>{joint["extra"]}'
                "</joint>"
            )
            parent = child
    return f'<robot name="test">{"".join(elements)}</robot>'


def write_robot_file(directory, urdf, text=""):
    """``text`` follows the ``urdf`` section, and is part of it if indented."""
    (directory / "robot.urdf").write_bytes(urdf if isinstance(urdf, bytes) else urdf.encode())
    path = directory / "robot.yaml"
    path.write_text(f"urdf:\n  file: robot.urdf\n  left: {{wheel: l_wheel}}\n  right: {{wheel: r_wheel}}\n{text}")
    return path


def load_biped(directory, urdf, text=""):
    return load_robot_file(write_robot_file(directory, urdf, text))


def pose_in_mujoco(biped, angles):
    model = mujoco.MjModel.from_xml_string(to_mjcf(biped))
    data = mujoco.MjData(model)
    data.qpos[7:] = angles
    mujoco.mj_forward(model, data)
    return model, data


UNCHANGED_ROBOTS = {
    "massless sensor link": create_urdf(extra=format_fixed_link("imu")),
    "massless root": create_urdf(extra=format_fixed_link("root", parent="root", child="torso")),
    "floating joint": create_urdf(
        extra=format_fixed_link("world", parent="world", child="torso").replace("fixed", "floating")
    ),
    "link without an inertial": create_urdf(extra=format_fixed_link("bumper", BOX)),
    "links without colliders": create_urdf(abad={"shapes": ""}, hip={"shapes": ""}),
    "hub and tire": create_urdf(wheel={"shapes": TIRE.replace("0.09", "0.03") + TIRE}),
    "inward wheel axes": create_urdf(right={"wheel": {"axis": (0, -1, 0)}}),
    "gb2312": f'<?xml version="1.0" encoding="gb2312"?><!-- 轮 -->{create_urdf()}'.encode("gb2312"),
    "utf-16": f'<?xml version="1.0" encoding="utf-16"?>{create_urdf()}'.encode("utf-16"),
}


@pytest.mark.parametrize("name", UNCHANGED_ROBOTS)
def test_ordinary_variations_keep_the_mass_the_tire_and_the_zero_pose(tmp_path, name):
    biped = load_biped(tmp_path, UNCHANGED_ROBOTS[name])
    assert (biped.mass, biped.wheel_radius, biped.standing_height) == pytest.approx((12, 0.09, 0.57))
    assert (biped.pose, biped.gains) == ((), TRON1.gains)
    assert [len(wheel.colliders) for wheel in biped.get_links("wheel")] == [1, 1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"torso": format_inertial(6, (0.03, 0.05, 0.07), "1.5707963 0 0")}, (0.03, 0.07, 0.05, 0, 0, 0)),
        ({"torso": format_inertial(6, (0.03, 0.05, 0.07), "0 0 0.7853982")}, (0.04, 0.04, 0.07, -0.01, 0, 0)),
        (
            {
                "extra": format_fixed_link(
                    "pack", format_inertial(1, (0.01, 0.02, 0.02)), '<origin rpy="0 1.5707963 0"/>'
                )
            },
            (0.05, 0.07, 0.08, 0, 0, 0),
        ),
        (
            {
                "torso": format_inertial(6, (0.01, 0.01, 0.07)),
                "extra": '<mujoco><compiler balanceinertia="true"/></mujoco>',
            },
            (0.03, 0.03, 0.03, 0, 0, 0),
        ),
    ],
    ids=["inertial rolled", "inertial yawed", "fixed link pitched", "balanced"],
)
def test_base_has_the_hand_computed_inertia(tmp_path, arguments, expected):
    assert load_biped(tmp_path, create_urdf(**arguments)).base.inertia == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("file_type", ["stl", "stl_ascii", "obj", "dae", "ply", "glb"])
def test_mesh_wheel_becomes_a_cylinder_in_every_format_and_with_a_windows_path(tmp_path, file_type):
    mesh = trimesh.creation.cylinder(
        0.11, 0.04, transform=trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))
    )
    (tmp_path / "meshes").mkdir()
    path = tmp_path / "meshes" / f"tire.{file_type[:3]}"
    if file_type == "obj":
        path.write_text("".join("v {} {} {}\n".format(*point) * 3 + "f -3 -2 -1\n" for point in mesh.vertices))
    elif file_type == "dae":
        root = ET.fromstring(mesh.apply_scale(1000).export(file_type="dae"))
        ET.SubElement(root[0], root[0].tag.replace("asset", "unit"), meter="0.001", name="millimeter")
        ET.ElementTree(root).write(path)
    else:
        mesh.export(path, file_type=file_type)
    urdf = create_urdf(wheel={"shapes": format_mesh("collision", f"meshes\\{path.name}")})
    assert load_biped(tmp_path, urdf).get_links("wheel")[1].colliders[0].size == (0.11, 0.04)
    assert load_biped(tmp_path, urdf, "tire: {radius: 10 cm, width: 2 cm}").wheel_radius == 0.1


def test_unusable_visuals_are_left_out_with_a_notice(tmp_path, caplog):
    (tmp_path / "corrupt.stl").write_text("not a mesh")
    visuals = {
        "marker": '<visual><geometry><sphere radius="0"/></geometry></visual>',
        "cover": format_mesh("visual", "corrupt.stl"),
        "logo": format_mesh("visual", "package://missing/logo.dae"),
    }
    biped = load_biped(tmp_path, create_urdf(extra="".join(map(format_fixed_link, visuals, visuals.values()))))
    assert biped.base.visuals == biped.base.colliders
    assert all(f"'{name}'" in caplog.text for name in visuals)


def test_overlapping_colliders_have_no_contact_with_each_other_and_still_touch_the_ground(tmp_path):
    biped = load_biped(tmp_path, create_urdf(torso=TORSO.replace("0.2 0.16 0.1", "0.4 0.4 0.4")))
    model = build_world(mujoco.MjSpec.from_string(to_mjcf(biped)), build_flat(4.0))
    data = mujoco.MjData(model)
    data.qpos[2] = biped.standing_height - 0.001
    mujoco.mj_forward(model, data)
    body_names = {model.body(body_id).name for body_id in model.geom_bodyid[data.contact.geom].ravel()}
    assert body_names == {"world", *biped.wheel_link_names}


POSED_ROBOTS = {
    "straight legs": create_urdf(**STRAIGHT_LEGS),
    "zero outside the limits": create_urdf(**STRAIGHT_LEGS).replace(
        '0 -0.24"/><axis xyz="0 1 0"/><limit lower="-2.4"', '0 -0.24"/><axis xyz="0 1 0"/><limit lower="0.6"'
    ),
    "zero on a limit": create_urdf(knee={"limits": (-2.0, 0.0)}),
    "lift past the limits": create_urdf(knee={"limits": (-0.2, 1.0)}),
    "folded": create_urdf(knee={"xyz": (-0.2, 0, -0.03), "limits": (-0.1, 2)}, wheel={"xyz": (0.2, 0.03, -0.03)}),
    "wheels ahead": create_urdf(knee={"xyz": (0.22, 0, 0)}, wheel={"xyz": (0, 0.03, -0.25)}),
    "no abduction": create_urdf(("hip", "knee", "wheel"), **STRAIGHT_LEGS),
    "yaw and tilted hip first": create_urdf(
        ("hip", "abad", "yaw", "knee", "wheel"), hip={"axis": (0, 0.99, -0.14)}, **STRAIGHT_LEGS
    ),
}


@pytest.mark.parametrize("name", POSED_ROBOTS)
def test_solved_pose_is_balanced_and_lifts_vertically_within_the_limits_in_mujoco(tmp_path, name):
    biped = load_biped(tmp_path, POSED_ROBOTS[name])
    height = 0.19 * biped.effective_leg_length / TRON1.leg_length
    model, standing = pose_in_mujoco(biped, biped.standing_angles)
    _, lifted = pose_in_mujoco(biped, biped.standing_angles + biped.compute_lift_angles(height).ravel())
    wheel_ids = [model.body(name).id for name in biped.wheel_link_names]
    left, right = standing.xpos[wheel_ids]
    assert left == pytest.approx(right * (1, -1, 1), abs=1e-5)
    assert standing.subtree_com[1, 0] == pytest.approx(left[0], abs=1e-3)
    assert left[2] == pytest.approx(0.09 - biped.standing_height, abs=1e-5)
    assert height > 0.04
    assert (lifted.xpos - standing.xpos)[wheel_ids, ::2] == pytest.approx(np.array([[0, height]] * 2), abs=0.01)
    assert (standing.nl, lifted.nl) == (0, 0)
    assert WheeledBiped.from_json(biped.to_json()) == biped


def test_given_pose_is_mirrored_and_a_footprint_frame_moves_to_the_hips(tmp_path):
    footprint = format_fixed_link("footprint", origin='<origin xyz="0 0 0.6"/>', parent="footprint", child="torso")
    urdf = create_urdf(extra=footprint, right={"knee": {"axis": (0, -1, 0)}}, **STRAIGHT_LEGS)
    biped = load_biped(tmp_path, urdf, "  pose: {hip: 0.5 rad, knee: -1 rad}")
    assert biped.pose == (0, 0.5, -1, 0, 0, 0.5, 1, 0)
    assert biped.standing_height == pytest.approx(0.09 + 0.44 * np.cos(0.5))
    assert biped.base.com == pytest.approx((0, 0, 0.08))


def simulate_peak_speed(biped, kp, kd):
    """Returns the largest joint speed after 1 s of training's explicit PD control, at the worst randomization."""
    model, data = pose_in_mujoco(biped, biped.standing_angles)
    model.opt.timestep = 0.005
    model.opt.gravity = 0
    model.body_inertia *= 0.8
    data.qvel[6:] = 1e-6 * np.arange(len(kp))
    for _ in range(200):
        data.qfrc_applied[6:] = 1.44 * (kp * (biped.standing_angles - data.qpos[7:]) - kd * data.qvel[6:])
        mujoco.mj_step(model, data)
    return np.abs(data.qvel[6:]).max()


def test_refused_damping_names_the_limit_at_which_mujoco_becomes_unstable(tmp_path):
    with pytest.raises(InputError, match=r"wheels.kd: 12 makes '._wheel' unstable") as error:
        load_biped(tmp_path, create_urdf(), "wheels: {kd: 12}")
    limit = float(re.search(r"below ([\d.]+)\.", str(error.value))[1])
    biped = load_biped(tmp_path, create_urdf(), f"wheels: {{kd: {0.98 * limit}}}")
    kp, kd = biped.joint_gains
    assert simulate_peak_speed(biped, kp, kd) < 1e-5
    assert simulate_peak_speed(biped, kp, np.where(kp, kd, 1.03 * limit)) > 1e-2


def test_unstable_default_gains_are_reduced(tmp_path, caplog):
    biped = load_biped(tmp_path, create_urdf(wheel={"mass": 0.01}), "legs: {rotor_inertia: 0}")
    assert "legs.kd: 2.5 makes" in caplog.text
    assert simulate_peak_speed(biped, *biped.joint_gains) < 1e-5


def resolve_task(biped):
    return Task.resolve(TRON1_TASK, files={"robot": biped.to_json()})


def test_light_robot_of_the_tron1s_size_and_layout_has_a_reduced_payload_and_the_tron1s_trials(tmp_path):
    long_legs = {"knee": {"xyz": (-0.12, 0, -0.25)}, "wheel": {"xyz": (0.12, 0.03, -0.25)}}
    task = resolve_task(load_biped(tmp_path, create_urdf(torso=format_inertial(0.475) + BOX, **long_legs)))
    assert task.env_cfg.events.payload.params["mass_distribution_params"] == pytest.approx((-0.025, 0.1))
    trial = task.family.courses["closed"][0]
    assert trial.payload_range == pytest.approx((-0.025, 0.1))
    assert (trial.rise, trial.speed, trial.push_speed, trial.seconds) == (0.08, 0.5, 1.0, 20.0)


@pytest.fixture(scope="module")
def hopping_biped(tmp_path_factory):
    """Relative to the Tron1: legs 0.44 cos(0.5) / 0.51962, mass 10.5 / 22.273, and base 6 / 9.595."""
    urdf = create_urdf(("hip", "knee", "wheel"), **STRAIGHT_LEGS)
    return load_biped(tmp_path_factory.mktemp("robot"), urdf, "  pose: {hip: 0.5 rad, knee: -1 rad}")


LENGTH_RATIO = 0.743113
MASS_RATIO = 0.471423
PAYLOAD_RANGE_KG = (-0.312663, 1.250651)
SPEED_RATIO = 0.86
HEIGHT_RATIO = 0.6 * LENGTH_RATIO


def test_training_has_the_hand_computed_pushes_payloads_heights_and_weights(hopping_biped):
    settings = resolve_task(hopping_biped).recorded_settings
    tron1_settings = Task.resolve(TRON1_TASK).recorded_settings
    expected_ratios = {
        "events.push.params.velocity_range.y": SPEED_RATIO,
        "events.payload.params.mass_distribution_params": 6 / 9.595,
        "events.cargo.params.mass": MASS_RATIO,
        "events.center_of_mass.params.com_range.x": LENGTH_RATIO,
        "events.inertia.params.inertia_distribution_params": 1,
        "events.reset_robot.params.handover_probability": 0,
        "commands.velocity.approach_speed": SPEED_RATIO,
        "commands.velocity.position_hold.max_speed": SPEED_RATIO,
        "commands.velocity.max_step_height": HEIGHT_RATIO,
        "curriculum.terrain.params.max_step_height": HEIGHT_RATIO,
        "scene.terrain.courses.stairs.rise": HEIGHT_RATIO,
        "scene.terrain.courses.stairs.tread": 1,
        "scene.terrain.courses.holes.depth": HEIGHT_RATIO,
        "episode_length_s": 1 / SPEED_RATIO,
        "actions.joints.period": LENGTH_RATIO**0.5,
        "actions.joints.wheel_scale": 0.127 / 0.09,
        "observations.estimate.wheel_load.scale": 1 / MASS_RATIO,
        "rewards.airborne.late_weight": 0,
        "rewards.base_height.weight": 1 / LENGTH_RATIO,
        "rewards.feet_contact_forces.late_weight": 1 / MASS_RATIO,
        "rewards.torques.weight": (MASS_RATIO * LENGTH_RATIO) ** -2,
    }
    for path, ratio in expected_ratios.items():
        assert np.divide(settings[f"env.{path}"], tron1_settings[f"env.{path}"]) == pytest.approx(ratio, 1e-4), path


def test_evaluation_scales_with_the_robot_except_for_treads_and_given_values(hopping_biped):
    task = resolve_task(hopping_biped)
    trials = select_trials(task.family, parse_trial_options({}))
    assert [100 * trial.rise for trial in trials] == pytest.approx([3.5, 4.5, 5.5, 6.5, 8, 9, 10, 11, 12.5, 13.5])
    assert (trials[0].speed, trials[0].seconds, trials[0].tread) == pytest.approx((0.43, 20 / SPEED_RATIO, 0.4))
    (given,) = select_trials(task.family, parse_trial_options({"rise": 7, "speed": 0.3}))
    assert (given.rise, given.speed) == (0.07, 0.3)
    assert task.family.courses["flat"][1].course == "roll +0.86 m/s"
    assert task.family.courses["loaded"][0].cargo == pytest.approx(5 * MASS_RATIO, 1e-4)

    rng = np.random.default_rng(0)
    sampled = [Conditions.sample_randomization(rng, 8, trials[0], 6) for _ in range(200)]
    assert {conditions.push for conditions in sampled} == {SPEED_RATIO}
    assert np.percentile([item.payload for item in sampled], [0, 100]) == pytest.approx(PAYLOAD_RANGE_KG, abs=0.02)
    task.spec.evaluator.configure(task.env_cfg, trials, 1)
    events = task.env_cfg.events
    assert events["push"].params["velocity_range"]["x"] == pytest.approx((-SPEED_RATIO, SPEED_RATIO))
    assert events["payload"].params["mass_distribution_params"] == pytest.approx(PAYLOAD_RANGE_KG, 1e-4)


def test_slow_wheels_limit_the_speeds_and_the_closed_course_has_the_wheels_radius(tmp_path):
    urdf = create_urdf(**STRAIGHT_LEGS)
    biped = load_biped(tmp_path, urdf, "tire: {radius: 82 mm}\nwheels: {speed: 10 rad/s}")
    trials = resolve_task(biped).family.courses["closed"]
    assert 0.082 in [trial.rise for trial in trials]
    assert trials[0].push_speed == pytest.approx(0.6 * 0.82, abs=0.005)


def test_hop_feedforward_lifts_both_wheels_in_mujoco_and_a_retraction_alone_does_not(hopping_biped):
    biped = hopping_biped
    cfg = resolve_task(biped).env_cfg.actions.joints
    model = build_world(mujoco.MjSpec.from_string(to_mjcf(biped)), build_flat(4.0))
    # The base moves only vertically, and the wheels do not turn.
    model.dof_armature[[0, 1, 3, 4, 5, 8, 11]] = 1e3
    kp, kd = biped.joint_gains
    lift_angles = biped.compute_lift_angles(cfg.lift_height)

    def measure_clearance(min_pulse):
        data = mujoco.MjData(model)
        data.qpos[2] = biped.standing_height
        data.qpos[7:] = biped.standing_angles
        gait = HopGait(1, round(cfg.period / 0.02), "cpu")
        clearances = []
        for step in range(45):
            gait.step(torch.tensor([[step == 25, False]]))
            targets = biped.standing_angles + (gait.pulse.numpy().clip(min_pulse).T * lift_angles).ravel()
            for _ in range(round(0.02 / model.opt.timestep)):
                data.qfrc_applied[6:] = (kp * (targets - data.qpos[7:]) - kd * data.qvel[6:]).clip(-30, 30)
                mujoco.mj_step(model, data)
            clearances.append(min(data.body(name).xpos[2] for name in biped.wheel_link_names) - 0.09)
        return max(clearances)

    assert measure_clearance(min_pulse=-np.inf) > 0.06
    assert measure_clearance(min_pulse=0.0) < 0.02


def test_corners_of_a_hub_motors_box_do_not_reach_the_ground_before_the_tire(tmp_path, caplog):
    box = '<collision><origin xyz="0 0 -0.2"/><geometry><box size="0.16 0.02 0.14"/></geometry></collision>'
    legs = STRAIGHT_LEGS | {"knee": {"xyz": (0, 0, -0.24), "shapes": BALL + box}}
    ball, hub = load_biped(tmp_path, create_urdf(**legs)).get_links("knee")[1].colliders
    assert (ball.kind, hub.kind, hub.axis) == ("sphere", "cylinder", (0, 1, 0))
    assert (*hub.size, *hub.center) == pytest.approx((0.081, 0.02, 0, 0, -0.2))
    assert "'r_knee_body' protrudes 16 mm beyond the tire" in caplog.text


REFUSED_ROBOTS = {
    "'l_wheel_body' has a radius of 0.09 m": create_urdf(right={"wheel": {"shapes": TIRE.replace("0.09", "0.07")}}),
    "'r_knee_body' 2 kg": create_urdf(right={"knee": {"mass": 2}}),
    "collider of 'l_wheel_body' is not a cylinder": create_urdf(wheel={"shapes": TIRE.replace("1.570796", "0")}),
    "link 'torso' moves, and has no mass": create_urdf(torso=BOX),
    "link 'torso' is unusable: hull.stl is missing": create_urdf(torso=TORSO + format_mesh("collision", "hull.stl")),
    "'l_knee' mimics another": create_urdf(knee={"extra": '<mimic joint="l_hip"/>'}),
    "leg of 'l_wheel' needs a hip, a knee and a wheel": create_urdf(("abad", "hip", "wheel")),
    "'l_wheel' must rotate about the base's y axis": create_urdf(wheel={"axis": (0, 0.98, 0.2)}),
    "'l_yaw' is one of two abad joints": create_urdf(("abad", "yaw", "hip", "knee", "wheel"), yaw={"axis": (1, 0, 0)}),
    "no standing pose was found.*'l_knee'": create_urdf(knee={"limits": (-0.05, 0.05)}),
    "has xacro macros": '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:biped/></robot>',
    "Expand them first": create_urdf(knee={"mass": "${shin_mass}"}),
    "unknown encoding: ANSI": f'<?xml version="1.0" encoding="ANSI"?>{create_urdf()}',
}


@pytest.mark.parametrize(
    ("urdf", "text", "message"),
    [
        *((urdf, "", message) for message, urdf in REFUSED_ROBOTS.items()),
        (create_urdf(), "  pose: {knee: 150 deg}", "urdf.pose: the angle of 'l_knee' is not inside its limits"),
        (create_urdf(), "  pose: {hip: 40 deg}", "urdf.pose: the center of mass is .* from above 'l_wheel'"),
        (create_urdf(), "legs: {yaw: {kp: 9}}", "legs.yaw: the robot has no yaw joint"),
        (create_urdf(), "legs: {knee: {torque: 31 N m}}", "legs.knee.torque: 31 N m is above the URDF's 30"),
    ],
    ids=lambda text: text[:30],
)
def test_unusable_robot_is_refused_in_one_line_with_its_own_names(tmp_path, urdf, text, message):
    with pytest.raises(InputError, match=message) as error:
        load_biped(tmp_path, urdf, text)
    assert "\n" not in str(error.value)


def test_ten_joint_robot_has_its_pose_and_joint_dynamics_in_training(tmp_path):
    dynamics = {"extra": '<dynamics damping="0.3" friction="0.7"/>', "shapes": ""}
    urdf = create_urdf(("hip", "abad", "yaw", "knee", "wheel"), yaw=dynamics, **STRAIGHT_LEGS)
    biped = load_biped(tmp_path, urdf)
    model, _ = pose_in_mujoco(biped, biped.standing_angles)
    assert (model.joint("r_yaw").damping, model.joint("r_yaw").frictionloss) == (0.3, 0.7)
    overrides = ["env.scene.num_envs=8", "env.scene.terrain.levels=1"]
    with Task.resolve(TRON1_TASK, overrides, files={"robot": biped.to_json()}).launch() as wrapped:
        from isaaclab_newton.physics import NewtonManager

        env = wrapped.unwrapped
        simulated = NewtonManager.get_model()
        assert np.sort(simulated.joint_damping.numpy()[:16])[-3:] == pytest.approx([0, 0.3, 0.3])
        assert np.sort(simulated.joint_friction.numpy()[:16])[-3:] == pytest.approx([0, 0.7, 0.7])
        assert env.now.clearance.abs().max() < 0.03
        assert env.now.leg_joint_pos_rel.abs().max() < 0.11
        for _ in range(5):
            env.step(torch.zeros(8, 10))
        assert env.now.wheel_in_contact.any()
        assert not env.now.in_contact[:, [0, 1, 2, 3, 4, 6, 7, 8, 9]].any()


def test_six_joint_robot_with_gains_by_joint_trains_exports_and_runs_from_its_bundle(tmp_path, capsys):
    urdf = create_urdf(("hip", "knee", "wheel"), hip={"effort": 18}, **STRAIGHT_LEGS)
    path = write_robot_file(tmp_path, urdf, "legs: {kp: 20, knee: {kp: 35}}")
    options = ["presets=short", "--num_envs=8", "--max_iterations=1", "env.scene.terrain.levels=1"]
    run_command("train", ["--task", TRON1_TASK, "--robot", str(path), "--log_dir", str(tmp_path), *options])
    (checkpoint_path,) = tmp_path.rglob("model_1.pt")
    directory = tmp_path / "bundle"
    run_command("export", ["--checkpoint", str(checkpoint_path), "--out", str(directory), "--allow_feedforward"])
    assert json.loads((directory / "manifest.json").read_text())["replay"]["max_leg_error_rad"] < 1e-4

    controller = Controller(Bundle.load(directory))
    model = build_world(load_robot(directory / "robot.xml"), build_flat(4.0))
    robot = SimulatedBiped(model, controller, Conditions(), np.random.default_rng(0))
    robot.reset_pose(np.inf, 0.0, 0.0, 0.0)
    readings = robot.read_sensors()
    motors = controller.interpolate_pose(np.zeros(6), 1.0, readings)
    standing_angles = load_robot_file(path).pose
    assert (readings.angles, motors.angle) == (pytest.approx(standing_angles), pytest.approx(standing_angles))
    assert (motors.kp, controller.max_torque) == (pytest.approx([20, 35, 0] * 2), pytest.approx([18, 30, 12] * 2))

    run_command("sim2sim", [str(directory), "--headless", "--randomize", "--seconds=0.2"])
    with pytest.raises(SystemExit, match="--handover needs"):
        run_command("sim2sim", [str(directory), "--headless", "--handover"])

    family = WheeledBipedFamily().adapt_to_bundle(directory)
    assert family.courses == resolve_task(load_robot_file(path)).family.courses != WheeledBipedFamily.courses
    (result,) = evaluate_bundle(directory, trials={"course": "down", "seconds": 0.2}, episode_count=1).results
    assert result["rise_cm"] == 8

    log_path = tmp_path / "run.mcap"
    run_command("deploy", [str(directory), "--seconds=0.1", "--log", str(log_path)])
    run_command("replay", [str(log_path), "--bundle", str(directory)])
    assert float(re.search(r"differ by at most (\S+),", capsys.readouterr().out)[1]) < 1e-3
    run_command("deploy", [str(directory), "--check=signs"])
    moves = re.findall(r"the left (\w+)", capsys.readouterr().out)
    assert moves == ["thigh", "shin", "wheel"]


def test_graph_follows_the_joint_order_of_the_robot_file(tmp_path):
    path = write_robot_file(tmp_path, create_urdf(("hip", "abad", "knee", "wheel"), **STRAIGHT_LEGS))
    graph = Task.resolve(TRON1_TASK, files={"robot": load_robot_file(path).to_json()}).agent_cfg.graph
    roles = {node: role for role, nodes in graph.kinds.items() for node in nodes}
    expected = [("hip", "abad"), ("abad", "knee"), ("knee", "wheel")]
    assert [(roles[parent], roles[child]) for parent, child in graph.edges[1:4]] == expected


def test_another_robot_with_the_same_joints_keeps_the_checkpoints_graph():
    run_info = checkpoint.load(PRETRAINED_BUNDLE)["infos"]
    run_info["settings"] |= {"agent.graph.width": 48, "agent.graph.broadcast": False}
    graph = Task.resolve(TRON1_TASK, run_info=run_info, files={"robot": TRON1.to_json()}).agent_cfg.graph
    assert (graph.width, graph.broadcast) == (48, False)


def test_doctor_summarizes_draws_and_drops_a_robot_in_both_simulators(tmp_path, capsys):
    dynamics = {"extra": '<dynamics damping="0.5" friction="0.4"/>'}
    urdf = create_urdf(("hip", "abad", "yaw", "knee", "wheel"), hip=dynamics, yaw={"shapes": ""}, **STRAIGHT_LEGS)
    path = write_robot_file(tmp_path, urdf)
    run_command("doctor", ["--robot", str(path), "--plot", str(tmp_path / "poses.png")])
    output = capsys.readouterr().out
    assert all(text in output for text in ("Mass 13.50 kg", "knee (l_knee, r_knee): stands at -60 deg", "mujoco_cpu"))
    assert (tmp_path / "poses.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("height", "speed", "message"), [(0.7, 0.0, "0.100 m from"), (0.8, np.nan, "abad_L_Joint")])
def test_drop_test_reports_a_different_landing_and_a_divergent_joint(height, speed, message):
    result = DropResult(np.full(100, height), np.full((100, 8), speed))
    status, text = evaluate_drop(TRON1, "a simulator", result, DropResult(np.full(100, 0.8), np.zeros((100, 8))))
    assert status == "PROBLEM" and message in text
