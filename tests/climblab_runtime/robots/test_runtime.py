import json
import shutil
import subprocess
import sys
from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import onnx
import pytest

from climblab.cli import run_command
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import compute_sha256
from climblab_runtime.readings import Readings
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.episode import BipedEpisode
from climblab_runtime.robots.wheeled_biped.family import WheeledBipedFamily
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.robots.wheeled_biped.simulation import Conditions
from climblab_runtime.robots.wheeled_biped.trials import COURSES
from climblab_runtime.sim import viewer
from climblab_runtime.sim.world import build_world, load_robot, strip_visuals
from helpers import PRETRAINED_BUNDLE, VENDOR_DIRECTORY, needs_vendor_files, run_script
from vendor_reference import build_vendor_model

VENDOR_MJCF = VENDOR_DIRECTORY / "xml" / "robot.xml"
AT_REST = Readings(np.zeros(3), np.array([0.0, 0.0, -1.0]), np.zeros(8), np.zeros(8))
VENDOR_POLICY_FILE = "policy/isaacgym/policy.onnx"


def create_flat_episode(bundle, robot):
    trial = COURSES["flat"][0]
    rng = np.random.default_rng(0)
    tile = trial.build_tile(40.0, rng)
    return BipedEpisode(bundle, build_world(strip_visuals(robot), tile), tile, trial, Conditions(), rng)


def measure_mean_speed(episode, seconds, command):
    speeds = []
    for _ in range(round(seconds / 0.02)):
        episode.step(np.array(command))
        speeds.append(episode.robot.get_sample().speed[0])
    return np.mean(speeds)


def test_action_beyond_the_torque_limit_is_sent_and_observed_as_the_limit():
    policy_inputs = []

    def run_policy(inputs):
        policy_inputs.append(inputs[-11:-3])
        return np.full(8, 90.0)

    controller = Controller(replace(Bundle.load(PRETRAINED_BUNDLE), policy=run_policy))
    commands = [controller.tick(AT_REST, np.zeros(3)) for _ in range(11)]
    assert commands[0].kp * commands[0].angle + commands[0].kd * commands[0].speed == pytest.approx(
        [80, 80, 80, 40] * 2
    )
    assert policy_inputs[0].tolist() == [0] * 8
    assert policy_inputs[1] == pytest.approx([7.619, 7.619, 7.619, 62.5] * 2, abs=1e-3)


@needs_vendor_files
def test_vendor_policy_reproduces_its_reference_values(caplog):
    episode = create_flat_episode(
        Bundle.load_vendor_layout(VENDOR_DIRECTORY / "vendor_bundle", "isaaclab"), load_robot(VENDOR_MJCF)
    )
    assert "base_Link.STL is missing" in caplog.text
    measure_mean_speed(episode, 2.0, (0, 0, 0))
    assert measure_mean_speed(episode, 1.0, (0, 0, 0)) == pytest.approx(-0.005, abs=0.02)
    measure_mean_speed(episode, 2.5, (0.75, 0, 0))
    assert measure_mean_speed(episode, 1.5, (0.75, 0, 0)) == pytest.approx(0.707, abs=0.02)
    assert episode.robot.data.qpos[2] == pytest.approx(0.80, abs=0.01)
    assert episode.controller.policy.estimate[0] == pytest.approx(0.70, abs=0.03)


@pytest.mark.parametrize("load_model", [load_robot, build_vendor_model])
def test_pretrained_policy_tracks_speed_after_the_handover(load_model):
    episode = create_flat_episode(Bundle.load(PRETRAINED_BUNDLE), load_model(PRETRAINED_BUNDLE / "robot.xml"))
    episode.run_handover()
    for speed in (0.5, -1.0):
        measure_mean_speed(episode, 3.0, (speed, 0, 0))
        assert measure_mean_speed(episode, 2.0, (speed, 0, 0)) == pytest.approx(speed, abs=0.1)
    assert episode.robot.get_sample().tilt_cosine > 0.95


def test_sim2sim_climbs_repeatably_without_torch_or_isaac_lab(tmp_path):
    script = (
        "import sys; from climblab.cli import run_command; run_command('sim2sim');"
        "assert not {'torch', 'isaaclab', 'warp', 'newton'} & set(sys.modules)"
    )
    results = []
    for seed in ("1", "1", "2"):
        arguments = ["--headless", "--rise", "12", "--randomize", "--seed", seed, "--json", tmp_path / "out.json"]
        subprocess.run([sys.executable, "-c", script, *arguments], check=True)
        results.append(json.loads((tmp_path / "out.json").read_text())["results"][0])
    assert results[0]["success_pct"] == 100
    assert results[0] == results[1] != results[2]


