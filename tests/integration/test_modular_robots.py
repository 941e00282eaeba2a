"""One policy of the transformable-wheel robot, on robots with different numbers of modules."""

import json

import numpy as np
import pytest
import torch

import climblab
from climblab.cli import run_command
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab_runtime.errors import InputError
from climblab_runtime.robots.transformwheel.family import TransformWheelFamily
from climblab_runtime.sim.world import build_world, load_robot
from helpers import ROOT, STEP_TASK

EIGHT_MODULES = ROOT / "assets" / "robots" / "eight_modules.yaml"


def test_policy_from_six_modules_evaluates_and_exports_on_eight(tmp_path):
    overrides = ["presets=modular", "env.module_counts=[6]", "env.axle_spacings=[0.13]", "env.episode_length_s=0.5"]
    path = climblab.train_policy(STEP_TASK, num_envs=4, max_iterations=1, log_dir=tmp_path, overrides=overrides)
    run_command("export", ["--checkpoint", str(path), "--robot", str(EIGHT_MODULES), "--out", str(tmp_path / "bundle")])
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert manifest["interface"]["inputs"]["leg_angles"] == 8
    assert manifest["replay"]["max_torque_error_nm"] < 1e-5

    family = TransformWheelFamily()
    (trial,) = family.courses["dead_motor"]
    tile = trial.build_tile(trial.size, None)
    world = build_world(load_robot(tmp_path / "bundle" / "robot.xml"), tile)
    bundle = family.load_bundle(tmp_path / "bundle")
    episode = family.create_episode(bundle, world, tile, trial, np.random.default_rng(0), randomize=True)
    episode.step()
    has_torque = episode.robot.get_sample().torques[0] != 0
    assert (has_torque[:8].sum(), has_torque[8:].sum()) == (7, 8)


def test_dead_motor_trial_disables_one_wheel_motor_until_the_next_trial():
    trials = [TransformWheelFamily.courses[name][0] for name in ("dead_motor", "step")]

    def configure(task):
        task.spec.evaluator.configure(task.env_cfg, trials, 8)

    task = Task.resolve(STEP_TASK, ["presets=modular"], prepare=configure)
    with task.launch() as wrapper:
        env = wrapper.unwrapped
        evaluator = task.spec.evaluator(env)
        env.action_term.process_actions(torch.ones(env.num_envs, 8))
        for trial, expected_count in zip(trials, (3, 4), strict=True):
            evaluator.start_episodes(torch.arange(env.num_envs), trial)
            counts = env.action_term.applied_torques.view(-1, 2, 4).count_nonzero(dim=2)
            assert counts.tolist() == [[expected_count, 4]] * env.num_envs
        with pytest.raises(InputError, match=r"give 4 robots.*--ranks 4"):
            Trainer(task, wrapper)


def test_policy_that_is_not_modular_refuses_another_module_count():
    with pytest.raises(SystemExit, match=r"8 modules, and the checkpoint's has 4.*presets=modular"):
        run_command("evaluate", ["--task", STEP_TASK, "--robot", str(EIGHT_MODULES)])
