"""Compares our model, controller and params.yaml with reference values from LimX's files."""

from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
import yaml

from climblab.robots.mjcf import to_mjcf
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.params import Params
from climblab_runtime.robots.wheeled_biped.simulation import Conditions, SimulatedBiped
from climblab_runtime.sim.world import build_world
from climblab_runtime.terrain import courses
from ext_ctbc.robots.tron1 import TRON1
from helpers import PRETRAINED_BUNDLE, VENDOR_DIRECTORY, needs_vendor_files
from vendor_reference import (
    ROLLOUT_COMMAND,
    ROLLOUT_START_HEIGHT_M,
    build_vendor_model,
    extract_reference,
    load_reference,
)

REFERENCE = load_reference()


@pytest.mark.parametrize("link", TRON1.links, ids=lambda link: link.name)
def test_link_matches_the_vendor_urdf(link):
    expected = REFERENCE["links"][link.name]
    # The base includes the 10 g IMU.
    tolerance = 1e-9 if link.hinge else 3e-4
    assert link.mass == pytest.approx(expected["mass"] + (0 if link.hinge else 0.01))
    assert link.com == pytest.approx(expected["com"], abs=tolerance)
    assert link.inertia == pytest.approx(expected["inertia"], abs=tolerance)

    (shape,) = link.colliders
    assert shape.kind == expected["collider_kind"]
    assert shape.size == pytest.approx(expected["collider_size"])
    assert shape.center == pytest.approx(expected["collider_center"])
    assert abs(np.dot(expected["collider_axis"], shape.axis)) > 0.9999

    if hinge := link.hinge:
        joint = expected["joint"]
        lower, upper, effort, speed = joint["limits"]
        assert (hinge.name, hinge.parent) == (joint["name"], joint["parent"])
        assert hinge.origin == pytest.approx(joint["origin"])
        assert hinge.axis == pytest.approx(joint["axis"])
        assert (hinge.max_torque, hinge.max_speed) == (effort, speed)
        assert hinge.limits == (None if upper > 1e5 else pytest.approx((lower, upper)))


def test_kinematics_and_mass_matrix_match_the_vendor_mjcf():
    model = mujoco.MjModel.from_xml_string(to_mjcf(TRON1))
    data = mujoco.MjData(model)
    for pose in REFERENCE["mjcf"]["poses"]:
        data.qpos[7:] = pose["angles"]
        mujoco.mj_forward(model, data)
        body_positions = np.array(pose["body_positions"])
        assert TRON1.compute_wheel_positions(np.array(pose["angles"])) == pytest.approx(
            body_positions[[5, 9]], abs=1e-6
        )
        assert data.xpos == pytest.approx(body_positions, abs=1e-6)
        assert pytest.approx(pose["mass_matrix"], abs=1e-5) == data.M


def test_params_have_the_stock_keys_in_order_and_the_stock_control_values():
    exported = yaml.safe_load((PRETRAINED_BUNDLE / "params.yaml").read_text())["PointfootCfg"]
    stock = load_reference()["params"]
    assert list(exported) == list(stock)
    assert list(exported["imu_orientation_offset"]) == list(stock["imu_orientation_offset"])
    stock["size"]["encoder_output_size"] = exported["size"]["encoder_output_size"]
    stock["user_cmd_scales"] = exported["user_cmd_scales"]
    assert exported == stock


def create_replaying_network(outputs):
    """Returns a network that returns the recorded ``outputs`` in turn, and the log of its inputs."""
    log = SimpleNamespace(inputs=[])

    def run_network(inputs):
        log.inputs.append(inputs.copy())
        return np.array(outputs[len(log.inputs) - 1])

    run_network.output_size = len(outputs[0])
    return run_network, log


def test_vendor_policys_actions_reproduce_its_rollout_in_our_controller_and_model():
    rollout = REFERENCE["rollout"]
    encoder, encoder_log = create_replaying_network(rollout["estimates"])
    policy, policy_log = create_replaying_network([call["outputs"] for call in rollout["policy_calls"]])
    params = Params.model_validate(REFERENCE["params"])
    controller = Controller(Bundle("isaaclab", params, encoder, policy))
    world = build_world(build_vendor_model(PRETRAINED_BUNDLE / "robot.xml"), courses.build_flat(10.0))
    # The margin of the vendor's floor.
    world.geom_margin[world.geom_bodyid == 0] = 0.001
    robot = SimulatedBiped(world, controller, Conditions(), None)
    robot.data.qpos[2] = ROLLOUT_START_HEIGHT_M
    for _ in range(controller.decimation * len(rollout["estimates"])):
        robot.apply_command(controller.tick(robot.read_sensors(), np.array(ROLLOUT_COMMAND)))
    expected_inputs = np.array([call["inputs"] for call in rollout["policy_calls"]])
    assert np.array(policy_log.inputs) == pytest.approx(expected_inputs, abs=0.01)
    assert encoder_log.inputs[-1] == pytest.approx(rollout["last_encoder_inputs"], abs=0.01)
    assert robot.data.qpos == pytest.approx(rollout["final_qpos"], abs=0.01)


@needs_vendor_files
def test_committed_reference_is_that_of_the_vendors_files():
    extracted = extract_reference(VENDOR_DIRECTORY)
    assert (extracted["links"], extracted["params"]) == (REFERENCE["links"], REFERENCE["params"])
    assert extracted["mjcf"]["colliders"] == REFERENCE["mjcf"]["colliders"]
    assert extracted["rollout"]["final_qpos"] == pytest.approx(REFERENCE["rollout"]["final_qpos"], abs=1e-4)