def test_sim2sim_writes_a_video_without_a_display(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    result = run_script("sim2sim", "--seconds", 0.4, cwd=tmp_path)
    if "needs OSMesa" in result.stderr:
        pytest.skip(result.stderr)
    frames = iio.imread(tmp_path / "outputs" / "sim2sim.mp4").astype(float)
    assert len(frames) == 10
    assert np.abs(frames[-1] - frames[0]).mean() > 0.1


def test_keys_change_the_command_within_its_range():
    command = np.zeros(3)
    for key in [viewer.KEY_UP] * 9 + [viewer.KEY_LEFT, ord("Q")]:
        viewer.apply_key(command, key, WheeledBipedFamily.full_stick_command)
    assert command.tolist() == [1.0, 0.0, 0.2]
    viewer.apply_key(command, viewer.KEY_SPACE, WheeledBipedFamily.full_stick_command)
    assert not command.any()


def make_text_editor(name, old, new):
    return lambda directory: (directory / name).write_text((directory / name).read_text().replace(old, new, 1))


def insert_nan_weight(directory):
    """Also updates the manifest's hash, as if the exporter had written the NaN."""
    model = onnx.load(directory / VENDOR_POLICY_FILE)
    original_hash = compute_sha256(directory / VENDOR_POLICY_FILE)
    largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    largest.raw_data = np.float32(np.nan).tobytes() + largest.raw_data[4:]
    onnx.save(model, directory / VENDOR_POLICY_FILE)
    make_text_editor("manifest.json", original_hash, compute_sha256(directory / VENDOR_POLICY_FILE))(directory)


@pytest.mark.parametrize(
    ("corrupt_bundle", "message"),
    [
        (lambda directory: (directory / VENDOR_POLICY_FILE).unlink(), "incomplete: there is no .*policy.onnx"),
        (lambda directory: (directory / "manifest.json").unlink(), "incomplete: there is no .*manifest.json"),
        (lambda directory: (directory / VENDOR_POLICY_FILE).write_bytes(b"onnx"), "policy.onnx is corrupt"),
        (lambda directory: (directory / "policy/isaaclab/encoder.onnx").write_bytes(b""), "encoder.onnx is corrupt"),
        (
            make_text_editor("params.yaml", "decimation: 10", "decimation: 5"),
            "every 0.01 s, and it was trained for 0.02 s",
        ),
        (make_text_editor("params.yaml", "ang_vel_yaw", "yaw"), "user_cmd_scales.yaw: There is no such key"),
        (
            make_text_editor("params.yaml", "orientation_offset", "orientation_ofset"),
            "imu_orientation_ofset: There is no such key",
        ),
        (
            make_text_editor("params.yaml", "pitch:", "pich:"),
            "needs the keys roll, pitch and yaw, and has: roll, pich, yaw",
        ),
        (
            make_text_editor("params.yaml", "user_torque_limit: 80", "user_torque_limit: 800"),
            "is 800, and was 80 in training",
        ),
        (make_text_editor("params.yaml", "stiffness: 42", "stiffness: 4"), "stiffness is 4, and was 42"),
        (
            make_text_editor("params.yaml", "PointfootCfg:", "imu_orientation_offset: {roll: 0.1}\nPointfootCfg:"),
            "no such key",
        ),
        (make_text_editor("params.yaml", "pitch: 0.0", "pitch: 2"), "imu_orientation_offset.pitch"),
        (make_text_editor("manifest.json", '"stiffness"', '"stifness"'), "stiffness: Field required"),
        (insert_nan_weight, "policy.onnx has weights that are not finite"),
        (make_text_editor("manifest.json", '"format_version": ', '"format_version": 9'), "has format 9"),
        (make_text_editor("manifest.json", "{", "{{"), "manifest.json cannot be read"),
        (make_text_editor("params.yaml", "stiffness: 42.0", "stiffness: .nan"), "control.stiffness"),
        (
            make_text_editor("params.yaml", "stiffness: 42.0", "stifness: 42.0"),
            "control.stifness: There is no such key",
        ),
        (make_text_editor("params.yaml", "obs_history_length: 10", "obs_history_length: 9"), "one flat vector of 252"),
        (make_text_editor("params.yaml", "ang_vel: 0.25", "ang_vel: 1.0"), "fails its test vectors"),
    ],
)
def test_corrupt_bundle_is_refused_with_the_cause(tmp_path, corrupt_bundle, message):
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path / "bundle")
    corrupt_bundle(directory)
    with pytest.raises(InputError, match=message):
        load_verified_bundle(directory)


def test_params_load_with_a_bom_crlf_and_exponents(tmp_path):
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path / "bundle")
    text = (directory / "params.yaml").read_text().replace("dof_vel: 0.05", "dof_vel: 5e-2")
    (directory / "params.yaml").write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
    assert Bundle.load(directory).params == Bundle.load(PRETRAINED_BUNDLE).params


def test_imu_offsets_rotate_about_z_y_x_in_file_order(tmp_path):
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path / "bundle")
    policy_inputs = []
    make_text_editor("params.yaml", "yaw: 0.0", "yaw: 0.1")(directory)
    bundle = load_verified_bundle(directory)
    Controller(replace(bundle, policy=lambda inputs: policy_inputs.append(inputs) or np.zeros(8))).tick(
        AT_REST, np.zeros(3)
    )
    assert policy_inputs[0][-28:-25] == pytest.approx([0, np.sin(0.1), -np.cos(0.1)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--course ladder", "no course 'ladder'"),
        ("--rise 0.2", "centimeters from 1 to 60"),
        ("--speed -0.5", "above zero"),
        ("--course=flat --speed=0.5", "does not apply"),
        ("--friction -1", "must be a number from 0.01 to 3"),
        ("--mjcf nowhere.xml", "no robot model at nowhere.xml"),
        (f"--mjcf {__file__}", "not a usable MJCF"),
        ("--keyboard", "needs a display"),
    ],
)
def test_sim2sim_refuses_bad_input(arguments, message):
    with pytest.raises(SystemExit, match=message):
        run_command("sim2sim", ["--headless", *arguments.split(maxsplit=1)])
