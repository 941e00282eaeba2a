"""A driver process commands the simulated robot through the ROS 2 node, in a network namespace with only loopback."""

import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from climblab_runtime.deploy.client import RobotClient
from climblab_runtime.deploy.limx import JOINT_NAMES
from helpers import NAVIGATION_BUNDLE, PRETRAINED_BUNDLE, ROOT

ROS_PYTHON = ROOT / ".ci" / "ros2_venv" / "bin" / "python"
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
# Fast DDS also communicates through /dev/shm, which a network namespace does not isolate.
NAMESPACE_SETUP = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"'
DISCOVERY_MULTICAST_GROUP = "0100FFEF"
"""239.255.0.1, as /proc/net/igmp prints it."""
MID_FLIGHT_ODOMETRY_M = 2.0
"""The first riser is 1 m ahead, and the wheels slip on it."""
TREAD_M = 0.3


@pytest.fixture
def start_processes(tmp_path):
    """Returns a function that starts the node, the driver and ``deploy``, each once the previous one is ready."""
    if not ROS_PYTHON.exists():
        pytest.skip("ROS 2 is not installed: run .ci/install_ros2")
    if not shutil.which("ip") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("a network namespace needs iproute2 and user namespaces")
    socket_path = tmp_path / "robot.sock"
    python_path = f"{ROOT / 'source'}:{ROOT / 'tests' / 'ros2'}:{ROOT / 'tests'}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": python_path}
    stack = ExitStack()

    def start_process(*command, **variables):
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=tmp_path,
            env=environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def start_all(bundle, step_count, message_type, driver_script="driver.py", deploy_options=()):
        terrain_path = tmp_path / "stairs.yaml"
        terrain_path.write_text(f"sections: [flight: {{rise: 15 cm, tread: {TREAD_M} m, count: {step_count}}}]")
        node_command = [ROS_PYTHON, "-m", "climblab_runtime.deploy.ros2", socket_path]
        node_command += ["--stamped"] * (message_type == "TwistStamped")
        # SUBNET is what ROS's setup script exports.
        node = start_process(
            *UNSHARE, "sh", "-c", NAMESPACE_SETUP, "sh", *node_command, ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET"
        )
        wait_for_line(node, "Waiting")
        assert DISCOVERY_MULTICAST_GROUP not in Path(f"/proc/{node.pid}/net/igmp").read_text()
        driver = start_process(
            *("nsenter", "--target", node.pid, "--user", "--net", "--mount", "--preserve-credentials"),
            *(ROS_PYTHON, ROOT / "tests" / "ros2" / driver_script, message_type),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
        )
        wait_for_line(driver, "matched")
        deploy = start_process(
            *(sys.executable, "-m", "climblab_runtime.deploy", bundle),
            *("--socket", socket_path, "--seconds", 8, *(deploy_options or ("--terrain", terrain_path))),
        )
        return SimpleNamespace(node=node, driver=driver, deploy=deploy, socket_path=socket_path)

    with stack:
        yield start_all


def wait_for_line(process, text):
    lines = []
    for line in process.stdout:
        if text in line:
            return
        lines.append(line)
    pytest.fail(f"The process exited without printing '{text}':\n{''.join(lines)}")


def receive_messages(driver):
    for line in driver.stdout:
        assert line.startswith('["'), line + driver.stdout.read()
        yield json.loads(line)


def test_driver_climbs_a_flight_and_receives_every_topic(start_processes):
    processes = start_processes(PRETRAINED_BUNDLE, 4, "Twist")
    messages = defaultdict(list)
    for topic, message in receive_messages(processes.driver):
        messages[topic].append(message)
        if topic == "diagnostics" and message["status"][0]["level"] == [2]:
            break
    output = processes.deploy.stdout.read()
    assert "The simulated robot crossed" in output
    assert processes.node.wait() == 0

    statuses = [(status["level"], status["message"]) for each in messages["diagnostics"] for status in each["status"]]
    assert ([0], "following cmd_vel") in statuses
    assert statuses[-1] == ([2], "the time limit was reached")
    odometry = messages["odom"][-20]
    transform, imu, joints = (
        next(message for message in messages[topic] if message["header"]["stamp"] == odometry["header"]["stamp"])
        for topic in ("tf", "imu/data", "joint_states")
    )
    assert (transform["header"]["frame_id"], transform["child_frame_id"]) == ("odom", "base_link")
    assert list(transform["transform"].values()) == list(odometry["pose"]["pose"].values())
    assert odometry["twist"]["twist"]["linear"]["x"] == pytest.approx(0.5, abs=0.25)
    assert imu["orientation"]["w"] == pytest.approx(1.0, abs=0.05)
    assert joints["name"] == JOINT_NAMES
    assert 0.127 * np.mean(joints["velocity"][3::4]) == pytest.approx(0.5, abs=0.25)


def test_robot_stays_standing_when_the_driver_is_killed_in_mid_flight(start_processes):
    processes = start_processes(PRETRAINED_BUNDLE.with_name("ctbc_tron1_building"), 12, "TwistStamped")
    for topic, message in receive_messages(processes.driver):
        if topic == "odom" and message["pose"]["pose"]["position"]["x"] > MID_FLIGHT_ODOMETRY_M:
            break
    processes.driver.kill()
    statuses = []
    with RobotClient(processes.socket_path) as client:
        while (status := client.read_status()).phase == "running":
            statuses.append(status)
    output = processes.deploy.stdout.read()
    assert "no program has sent a command for 0.5 s" in output
    assert "did not reach the end" in output
    assert processes.deploy.wait() == 0

    stopped = [each for each in statuses if each.reason]
    assert stopped[-1].time - stopped[0].time > 2.5
    last_second = [each.motion.position[0] for each in stopped if each.time > stopped[-1].time - 1.0]
    assert np.ptp(last_second) < TREAD_M


def test_robot_follows_a_path_with_depth_images_and_stops_for_an_invalid_one(start_processes):
    processes = start_processes(NAVIGATION_BUNDLE, 1, "Twist", "path_driver.py", ["--external_depth"])
    positions = {}
    for message, position in receive_messages(processes.driver):
        positions[message] = position
        if message in ("the depth image is not usable", "the time limit was reached"):
            break
    assert "following path" in positions
    assert positions["the robot is at the end of its path"] == pytest.approx([0.8, -0.4], abs=0.3)
    assert "the depth image is not usable" in positions
