"""Short seeded evaluations of the pretrained building policy, so that a change which breaks it fails here."""

import pytest

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.rl.fine_tuning import configure_fine_tuning
from climblab.tasks import Task
from climblab_runtime.io.manifest import Manifest
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from helpers import PRETRAINED_BUNDLE, TRON1_TASK, run_evaluation

BUNDLE = PRETRAINED_BUNDLE.with_name("ctbc_tron1_building")
EPISODE_COUNT = 20
MIN_SUCCESS_PCT = {
    "storey up": 85,
    "storey down": 85,
    "loaded up": 75,
    "loaded down": 85,
    "house up": 70,
    "house down": 85,
    "stop up": 55,
    "stop down": 80,
    "reverse up": 85,
    "reverse down": 85,
    "park": 85,
    "obstacle 35 cm": 55,
    "obstacle 45 cm": 85,
    "obstacle 60 cm": 85,
    "obstacle wall": 85,
}
"""Regression bounds: about three standard errors below docs/results.md, at ``EPISODE_COUNT`` episodes."""


def test_every_scenario_keeps_its_success_rate(tmp_path):
    scenarios = "storey,loaded,house,stop,reverse,park,obstacle"
    results = run_evaluation(tmp_path, "--checkpoint", BUNDLE, "--course", scenarios, "--robots", EPISODE_COUNT)
    success_pct = {result["course"]: result["success_pct"] for result in results}
    assert success_pct.keys() == MIN_SUCCESS_PCT.keys()
    assert {name: value for name, value in success_pct.items() if value < MIN_SUCCESS_PCT[name]} == {}


def test_bundle_is_qualified_and_has_the_trained_position_hold():
    trained = Task.resolve(
        TRON1_TASK, run_info=checkpoint.load(BUNDLE)["infos"]
    ).env_cfg.commands.velocity.position_hold
    assert Manifest.load(BUNDLE).qualification.passed
    assert load_verified_bundle(BUNDLE).position_hold.model_dump(exclude={"leg_radii"}) == trained | {
        "rolling_radii": pytest.approx((0.127, 0.127))
    }


def test_bundle_parks_at_the_top_of_a_flight_in_plain_mujoco(capsys):
    run_command("sim2sim", [str(BUNDLE), "--course", "park", "--headless"])
    assert "park: success after 60.0 s" in capsys.readouterr().out


def test_policy_was_trained_from_scratch_and_ended_with_the_default_recipe():
    run_info = checkpoint.load(BUNDLE)["infos"]
    assert run_info["commands"][0] == f"train.py --task {TRON1_TASK}"
    trained = Task.resolve(TRON1_TASK, run_info=run_info).recorded_settings
    default = Task.resolve(TRON1_TASK, prepare=configure_fine_tuning).recorded_settings
    paths = [path for path in default if path.startswith("env.")]
    assert {path: trained[path] for path in paths} == {path: default[path] for path in paths}
