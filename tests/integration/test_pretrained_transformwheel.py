"""Short seeded evaluations of the transformable-wheel robot's pretrained policy."""

import shutil

import numpy as np
import pytest

from climblab.cli import run_command
from climblab_runtime.errors import InputError
from climblab_runtime.robots.transformwheel.family import TransformWheelFamily
from helpers import ROOT, STEP_TASK, run_evaluation

BUNDLE = ROOT / "assets" / "policies" / "transformwheel_step"


@pytest.mark.parametrize("source", [["--task", STEP_TASK], ["--bundle", BUNDLE]], ids=["isaac lab", "bundle"])
def test_policy_extends_its_legs_at_the_step_and_fails_if_they_are_locked(tmp_path, source):
    unlocked, locked = run_evaluation(tmp_path, *source, "--course", "step,locked", "--rise", 5, "--robots", 10)
    assert (unlocked["success_pct"], locked["success_pct"]) == (100, 0)
    assert unlocked["flat_extension_pct"] < 5 < 80 < unlocked["step_extension_pct"]


def test_torques_are_finite_and_within_limits_for_any_input():
    policy = TransformWheelFamily().load_bundle(BUNDLE).policy
    for value in (np.nan, np.inf, -3e38, 9e5):
        assert (np.abs(policy(np.full(29, value))) <= np.float32([0.8] * 4 + [0.6] * 4)).all()


def test_corrupt_bundle_is_rejected(tmp_path):
    (shutil.copytree(BUNDLE, tmp_path / "bundle") / "policy.onnx").write_bytes(b"")
    with pytest.raises(InputError, match=r"policy\.onnx is corrupt"):
        TransformWheelFamily().load_bundle(tmp_path / "bundle")


def test_sim2sim_succeeds_and_rejects_biped_options(capsys):
    run_command("sim2sim", ["--task", STEP_TASK, "--headless"])
    assert "step, 5 cm: success" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="--push is for wheeled bipeds only"):
        run_command("sim2sim", [str(BUNDLE), "--push", "0"])
