"""The commands on Isaac-CTBC-Tron1-Navigation, and its pretrained policy."""

import json

import torch

import climblab
from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.rl.trainer import Trainer
from helpers import NAVIGATION_BUNDLE, NAVIGATION_TASK, run_evaluation

SMALL_RUN = ["env.scene.terrain.levels=1", "agent.num_steps_per_env=100", "agent.algorithm.num_mini_batches=80"]


def test_training_imitates_the_teachers_steering(tmp_path):
    with climblab.make_env(NAVIGATION_TASK, num_envs=24, overrides=SMALL_RUN) as env:
        trainer = Trainer(env.task, env)
        trainer.run_iteration()
        obs = env.get_observations()
        state = checkpoint.load(trainer.save_checkpoint(tmp_path))
        policy = env.task.load_policy(env, state).requires_grad_(False)
        yaw_rates = torch.stack([policy(obs)[:, 1], obs["teacher"][:, 1]])
        assert torch.corrcoef(yaw_rates)[0, 1] > 0.5


def test_pretrained_policy_changes_floors_and_stops_at_a_drop(tmp_path):
    options = ["--course", "quarter_up,quarter_down,drop", "--robots", 8, "--seconds", 32]
    results = run_evaluation(tmp_path, "--task", NAVIGATION_TASK, *options)
    assert [result["success_pct"] >= 75 for result in results] == [True] * 3
    for result in results[:2]:
        assert result["rise_error_cm"] <= 1.5
        assert result["edge_error_deg"] <= 3.0


def test_export_reproduces_the_pretrained_bundle_and_it_runs_in_mujoco(tmp_path):
    manifest = climblab.export_policy(NAVIGATION_TASK, out=tmp_path / "bundle")
    pretrained_hashes = json.loads((NAVIGATION_BUNDLE / "manifest.json").read_text())["sha256"]
    assert manifest.qualification.passed
    for name in ("policy.onnx", "low_level/checkpoint.pt"):
        assert manifest.sha256[name] == pretrained_hashes[name]
    run_command("sim2sim", [str(tmp_path / "bundle"), "--headless", "--json", str(tmp_path / "results.json")])
    (result,) = json.loads((tmp_path / "results.json").read_text())["results"]
    assert (result["course"], result["success_pct"]) == ("quarter up", 100)
