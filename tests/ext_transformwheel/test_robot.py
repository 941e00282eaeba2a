"""Tests the description of the transformable-wheel robot, against hand-computed values and plain MuJoCo."""

import re

import mujoco
import numpy as np
import pytest
import torch

from climblab.robots.mjcf import to_mjcf
from climblab.robots.usd import write_usd
from climblab_runtime.errors import InputError
from climblab_runtime.robots.transformwheel.constants import compute_extension
from ext_transformwheel.mdp import observations
from ext_transformwheel.robots.transformwheel import DRIVEN_LEG_JOINT_PATTERN, ROBOT, build_robot
from helpers import ROOT


@pytest.mark.parametrize(("angle", "radius_mm"), [(-1.047, 19.7), (1.222, 45.8), (3.427, 21.0)])
def test_all_leg_tips_are_at_the_published_radius(angle, radius_mm):
    model = mujoco.MjModel.from_xml_string(to_mjcf(ROBOT))
    data = mujoco.MjData(model)
    data.qpos[7:] = angle
    mujoco.mj_kinematics(model, data)
    legs = [body for body in range(model.nbody) if model.body(body).name.endswith("leg")]
    tips = 2 * data.xipos[legs] - data.xpos[legs] - data.xpos[model.body_parentid[legs]]
    assert 1000 * np.linalg.norm(tips, axis=1) == pytest.approx([radius_mm] * 12, abs=0.06)
    assert tips.reshape(4, 3, 3).sum(axis=1) == pytest.approx(np.zeros((4, 3)), abs=1e-6)
    assert compute_extension(angle) == pytest.approx((radius_mm - 19.7) / 26.1, abs=0.005)
    assert model.body_subtreemass[1] == pytest.approx(1.5 + 4 * 0.0196 + 12 * 0.02)


def test_committed_usd_equals_the_generated_one(tmp_path):
    write_usd(ROBOT, tmp_path / "robot.usda")
    assert (tmp_path / "robot.usda").read_text() == (ROOT / "assets" / "usd" / "transformwheel.usda").read_text()


def test_joint_selections_and_layouts_follow_the_module_count():
    robot = build_robot(6, 0.1)
    driven_legs = [name for name in robot.hinges if re.fullmatch(DRIVEN_LEG_JOINT_PATTERN, name)]
    assert driven_legs == [f"{module}_leg_joint" for module in robot.module_names]
    layout = observations.last_action.get_layout("last_action", robot)
    assert layout.nodes[1::6] == ("middle_left", "middle_left")
    assert layout.mirror(torch.arange(12.0)).tolist() == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]


def test_chassis_spans_the_axles_and_its_mass_is_proportional_to_the_module_count():
    model = mujoco.MjModel.from_xml_string(to_mjcf(build_robot(8, 0.12)))
    axle_x = [model.body(f"{axle}_right_wheel").pos[0] for axle in ("front", "second", "third", "rear")]
    assert axle_x == pytest.approx([0.18, 0.06, -0.06, -0.18])
    assert model.geom_size[0] == pytest.approx([0.18, 0.08, 0.02])
    assert model.body_subtreemass[1] == pytest.approx(2 * (1.5 + 4 * 0.0196 + 12 * 0.02))


@pytest.mark.parametrize(
    ("layout", "message"), [((5, 0.1), "module count .* not 5"), ((6, 0.05), "spacing .* not 0.05")]
)
def test_unsupported_layout_is_refused(layout, message):
    with pytest.raises(InputError, match=message):
        build_robot(*layout)


@pytest.mark.parametrize("friction", [0.8, 1.4])
def test_opposite_wheel_torques_turn_the_robot_in_place_at_over_twice_the_commanded_rate(friction):
    spec = mujoco.MjSpec.from_string(to_mjcf(ROBOT))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1], friction=[friction, 0, 0], priority=1)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[2] = 0.035
    data.qpos[7:] = -1.047
    for module, torque in zip(ROBOT.module_names, (-0.8, -0.8, 0.8, 0.8), strict=True):
        data.joint(f"{module}_wheel_joint").qfrc_applied = torque
        data.joint(f"{module}_leg_joint").qfrc_applied = -0.6
    mujoco.mj_step(model, data, 1000)
    assert data.qvel[5] > 2 * 0.6
    assert np.hypot(*data.qpos[:2]) < 0.01
