"""The task's configs: their selections by name, and their retargeting to another robot."""

import pytest
from isaaclab.managers import RewardTermCfg, SceneEntityCfg

from climblab.tasks import Task
from ext_ctbc.mdp.entities import convert_to_slice
from ext_ctbc.robots.retargeting import apply_scaling_rules, retarget_entity, scale_by_mass, scales_with_robot
from ext_ctbc.robots.robot_file import load_robot_file
from ext_ctbc.robots.tron1 import TRON1
from helpers import ROOT, TRON1_TASK


@pytest.fixture(scope="module")
def long_legs():
    return load_robot_file(ROOT / "assets/robots/long_legs.yaml")


@pytest.mark.parametrize(
    ("ids", "is_slice"), [([0], True), ([3, 7], True), ([1, 3, 5], True), ([0, 1, 2, 4], False), ([8, 4], False)]
)
def test_evenly_spaced_ids_become_a_slice_of_the_same_elements(ids, is_slice):
    converted = convert_to_slice(ids)
    assert isinstance(converted, slice) == is_slice
    assert (list(range(10))[converted] if is_slice else converted) == ids


def test_robot_file_retargets_names_and_scales_declared_parameters(long_legs):
    cfg = Task.resolve(TRON1_TASK, files={"robot": long_legs.to_json()}).env_cfg
    leg_joint_names = ["l_roll", "l_hip", "l_knee", "r_roll", "r_hip", "r_knee"]
    assert cfg.entities.legs.joint_names == cfg.rewards.default_pose.params["asset_cfg"].joint_names == leg_joint_names
    assert cfg.entities.wheels.joint_names == ["l_wheel", "r_wheel"]
    length_ratio = (0.30 + 0.27) / (2 * 0.25981)
    assert cfg.rewards.swing_lift.params == pytest.approx(
        {"margin": 0.04 * length_ratio, "min_height": 0.14 * length_ratio, "max_height": 0.24 * length_ratio}
    )
    assert cfg.rewards.feet_contact_forces.params["max_force"] == pytest.approx(450 * long_legs.mass / 22.273)
    assert cfg.rewards.feet_distance.params["band"][1] == pytest.approx(0.42 * long_legs.track_width / 0.297)
    assert cfg.terminations.collapsed.params["height"] == pytest.approx(0.83 - (0.90682 - 0.35) * length_ratio)


def test_joints_are_retargeted_by_role_and_patterns_are_unchanged(long_legs):
    entity_cfg = SceneEntityCfg("robot", joint_names=["knee_R_Joint", "hip_L_Joint", ".*wheel.*"])
    retarget_entity(entity_cfg, TRON1, long_legs)
    assert entity_cfg.joint_names == ["r_knee", "l_hip", ".*wheel.*"]


def test_only_declared_parameters_scale_and_an_unknown_one_is_an_error(long_legs):
    def overload(env, load, max_force):
        return load

    term_cfg = RewardTermCfg(func=overload, weight=1.0, params={"load": 22.273, "max_force": 1.0})
    scales_with_robot(load=scale_by_mass)(overload)
    apply_scaling_rules(term_cfg, TRON1, long_legs)
    assert term_cfg.params == pytest.approx({"load": long_legs.mass, "max_force": 1.0})
    with pytest.raises(TypeError, match="'overload' has no parameter 'lode'"):
        scales_with_robot(lode=scale_by_mass)(overload)
