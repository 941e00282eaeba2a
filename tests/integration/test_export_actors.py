"""Exports actors that the vendor's controller cannot run, and runs them in the runtime."""

import numpy as np
import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg, SceneEntityCfg
from isaaclab.utils import configclass

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from climblab_runtime.families import get_robot_family
from climblab_runtime.io.manifest import Manifest
from climblab_runtime.readings import Readings
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.simulation import Conditions, SimulatedBiped
from climblab_runtime.sim.world import build_world, load_robot, strip_visuals
from height_scan_task import SCAN_ACTOR_OVERRIDES, register_height_scan_task
from helpers import SMALL_OVERRIDES, STEP_TASK, TRON1_TASK

BIPED_FAMILY = get_robot_family("biped")


def run(command, *arguments):
    run_command(command, list(map(str, arguments)))


def train_and_export(directory, task_id, *overrides):
    """Returns the directory of the bundle."""
    run("train", "--task", task_id, "--log_dir", directory, "--max_iterations", 1, *SMALL_OVERRIDES, *overrides)
    (checkpoint_path,) = directory.rglob("model_1.pt")
    run("export", "--checkpoint", checkpoint_path, "--out", directory / "bundle", "--allow_feedforward")
    return directory / "bundle"


def resolve_noiseless_task(bundle_directory):
    """Returns the task and the checkpoint state of a bundle."""
    state = checkpoint.load(bundle_directory)
    task_id = Manifest.load(bundle_directory).task
    task = Task.resolve(
        task_id, run_info=state["infos"], prepare=lambda task: task.spec.exporter.configure(task.env_cfg)
    )
    return task, state


def check_commands_run_bundle(bundle_directory, log_directory):
    """``replay`` fails unless it recomputes each logged target."""
    run("sim2sim", bundle_directory, "--headless", "--seconds", 0.4, "--log", log_directory / "sim2sim.mcap")
    run("replay", log_directory / "sim2sim.mcap", "--bundle", bundle_directory)
    run("evaluate", "--bundle", bundle_directory, "--rise", 10, "--robots", 2, "--seconds", 0.2)
    run("deploy", bundle_directory, "--seconds", 0.2, "--log", log_directory / "deploy.mcap")


def test_exported_gru_actor_matches_training_over_200_steps_with_resets(tmp_path, caplog):
    directory = train_and_export(tmp_path, TRON1_TASK, "agent.network=gru", "env.episode_length_s=1.5")
    assert "LimX's controller cannot run this bundle, because its actor is recurrent" in caplog.text
    controller = Controller(BIPED_FAMILY.load_bundle(directory))
    task, state = resolve_noiseless_task(directory)
    errors = []
    reset_count = 0
    with task.launch() as env, torch.inference_mode():
        policy = task.load_policy(env, state)
        robot = env.unwrapped.scene["robot"]
        signals = ("root_link_ang_vel_b", "projected_gravity_b", "joint_pos", "joint_vel")
        observations, _ = env.reset()
        for _ in range(200):
            readings = Readings(*(getattr(robot.data, name).torch[0].numpy() for name in signals))
            targets = controller.compute_targets(readings, env.unwrapped.command[0].numpy())
            observations, _, dones, _ = env.step(policy(observations))
            policy.reset(dones)
            if dones[0]:
                controller.reset()
                reset_count += 1
            else:
                command = robot.actuators.target_command
                errors.append(targets - (command.position.torch + command.velocity.torch)[0].numpy())
    assert reset_count >= 2
    assert np.abs(errors).max() < 1e-4
    check_commands_run_bundle(directory, tmp_path)


@pytest.fixture(scope="module")
def scan_bundle(tmp_path_factory):
    with register_height_scan_task() as task_id:
        yield train_and_export(tmp_path_factory.mktemp("scan"), task_id, *SCAN_ACTOR_OVERRIDES)


def test_height_scan_actor_runs_in_simulation_only(scan_bundle, tmp_path):
    check_commands_run_bundle(scan_bundle, tmp_path)
    assert (scan_bundle / "params.yaml").read_text().startswith("# LimX's controller cannot run this bundle")
    with pytest.raises(SystemExit, match="needs height_scanner, which the robot does not provide"):
        run("deploy", scan_bundle, "--address", "127.0.0.1")


