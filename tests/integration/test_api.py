"""The public API, in the order in which a notebook calls it."""

import json
import signal

import pytest
import torch

import climblab
from climblab import process
from climblab_runtime.errors import InputError
from helpers import STEP_TASK, TRON1_TASK


@pytest.fixture(autouse=True)
def forbid_signal_handlers(monkeypatch):
    """Undoes the process ownership that ``conftest.py`` takes, and fails if a SIGTERM or SIGHUP handler is set."""
    set_handler = signal.signal

    def check_handler(number, handler):
        assert number not in process.TERMINATION_SIGNALS
        return set_handler(number, handler)

    monkeypatch.setattr(process, "_owns_process", False)
    monkeypatch.setattr(signal, "signal", check_handler)


def test_pretrained_policy_drives_in_a_user_loop_and_an_open_env_blocks_another():
    with climblab.make_env(STEP_TASK, pretrained=True, num_envs=16) as env:
        policy = climblab.load_policy(env)
        obs = env.get_observations()
        for _ in range(25):
            obs, _, dones, _ = env.step(policy(obs))
            policy.reset(dones)
        speed = env.unwrapped.scene["robot"].data.root_com_lin_vel_b.torch[:, 0]
        assert torch.corrcoef(torch.stack([speed, env.unwrapped.command[:, 0]]))[0, 1] > 0.5
        with pytest.raises(InputError, match=r"Call close\(\)"):
            climblab.make_env(STEP_TASK)


def test_train_evaluate_and_export_in_one_process(tmp_path):
    path = climblab.train_policy(STEP_TASK, num_envs=8, max_iterations=2, policy="mlp", log_dir=tmp_path / "logs")
    assert path.name == "model_2.pt"

    trials = {"rise": [3, 5], "seconds": 0.2}
    report = climblab.evaluate_policy(checkpoint=path, trials=trials, episode_count=2)
    assert [(result["rise_cm"], result["success_pct"]) for result in report.results] == [(3, 0), (5, 0)]
    report.save(tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["env_steps"] == 8 * 16 * 2

    manifest = climblab.export_policy(checkpoint=path, out=tmp_path / "bundle")
    assert not manifest.qualification.passed
    assert "max_iterations=2" in manifest.training["commands"][0]
    report = climblab.evaluate_bundle(tmp_path / "bundle", trials=trials, episode_count=2)
    assert [result["robots"] for result in report.results] == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "error_type", "message"),
    [
        ({"task": "Nothing"}, InputError, "no task 'Nothing'"),
        ({"trials": {"rise": 500}}, InputError, "centimeters from 1 to 60"),
        ({"trials": {"raise": 5}}, InputError, "--raise=5"),
        ({"episode_count": 0}, InputError, "episode_count must be from 1"),
        ({"overrides": "physics=ovphysx"}, TypeError, "must be a list"),
        ({"devcie": "cpu"}, TypeError, "devcie"),
    ],
)
def test_invalid_argument_raises_an_exception(arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        climblab.evaluate_policy(**{"task": TRON1_TASK} | arguments)
