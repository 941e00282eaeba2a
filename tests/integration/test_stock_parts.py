"""Isaac Lab's terms and sensors, and rsl_rl's recurrent models, distillation and loggers, all unchanged."""

import subprocess

import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import CurriculumTermCfg, EventTermCfg, ObservationTermCfg, RewardTermCfg
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from climblab.cli import run_command
from climblab.mdp.rewards import term
from climblab.rl import checkpoint
from climblab.rl.models.inference import ActorInference
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from height_scan_task import HEIGHT_SCAN_TASK, SCAN_ACTOR_OVERRIDES, register_height_scan_task
from helpers import SMALL_OVERRIDES, STEP_TASK, TRON1_TASK, build_command, run_evaluation
from isolation import make_isolated_environment

SHORT_EVALUATION = ["--rise=5", "--robots=2", "--seconds=0.2"]


def run_training(log_directory, iteration_count, *arguments):
    """Returns the path of the last checkpoint."""
    options = ["--log_dir", log_directory, "--max_iterations", iteration_count]
    run_command("train", list(map(str, [*options, *SMALL_OVERRIDES, *arguments])))
    (path,) = log_directory.glob(f"*/*/*/model_{iteration_count}.pt")
    return path


@pytest.fixture(scope="module")
def teacher_path(tmp_path_factory):
    with register_height_scan_task() as task:
        yield run_training(tmp_path_factory.mktemp("teacher"), 2, "--task", task, *SCAN_ACTOR_OVERRIDES)


def test_height_scan_measures_the_terrain_and_reaches_the_trained_actor(teacher_path):
    state = checkpoint.load(teacher_path)
    task = Task.resolve(HEIGHT_SCAN_TASK, run_info=state["infos"])
    with task.launch() as env:
        policy = task.load_policy(env, state)
        obs = env.step(torch.zeros(16, 8))[0]
        scene = env.unwrapped.scene
        hits = scene["height_scanner"].data.ray_hits_w.torch
        ground_heights = scene.terrain.height_map(hits[..., 0], hits[..., 1])
        base_heights = scene["robot"].data.root_link_pos_w.torch[:, 2:]
        # The height map is discretized, so it differs next to edges.
        assert ((obs["scan"] - (base_heights - ground_heights - 0.5)).abs() < 0.03).float().mean() > 0.95
        assert not torch.equal(policy(obs), policy(obs.clone().update({"scan": obs["scan"] + 0.1})))

        task.agent_cfg.algorithm.symmetric = True
        with pytest.raises(InputError, match=r"'height_scan' has no @mirrored.*symmetric=false"):
            Trainer(task, env)


def test_height_scan_teacher_is_distilled_to_a_blind_student_that_evaluates_and_exports(teacher_path, tmp_path):
    distillation = [f"agent.distillation.teacher_path={teacher_path}", "agent.algorithm.symmetric=false"]
    first_path = run_training(tmp_path, 15, "--task", HEIGHT_SCAN_TASK, *distillation)
    losses = EventAccumulator(str(first_path.parent)).Reload().Scalars("Loss/behavior")
    assert losses[-1].value < 0.5 * losses[0].value

    with pytest.raises(SystemExit, match="A distillation resumes with"):
        run_training(tmp_path, 16, "--checkpoint", first_path)
    student_path = run_training(tmp_path, 16, "--checkpoint", first_path, *distillation)
    assert checkpoint.load(student_path)["infos"]["settings"]["agent.obs_groups.actor"] == ["policy", "command"]
    assert len(run_evaluation(tmp_path, "--checkpoint", student_path, *SHORT_EVALUATION)) == 1
    run_command("export", ["--checkpoint", str(student_path), "--out", str(tmp_path / "bundle")])