def test_privileged_inputs_in_mujoco_match_isaac_labs(scan_bundle):
    bundle = BIPED_FAMILY.load_bundle(scan_bundle)
    robot_spec = strip_visuals(load_robot(scan_bundle / "robot.xml"))
    task, _ = resolve_noiseless_task(scan_bundle)
    task.env_cfg.events.center_of_mass = task.env_cfg.events.cargo = None
    spec = bundle.network_spec
    for alignment in ("base", "world"):
        setattr(task.env_cfg.scene, alignment, task.env_cfg.scene.height_scanner.replace(ray_alignment=alignment))
        spec.ray_casters[alignment] = spec.ray_casters["height_scanner"].model_copy(update={"alignment": alignment})
        spec.privileged_inputs[alignment] = spec.privileged_inputs["height_scanner"]
    spec.privileged_inputs["base_lin_vel"] = 3
    with task.launch() as env:
        scene = env.unwrapped.scene
        terrain = scene.terrain
        terrain.assign_tiles(slice(None), torch.full_like(terrain.course_ids, terrain.cfg.levels - 1))
        env.reset()
        position = torch.tensor([2.2, 0.0, 1.5]) + 0.1 * torch.randn(env.num_envs, 3)
        quat = torch.nn.functional.normalize(torch.randn(env.num_envs, 4) * torch.tensor([0.1, 0.1, 1.0, 1.0]))
        scene["robot"].write_root_link_pose_to_sim_index(root_pose=torch.cat([scene.env_origins + position, quat], 1))
        scene["robot"].write_root_link_velocity_to_sim_index(root_velocity=torch.randn(env.num_envs, 6))
        scans = []
        for name in spec.ray_casters:
            scene[name].reset()
            scans.append(mdp.height_scan(env.unwrapped, SceneEntityCfg(name), offset=0.0))
        expected = torch.cat([*scans, mdp.base_lin_vel(env.unwrapped)], dim=1).numpy()
        data = scene["robot"].data
        velocity = torch.cat([data.root_link_lin_vel_w.torch, data.root_link_ang_vel_b.torch], dim=1).numpy()
        tiles = [terrain.tiles[-1][column] for column in terrain.terrain_types.tolist()]
    assert (scans[0].std(dim=1) > 0.05).sum() >= 4
    for index, tile in enumerate(tiles):
        robot = SimulatedBiped(build_world(robot_spec, tile), Controller(bundle), Conditions(), None)
        robot.data.qpos[:7] = *position[index], *quat[index].roll(1)
        robot.data.qvel[:6] = velocity[index]
        # A known discrepancy on height fields: see docs/export.md.
        tolerance = 0.02 if tile.height_field else 1e-3
        assert robot.read_sensors().privileged == pytest.approx(expected[index], abs=tolerance)


@configclass
class StockObservationsCfg(ObservationGroupCfg):
    base_lin_vel = ObservationTermCfg(func=mdp.base_lin_vel, scale=(2.0, 1.0, 0.5))
    base_ang_vel = ObservationTermCfg(func=mdp.base_ang_vel, clip=(-0.2, 0.2), scale=3.0, history_length=3)
    projected_gravity = ObservationTermCfg(func=mdp.projected_gravity, delay_max_lag=2)
    command = ObservationTermCfg(func=mdp.generated_commands, params={"command_name": "velocity"})
    joint_pos = ObservationTermCfg(
        func=mdp.joint_pos_rel,
        params={"asset_cfg": SceneEntityCfg("robot", joint_names="front_(left|right)_leg_joint")},
    )
    joint_vel = ObservationTermCfg(
        func=mdp.joint_vel_rel, params={"asset_cfg": SceneEntityCfg("robot", joint_names=".*_wheel_joint")}, scale=0.1
    )
    last_action = ObservationTermCfg(func=mdp.last_action, history_length=2)


@configclass
class PassiveJointsCfg(ObservationGroupCfg):
    all_joints = ObservationTermCfg(func=mdp.joint_pos)


def test_stock_terms_export_with_an_lstm_and_an_unsupported_term_is_named(tmp_path):
    def add_groups(task):
        task.env_cfg.observations.stock = StockObservationsCfg()
        task.env_cfg.observations.passive = PassiveJointsCfg()
        task.spec.exporter.configure(task.env_cfg)

    overrides = ["agent.network=lstm", "agent.rnn.num_layers=2", "agent.algorithm.symmetric=false"]
    task = Task.resolve(STEP_TASK, [*overrides, "env.episode_length_s=0.5"], prepare=add_groups)

    def create_exporter(env, groups):
        task.agent_cfg.obs_groups["actor"] = groups
        return task.spec.exporter(env, task, checkpoint.load(Trainer(task, env).save_checkpoint(tmp_path)))

    with task.launch() as env:
        exporter = create_exporter(env, ["stock", "policy"])
        with pytest.raises(InputError, match=r"term 'ground\.ahead': its function is none of .*base_ang_vel"):
            create_exporter(env, ["policy", "ground"])
        with pytest.raises(InputError, match=r"term 'passive\.all_joints': .* lacks the joint '\w+_wheel_joint'"):
            create_exporter(env, ["passive"])
    entries = exporter.write_files(tmp_path)
    assert entries["network"].privileged_inputs == {"base_lin_vel": 3}
    assert entries["replay"]["steps"] > 200
    assert entries["replay"]["max_torque_error_nm"] < 1e-5
