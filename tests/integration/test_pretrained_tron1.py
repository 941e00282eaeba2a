"""Short seeded evaluations of the pretrained policy, so that a change which breaks it fails here."""

import json

import pytest

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from helpers import PRETRAINED_BUNDLE, TRON1_TASK, run_evaluation


def test_policy_climbs_in_isaac_lab(tmp_path):
    low, high, wall = run_evaluation(tmp_path, "--task", TRON1_TASK, "--rise", "15,20,60", "--robots", 50)
    assert [(result["rise_cm"], result["robots"]) for result in (low, high, wall)] == [(15, 50), (20, 50), (60, 50)]
    assert low["success_pct"] >= 90
    assert high["success_pct"] >= 80
    assert 25 <= low["left_lead_pct"] <= 75
    assert wall["success_pct"] == 0


@pytest.fixture(scope="module")
def flat_results(tmp_path_factory):
    results = run_evaluation(tmp_path_factory.mktemp("flat"), "--task", TRON1_TASK, "--course", "flat", "--robots", 40)
    return {result["course"]: result for result in results}


def test_policy_balances_and_tracks_commands_on_flat_ground(flat_results):
    for course, result in flat_results.items():
        assert result["success_pct"] >= 95
        assert result["yaw_rate_error"] < 0.1
        assert result["speed_error"] < 0.1 or course == "roll +1.0 m/s"
    assert flat_results["roll +1.0 m/s"]["wheel_lifted_pct"] < 1


@pytest.mark.xfail(strict=True, reason="a known shortfall of the pretrained policy: see docs/results.md")
@pytest.mark.parametrize(
    ("course", "metric", "target"), [("roll +1.0 m/s", "speed_error", 0.1), ("stand", "drift_m", 0.5)]
)
def test_policy_meets_the_targets_for_full_speed_and_standing(flat_results, course, metric, target):
    assert flat_results[course][metric] < target


def test_bundle_climbs_in_plain_mujoco(tmp_path):
    (result,) = run_evaluation(tmp_path, "--bundle", PRETRAINED_BUNDLE, "--rise", 15, "--robots", 20)
    assert result["success_pct"] >= 85


def test_policy_was_trained_from_scratch_by_the_default_command():
    run_info = checkpoint.load(PRETRAINED_BUNDLE)["infos"]
    assert run_info["commands"] == [f"train.py --task {TRON1_TASK}"]
    assert run_info["feedforward_scale"] == 0
    assert run_info["env_steps"] <= 40e6


@pytest.mark.parametrize("mode", ["isaacgym", "isaaclab"])
def test_bundle_passes_its_test_vectors_in_both_modes(mode):
    assert load_verified_bundle(PRETRAINED_BUNDLE, mode).mode == mode


def test_benchmark_writes_its_metrics(tmp_path):
    arguments = ["--physics", "mujoco_cpu", "--num_envs", "32", "--seconds", "0.2", "--json", str(tmp_path / "b.json")]
    run_command("benchmark", ["--task", TRON1_TASK, *arguments])
    report = json.loads((tmp_path / "b.json").read_text())
    assert set(report["env_steps_per_s"]) == {"mujoco_cpu", "bare_mujoco"}
    assert 0 < report["training"]["learner_share"] < 1
