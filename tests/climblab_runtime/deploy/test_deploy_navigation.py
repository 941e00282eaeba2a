"""The deploy command with the pretrained navigation bundle, on the simulated robot."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from climblab_runtime.deploy import control_loop
from climblab_runtime.deploy.client import RobotClient
from climblab_runtime.io.log import read_log
from depth_images import INTRINSICS, render_floor
from helpers import NAVIGATION_BUNDLE, PRETRAINED_BUNDLE, run_deploy_command

pytestmark = pytest.mark.slow
FLOOR_IMAGE = render_floor(0.62)


@pytest.fixture(autouse=True)
def short_phases(monkeypatch, tmp_path):
    monkeypatch.setattr(control_loop, "RAMP_DURATION_S", 0.2)
    monkeypatch.setattr(control_loop, "DAMPING_DURATION_S", 0.1)
    monkeypatch.chdir(tmp_path)


def test_full_stick_at_a_drop_is_refused_and_reversing_is_passed_through(capsys):
    Path("drop.yaml").write_text("sections: [kerb: {height: 50 cm, direction: down}]")
    Path("script.yaml").write_text("events: [{at: 4 s, forward: -0.5}]")
    options = ["--terrain", "drop.yaml", "--script", "script.yaml", "--stick", 1, "--seconds", 5, "--log", "run.mcap"]
    run_deploy_command(NAVIGATION_BUNDLE, *options)
    output = capsys.readouterr().out
    speeds = read_log(Path("run.mcap")).steps["command"][:, 0]
    assert "a drop is ahead" in output
    assert "did not reach the end" in output
    assert 0.2 < speeds.max() <= 0.5
    assert speeds[-1] < -0.3


def run_with_client(drive_robot, *options):
    """Runs deploy beside ``drive_robot(client)``, which starts once programs have control."""

    def connect_and_drive():
        while not Path("robot.sock").exists() and not has_exited:
            time.sleep(0.01)
        with RobotClient("robot.sock") as client:
            while not client.read_status().has_control:
                pass
            drive_robot(client)

    has_exited = False
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(connect_and_drive)
        try:
            run_deploy_command(NAVIGATION_BUNDLE, "--socket", "robot.sock", *options)
        finally:
            has_exited = True
    future.result()


def wait_for_reason(client, expected, image=None):
    """Sends ``image`` until the status has the ``expected`` reason. ``ConnectionError`` ends this when deploy exits."""
    while True:
        if image is not None:
            client.set_depth_image(image, INTRINSICS)
        status = client.read_status()
        if status.reason == expected:
            return status


def test_path_is_followed_only_while_usable_depth_images_arrive():
    def drive_robot(client):
        client.set_path(np.linspace((0.0, 0.0), (0.8, 0.4), 30))
        wait_for_reason(client, "the camera has sent no depth image for 0.3 s")
        wait_for_reason(client, "the depth image is not usable", np.zeros_like(FLOOR_IMAGE))
        status = wait_for_reason(client, "the robot is at the end of its path", FLOOR_IMAGE)
        assert status.motion.position[:2] == pytest.approx([0.8, 0.4], abs=0.3)
        assert status.navigation == (True, None, None)
        client.set_path(np.linspace((0.0, 0.0), (0.8, 0.4), 30))
        assert client.read_status().reason == status.reason
        client.set_path([(0.8, 0.4), (3.0, 1.5)])
        assert [client.read_status().reason for _ in range(2)] == [None, None]

        with pytest.raises(ValueError, match="finite"):
            client.set_path([(0.0, 0.0), (np.inf, 0.0)])
        wait_for_reason(client, "the path is not usable", FLOOR_IMAGE)
        assert not client.send_command(0.0, 0.1).navigation.has_path
        with RobotClient("robot.sock") as other_client:
            other_client.set_path([(0.0, 0.0), (5.0, 0.0)])
            assert other_client.read_status().navigation.has_path
        wait_for_reason(client, "no program has sent a command for 0.5 s", FLOOR_IMAGE)

    run_with_client(drive_robot, "--external_depth", "--seconds", 7)


def test_path_that_ends_before_a_flight_is_not_continued_onto_it():
    def drive_robot(client):
        client.set_path([(0.0, 0.0), (0.3, 0.0)])
        assert wait_for_reason(client, "the robot is at the end of its path").motion.position[0] < 0.6

    Path("stairs.yaml").write_text("sections: [flight: {rise: 17 cm, tread: 28 cm, count: 8}]")
    run_with_client(drive_robot, "--terrain", "stairs.yaml", "--seconds", 3)


def test_corrupt_low_level_and_depth_without_a_navigation_bundle_are_refused():
    shutil.copytree(NAVIGATION_BUNDLE, "bundle")
    shutil.copytree(PRETRAINED_BUNDLE, "bundle/low_level", dirs_exist_ok=True)
    with pytest.raises(SystemExit, match=r"low_level/manifest\.json is corrupt"):
        run_deploy_command("bundle")
    with pytest.raises(SystemExit, match="--external_depth needs a navigation bundle"):
        run_deploy_command(PRETRAINED_BUNDLE, "--socket", "robot.sock", "--external_depth")
