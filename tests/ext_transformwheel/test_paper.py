"""Tests the rewards and terminations of ``presets=paper``, against hand-computed values."""

import pytest
import torch

from climblab.tasks import Task
from env_helpers import step_env
from helpers import STEP_TASK

FORWARD_ACTION = (1, 1, 1, 1, -1, -1, -1, -1)
IDLE_ACTION = (0, 0, 0, 0, -1, -1, -1, -1)


@pytest.fixture(scope="module")
def env():
    """Two robots without randomization, which face the step."""
    overrides = ["presets=paper", "env.scene.num_envs=2", "env.reset_interval=1", "env.events.strength=null"]
    with Task.resolve(STEP_TASK, [*overrides, "env.events.reset_robot.params.max_heading_error_deg=0"]).launch() as env:
        yield env.unwrapped


def get_rewards(env):
    return dict(zip(env.reward_manager.active_terms, env.reward_manager.reward_rates[0].tolist(), strict=True))


def test_rolling_robot_observes_its_position_and_gets_the_dense_rewards(env):
    env.reset()
    step_env(env, 50, FORWARD_ACTION)
    speed = (0.8 - 0.01) / 0.1 * 0.025
    expected = {"progress": 5 * speed * 0.02, "velocity": speed, "survival": 0.1, "control_effort": -0.01 * 0.5}
    rewards = get_rewards(env)
    assert rewards == pytest.approx(dict.fromkeys(rewards, 0.0) | expected, rel=0.03, abs=1e-4)
    # The speed has a time constant of 0.1 s.
    assert env.obs_buf["policy"][0, 0] == pytest.approx(0.9 * speed, rel=0.05)


def test_robot_that_waits_on_the_step_is_rewarded_until_its_stall_is_a_failure(env):
    env.reset()
    robot = env.scene["robot"]
    robot.write_root_link_pose_to_sim_index(
        root_pose=robot.data.root_link_pose_w.torch + torch.tensor([1.2, 0, 0.05, 0, 0, 0, 0])
    )
    for step_count, stall_penalty in ((80, 0.1), (10, 1.1), (59, 2.1)):
        step_env(env, step_count, IDLE_ACTION)
        assert [get_rewards(env)[name] for name in ("on_step", "stall", "failure")] == pytest.approx(
            [20, -stall_penalty, 0]
        )
    step_env(env, 1, IDLE_ACTION)
    assert get_rewards(env)["failure"] == pytest.approx(-40)
    step_env(env, 1, IDLE_ACTION)
    assert [get_rewards(env)[name] for name in ("progress", "stall")] == pytest.approx([0, -0.1])
