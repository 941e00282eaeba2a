"""Tests the configs of the step task."""

from climblab.tasks import Task
from helpers import STEP_TASK


def test_stall_reward_is_negative_and_success_exceeds_discounted_progress():
    rewards = Task.resolve(STEP_TASK).env_cfg.rewards
    assert rewards.stall.weight + rewards.stalled_extension.weight < 0
    assert rewards.success.weight > rewards.progress.weight * 0.02 / (1 - 0.99)
