import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from scipy.spatial.transform import Rotation
from tensordict import TensorDict

from climblab.cli import run_command
from climblab.files import write_atomically
from climblab.rl import checkpoint
from climblab.rl.models.actor_critic import EstimatorActor
from climblab.rl.trainer import Trainer
from climblab.symmetry.layout import Layout
from climblab.symmetry.mirror import Mirror
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import Manifest
from climblab_runtime.qualification import qualify_bundle
from climblab_runtime.robots.wheeled_biped.bundle import Interface
from ext_ctbc.export.actions import ActionConverter
from ext_ctbc.export.writer import write_vendor_layout
from ext_ctbc.robots.tron1 import TRON1
from helpers import PRETRAINED_BUNDLE, SMALL_OVERRIDES, TRON1_TASK
from vendor_rules import generate_motor_targets, load_onnx_network

MODES = ["isaacgym", "isaaclab"]
LEG_JOINT_IDS = [0, 1, 2, 4, 5, 6]
DEFAULT_INTERFACE = Interface(
    joint_names=list(TRON1.hinges),
    default_angles=[0.0] * 8,
    action_scales=[0.25, 0.25, 0.25, 0.8] * 2,
    stiffness=[42.0, 42.0, 42.0, 0.0] * 2,
    damping=[2.5, 2.5, 2.5, 0.8] * 2,
    max_torque=[80.0, 80.0, 80.0, 40.0] * 2,
    k_fb=1.0,
    frame_scales=[0.25] * 3 + [1.0] * 9 + [0.05] * 8 + [1.0] * 8,
    history=10,
    period=0.02,
    speed_range=(-1.0, 1.0),
    yaw_rate_range=(-0.6, 0.6),
)


def create_interface(**changes):
    return DEFAULT_INTERFACE.model_copy(update=changes)


CUSTOM_INTERFACE = create_interface(
    default_angles=[0.05, 0.3, 0.6, 0.0, -0.05, -0.3, -0.6, 0.0],
    action_scales=[0.3, 0.3, 0.3, 0.5] * 2,
    k_fb=0.9,
    frame_scales=[1.0] * 3 + DEFAULT_INTERFACE.frame_scales[3:],
    history=5,
)
INTERFACES = {
    "default": DEFAULT_INTERFACE,
    "custom": CUSTOM_INTERFACE,
    **{f"wheel scale {scale}": create_interface(action_scales=[0.25, 0.25, 0.25, scale] * 2) for scale in (1.0, 4.0)},
}


def create_random_actor(interface):
    torch.manual_seed(0)
    sizes = {"policy": 28 * interface.history, "command": 3, "estimate": 3}
    obs = TensorDict({name: torch.zeros(1, size) for name, size in sizes.items()}, [1])
    options = {"hidden_dims": [64, 32], "activation": "elu", "obs_normalization": True}
    frames = sizes | {"policy": 28, "actions": 8}
    options |= {
        "layouts": {
            name: Layout.from_term(name, Mirror.from_unpaired_signs([1] * size)) for name, size in frames.items()
        }
    }
    groups = {"actor": ["policy", "command"]}
    actor = EstimatorActor(obs, groups, "actor", 8, [32], "estimate", 2, True, 1.0, graph=None, **options)
    actor.obs_normalizer._mean[:] = 3.0
    actor.obs_normalizer._std[:] = 0.1**0.5
    return actor.eval()


@torch.no_grad()
def create_training_episode(actor, interface):
    """Returns 200 steps of random readings, with the targets that training would compute from them."""
    rng = np.random.default_rng(0)
    episode = {
        "quat": Rotation.from_rotvec(rng.normal(0, 0.3, (200, 3))).as_quat(scalar_first=True),
        "gyro": rng.normal(0, 1, (200, 3)),
        "angles": rng.uniform(-0.3, 0.3, (200, 8)),
        "speeds": rng.uniform(-2, 2, (200, 8)),
        "command": rng.uniform(-0.6, 0.6, (200, 3)) * [1, 0, 1],
    }
    history = []
    last_action = np.zeros(8)
    targets = []
    for quat, gyro, angles, speeds, command in zip(*episode.values(), strict=True):
        gravity = Rotation.from_quat(quat, scalar_first=True).apply([0, 0, -1], inverse=True)
        frame = (
            np.r_[gyro, gravity, (angles - interface.default_angles)[LEG_JOINT_IDS], speeds, last_action]
            * interface.frame_scales
        )
        history = [*history[1:], frame] if history else [frame] * interface.history
        obs = {"policy": np.ravel(history), "command": command}
        last_action = (
            interface.k_fb
            * actor({name: torch.tensor(values[None]).float() for name, values in obs.items()})[0].numpy()
        )
        targets.append(interface.default_angles + last_action * interface.action_scales)
    return episode | {"targets": np.array(targets)}