def test_stock_terms_and_modify_reward_weight_take_effect():
    def add_stock_terms(task):
        cfg = task.env_cfg
        cfg.rewards = {
            "alive": RewardTermCfg(func=mdp.is_alive, weight=0.0),
            "modified": term(mdp.is_alive, 1.0, late=2.0),
            "staged": term(mdp.is_alive, 1.0, late=2.0),
        }
        for name, weight in (("alive", 7.0), ("modified", -3.0)):
            params = {"term_name": name, "weight": weight, "num_steps": 4}
            setattr(cfg.curriculum, name, CurriculumTermCfg(func=mdp.modify_reward_weight, params=params))
        cfg.observations.privileged.joints = ObservationTermCfg(func=mdp.joint_pos, history_length=2)
        cfg.events.kick = EventTermCfg(
            func=mdp.push_by_setting_velocity, mode="reset", params={"velocity_range": {"z": (2.0, 2.0)}}
        )
        cfg.terminations = {"time_out": cfg.terminations.time_out}

    overrides = ["agent.algorithm.symmetric=false", "agent.max_iterations=4", "agent.num_steps_per_env=4"]
    overrides += ["env.episode_length_s=0.08", *SMALL_OVERRIDES]
    task = Task.resolve(TRON1_TASK, overrides, prepare=add_stock_terms)
    with task.launch() as env:
        trainer = Trainer(task, env)
        assert env.unwrapped.scene["robot"].data.root_com_vel_w.torch[:, 2].min() > 1.0
        first, *_, last = [trainer.run_iteration() for _ in range(4)]
        rewards = env.step(torch.zeros(16, 8))[1]
    assert [first[f"Reward/{name}"] for name in task.env_cfg.rewards] == [0.0, 1.0, 1.0]
    assert [last[f"Reward/{name}"] for name in task.env_cfg.rewards] == [7.0, -3.0, 2.0]
    assert rewards.tolist() == pytest.approx([6.0 * 0.02] * 16)
    assert last["Curriculum/modified"] == -3.0


def test_gru_actor_trains_resumes_and_evaluates(tmp_path):
    first_path = run_training(tmp_path, 2, "--task", TRON1_TASK, "agent.network=gru")
    last_path = run_training(tmp_path, 3, "--checkpoint", first_path)
    first, last = (
        checkpoint.load(path)["actor_state_dict"]["rnn.rnn.weight_hh_l0"] for path in (first_path, last_path)
    )
    assert 0 < (last - first).norm() < 0.5 * first.norm()
    assert len(run_evaluation(tmp_path, "--checkpoint", last_path, *SHORT_EVALUATION)) == 1


def test_inference_module_matches_each_actor_over_a_reset():
    task = Task.resolve(STEP_TASK, ["env.scene.num_envs=4", "agent.rnn.num_layers=2", "presets=terrain_aware"])
    with task.launch() as env:
        for task.agent_cfg.network in ("gnn", "gru", "lstm"):
            trainer = Trainer(task, env)
            trainer.run_iteration()
            actor = trainer.algorithm.actor
            inference = ActorInference(actor)
            state = torch.zeros(4, inference.state_size)
            actor.reset()
            with torch.inference_mode():
                for step in range(6):
                    obs = env.get_observations().apply(torch.randn_like)
                    actions, state = inference(torch.cat([obs["policy"], obs["ground"]], dim=1), state)
                    torch.testing.assert_close(actions, actor(obs))
                    dones = torch.arange(4) == step
                    actor.reset(dones)
                    state = state * ~dones[:, None]


def test_wandb_logger_records_an_offline_run(tmp_path):
    environment = make_isolated_environment(tmp_path / "home") | {"WANDB_MODE": "offline"}
    arguments = ["--task", STEP_TASK, "--num_envs", 4, "--max_iterations", 1, "agent.logger=wandb"]
    subprocess.run(build_command("train", *arguments), cwd=tmp_path, env=environment, check=True)
    (run_file,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"Train/reward_per_s" in run_file.read_bytes()
    assert (run_file.parent / "files" / "model_1.pt").exists()
    assert "agent.logger" not in checkpoint.load(next(tmp_path.glob("logs/*/*/*/")))["infos"]["settings"]
