"""The Python API and the odometry, on the simulated robot. test_deploy_sdk.py has the rules of the handover."""

import os
import socket
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from climblab_runtime.arguments import run_main
from climblab_runtime.deploy import control_loop
from climblab_runtime.deploy.client import RobotClient
from climblab_runtime.deploy.odometry import WheelOdometry
from climblab_runtime.deploy.ros2 import command as ros2_command
from climblab_runtime.deploy.simulated import SimulatedInterface
from climblab_runtime.io.log import read_log
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.sim.world import load_robot
from helpers import PRETRAINED_BUNDLE, run_deploy_command


@pytest.fixture(autouse=True)
def short_phases(monkeypatch, tmp_path):
    monkeypatch.setattr(control_loop, "RAMP_DURATION_S", 0.2)
    monkeypatch.setattr(control_loop, "DAMPING_DURATION_S", 0.1)
    monkeypatch.chdir(tmp_path)


def test_client_drives_between_the_handover_and_a_stick_of_a_script():
    def drive_robot():
        statuses = []
        while not deploy_has_exited:
            with suppress(ConnectionError), RobotClient("robot.sock") as client:
                modes.append(stat.S_IMODE(Path("robot.sock").stat().st_mode))
                while True:
                    statuses.append(client.send_command(0.3, -0.2))
            time.sleep(0.01)
        return statuses

    Path("script.yaml").write_text("events: [{at: 0.1 s, handover: true}, {at: 0.8 s, forward: -0.5}]")
    with socket.socket(socket.AF_UNIX) as stale_socket:
        stale_socket.bind("robot.sock")
    modes = []
    deploy_has_exited = False
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(drive_robot)
        try:
            options = ["--socket", "robot.sock", "--script", "script.yaml", "--seconds", 1, "--log", "run.mcap"]
            run_deploy_command(PRETRAINED_BUNDLE, *options)
        finally:
            deploy_has_exited = True
    commands = read_log(Path("run.mcap")).steps["command"]
    assert commands[[5, 35]].tolist() == [[0, 0, 0], [0.3, 0, -0.2]]
    assert commands[45, 0] < 0
    assert {(status.has_control, status.reason) for status in future.result()} >= {
        (True, None),
        (False, "the operator has control"),
    }
    assert modes[0] == 0o600
    assert not Path("robot.sock").exists()


def test_socket_does_not_replace_a_file_or_a_socket_in_use():
    Path("notes.txt").write_text("text")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind("robot.sock")
        listener.listen()
        for path in ("notes.txt", "robot.sock"):
            with pytest.raises(SystemExit, match=f"--socket {path} cannot be created"):
                run_deploy_command(PRETRAINED_BUNDLE, "--socket", path, "--seconds", 0.1)
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "robot.sock"]


def test_handover_event_needs_a_socket():
    Path("script.yaml").write_text("events: [{at: 0 s, handover: true}]")
    with pytest.raises(SystemExit, match="handover, which needs --socket"):
        run_deploy_command(PRETRAINED_BUNDLE, "--script", "script.yaml")


def test_node_without_rclpy_exits_with_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with pytest.raises(SystemExit, match=r"^ros2: .*cannot import rclpy: source your ROS installation.*$"):
        run_main("ros2", ros2_command.main, ["robot.sock"])


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "yaw_rate"), [(0, 0.0), (1, 0.3)], ids=["straight", "curve"])
def test_odometry_is_within_5_percent_over_10_m_with_domain_randomization(seed, yaw_rate):
    position_error, orientation_error, velocity_error = measure_odometry_errors(seed, yaw_rate)
    assert position_error < 0.5
    # These two are mostly the sensors' noise.
    assert orientation_error < 0.15
    assert velocity_error < 0.2


def measure_odometry_errors(seed, yaw_rate):
    """Returns the largest errors of position [m] and orientation [rad], and the mean error of velocity [m/s]."""
    bundle = load_verified_bundle(PRETRAINED_BUNDLE)
    controller = Controller(bundle)
    spec = load_robot(PRETRAINED_BUNDLE / "robot.xml")
    robot = SimulatedInterface(spec, controller, 0.0, randomization_rng=np.random.default_rng(seed)).robot
    odometry = WheelOdometry(spec.compile(), bundle.params)
    data = robot.data
    origin = np.append(data.xpos[robot.wheel_body_ids, :2].mean(axis=0), 0.0)
    distance = 0.0
    errors = []
    while distance < 10.0:
        assert data.time < 20.0
        readings = robot.read_sensors()
        motion = odometry.update(readings, data.time)
        true_rotation = Rotation.from_quat(data.qpos[3:7], scalar_first=True)
        rotation_error = true_rotation.inv() * Rotation.from_quat(motion.orientation, scalar_first=True)
        velocity_error = motion.linear_velocity - true_rotation.inv().apply(data.qvel[:3])
        position_error = np.linalg.norm(origin + motion.position - data.qpos[:3])
        errors.append((position_error, rotation_error.magnitude(), np.linalg.norm(velocity_error)))
        previous_position = data.qpos[:2].copy()
        robot.apply_command(controller.step_policy(readings, np.array([0.9, 0.0, yaw_rate])))
        for _ in range(controller.decimation - 1):
            robot.apply_command(controller.hold_action(*robot.read_joints()))
        distance += np.linalg.norm(data.qpos[:2] - previous_position)
    position_errors, rotation_errors, velocity_errors = np.transpose(errors)
    return position_errors.max(), rotation_errors.max(), velocity_errors.mean()