def export_random_actor(directory, interface):
    actor = create_random_actor(interface)
    episode = create_training_episode(actor, interface)
    with write_atomically(directory) as temporary_directory:
        write_vendor_layout(temporary_directory, actor, interface, [episode])
    return episode


def measure_vendor_rules_error(directory, episode, mode, fault=None):
    *steps, targets = episode.values()
    return np.abs(list(generate_motor_targets(directory, mode, zip(*steps, strict=True), fault)) - targets).max()


@pytest.mark.parametrize("name", INTERFACES)
def test_vendor_rules_reproduce_the_training_targets_in_both_modes(tmp_path, name):
    episode = export_random_actor(tmp_path / "bundle", INTERFACES[name])
    assert max(measure_vendor_rules_error(tmp_path / "bundle", episode, mode) for mode in MODES) < 1e-5


@pytest.mark.parametrize("fault", ["other mode", "reversed history", "term-grouped history", "unscaled wheel action"])
def test_vendor_rules_detect_each_known_fault(tmp_path, fault):
    episode = export_random_actor(tmp_path / "bundle", CUSTOM_INTERFACE)
    assert measure_vendor_rules_error(tmp_path / "bundle", episode, "isaacgym", fault) > 1e-3


def test_bundle_that_differs_from_training_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(ActionConverter, "convert_to_controller", lambda self, raw_action: raw_action)
    with pytest.raises(InputError, match="differ from training"):
        export_random_actor(tmp_path / "bundle", CUSTOM_INTERFACE)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"stiffness": [42, 50, 42, 0] * 2}, "no joint_factors"), ({"period": 0.015}, "whole number")],
)
def test_unsupported_gains_and_periods_are_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        export_random_actor(tmp_path / "bundle", create_interface(**change))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["encoder.onnx", "policy.onnx"])
def test_pretrained_networks_have_the_vendors_headers_and_finite_outputs(mode, name):
    path = PRETRAINED_BUNDLE / "policy" / mode / name
    model = onnx.load(path, load_external_data=False)
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (7, [13])
    assert not any(tensor.external_data for tensor in model.graph.initializer)
    (input_info,) = model.graph.input
    (output_info,) = model.graph.output
    for tensor in (input_info.type.tensor_type, output_info.type.tensor_type):
        assert tensor.elem_type == onnx.TensorProto.FLOAT
        assert [dimension.dim_value > 0 for dimension in tensor.shape.dim] == [True]
    size = input_info.type.tensor_type.shape.dim[0].dim_value
    for value in (np.nan, np.inf, -np.inf, 3e38, 9e5):
        for inputs in (np.full(size, value), np.where(np.arange(size) == size - 9, value, 0.0)):
            assert np.isfinite(load_onnx_network(path)(inputs)).all()


def test_commands_are_clamped_to_the_trained_ranges():
    policy = load_onnx_network(PRETRAINED_BUNDLE / "policy" / "isaacgym" / "policy.onnx")
    manifest = json.loads((PRETRAINED_BUNDLE / "manifest.json").read_text())
    state = [0.0] * (
        onnx.load(PRETRAINED_BUNDLE / "policy/isaacgym/policy.onnx")
        .graph.input[0]
        .type.tensor_type.shape.dim[0]
        .dim_value
        - 3
    )
    max_speed = manifest["trained_ranges"]["speed_m_s"][1]
    assert (
        policy([*state, 9.0, 0.5, -9.0]) == policy([*state, max_speed, 0.0, -0.6]) != policy([*state, 0.5, 0.0, -0.6])
    )


@pytest.fixture(scope="module")
def custom_checkpoint(tmp_path_factory):
    """From before the feedforward's anneal, with a non-default history length and action scale."""
    changes = ["env.observations.policy.history_length=5", "env.actions.joints.wheel_scale=1.5"]
    task = Task.resolve(TRON1_TASK, [*SMALL_OVERRIDES, *changes])
    with task.launch() as env:
        trainer = Trainer(task, env)
        trainer.run_iteration()
        return trainer.save_checkpoint(tmp_path_factory.mktemp("run"))


def test_export_and_evaluate_use_the_runs_own_config(custom_checkpoint, tmp_path, capsys):
    run_command(
        "export", ["--checkpoint", str(custom_checkpoint), "--out", str(tmp_path / "bundle"), "--allow_feedforward"]
    )
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert (manifest["interface"]["history"], manifest["interface"]["action_scales"][3]) == (5, 1.5)
    assert manifest["training"]["feedforward_overridden"]
    assert all(manifest["trained_ranges"].values())
    assert manifest["controller"].startswith("limxdynamics")
    assert checkpoint.load(tmp_path / "bundle")["iter"] == manifest["training"]["iterations"] == 1
    assert (manifest["format_version"], manifest["qualification"]["passed"]) == (2, False)
    assert "FAILED  upright at zero command, %: 0" in capsys.readouterr().out
    assert "roll: 0.0  # rad about z (yaw)" in (tmp_path / "bundle" / "params.yaml").read_text()

    run_command(
        "evaluate",
        ["--checkpoint", str(custom_checkpoint), "--robots", "3", "--rise", "15", "--json", str(tmp_path / "a.json")],
    )
    (result,) = json.loads((tmp_path / "a.json").read_text())["results"]
    assert (result["robots"], result["success_pct"], sum(result["failures"].values())) == (3, 0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "scale of 1"),
        (["--allow_feedforward", "env.commands.velocity.speed=[-3,3]"], "takes every setting from the checkpoint"),
        (["--out", str(PRETRAINED_BUNDLE)], "overwrites nothing"),
    ],
)
def test_export_refuses_and_writes_nothing(custom_checkpoint, tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        run_command("export", ["--checkpoint", str(custom_checkpoint), "--out", str(tmp_path / "bundle"), *arguments])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("legs: {kp: 420}", "stiffness.* to 420.0, and the checkpoint has 42.0"),
        ("wheels: {torque: 20 N m}", "effort_limit.* to 20.0, and the checkpoint has 40.0"),
        ("legs: {torque: 800 N m}", "legs.torque: 800 N m is above the URDF's 80"),
        ("wheels: {speed: 41 rad/s}", "wheels.speed: 41 rad/s is above the URDF's 40"),
    ],
)
def test_export_refuses_a_robot_file_with_other_gains_or_limits(tmp_path, text, message):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(SystemExit, match=message):
        run_command(
            "export", ["--task", TRON1_TASK, "--robot", str(tmp_path / "robot.yaml"), "--out", str(tmp_path / "out")]
        )
    assert not (tmp_path / "out").exists()


def test_export_with_a_payload_records_a_passed_qualification(tmp_path):
    (tmp_path / "robot.yaml").write_text("payload: {mass: 1 kg}")
    run_command(
        "export", ["--task", TRON1_TASK, "--robot", str(tmp_path / "robot.yaml"), "--out", str(tmp_path / "out")]
    )
    qualification = json.loads((tmp_path / "out" / "manifest.json").read_text())["qualification"]
    assert qualification["passed"]
    assert qualification["measurements"][-1]["name"] == "success at a rise of 10 cm, %"


def test_pretrained_transformwheel_bundle_passes_its_qualification():
    directory = PRETRAINED_BUNDLE.with_name("transformwheel_step")
    assert qualify_bundle(directory, Manifest.load(directory)).passed


def test_qualification_ignores_the_users_imu_offsets(tmp_path):
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path / "bundle")
    params = directory / "params.yaml"
    params.write_text(params.read_text().replace("pitch: 0.0", "pitch: 0.3"))
    assert qualify_bundle(directory, Manifest.load(directory)).passed
