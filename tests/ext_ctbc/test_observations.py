"""The layout, history and symmetry of the observations."""

import math

import pytest
import torch
from scipy.spatial.transform import Rotation

from climblab.symmetry.mirror import PSEUDOVECTOR_MIRROR, VECTOR_MIRROR
from climblab.terrains.cfg import FlightCfg
from climblab_runtime.readings import compute_projected_gravity
from env_helpers import launch_test_env, make_rolling_action, set_robot_state, step_env


@pytest.fixture(scope="module")
def env():
    courses = {"stairs": FlightCfg(rise=(0.15, 0.15), tread=(0.4, 0.4))}
    with launch_test_env(2, courses, ["env.observations.policy.history_length=10"]) as env:
        yield env


def compute_frames(env):
    return env.observation_manager.compute_group("policy", update_history=True).view(env.num_envs, 10, 28)


def test_runtime_projected_gravity_has_the_hand_computed_value():
    quat = Rotation.from_euler("xyz", [0.2, -0.3, 1.9]).as_quat(scalar_first=True)
    expected = [math.sin(-0.3), -math.cos(-0.3) * math.sin(0.2), -math.cos(-0.3) * math.cos(0.2)]
    assert compute_projected_gravity(quat) == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_frame_has_the_values_of_table_one_at_any_heading(env, degrees):
    rotation = Rotation.from_euler("xyz", [0, 0.3, math.radians(degrees)])
    angles = torch.arange(1, 9) / 100
    speeds = torch.arange(1, 9)
    set_robot_state(env, (0, 0, 2), rotation.as_quat(), (0, 0, 0, *rotation.apply([0.1, 0.2, 0.3])), angles, speeds)
    expected = [0.1, 0.2, 0.3, math.sin(0.3), 0, -math.cos(0.3), 0.01, 0.02, 0.03, 0.05, 0.06, 0.07]
    assert compute_frames(env)[0, -1].tolist() == pytest.approx([*expected, *(0.05 * speeds), *[0] * 8], abs=1e-5)


def test_history_is_whole_frames_oldest_first_and_a_reset_refills_only_its_environment(env):
    terms = env.observation_manager._group_obs_term_cfgs["policy"]
    original_terms = [(term.func, term.scale) for term in terms]
    channels = torch.arange(28.0).expand(2, 28)
    try:
        for step in range(12):
            for term, values in zip(terms, (100 * step + channels).split([3, 3, 6, 8, 8], dim=1), strict=True):
                term.func = lambda env, values=values: values
                term.scale = None
            history = compute_frames(env)
        assert torch.equal(history[0], 100 * torch.arange(2.0, 12.0)[:, None] + channels[0])
        env.observation_manager.reset(torch.tensor([1]))
        history = compute_frames(env)
        assert torch.equal(history[1], (1100 + channels[0]).expand(10, 28))
        assert torch.equal(history[0, 0], 300 + channels[0])
    finally:
        for term, (func, scale) in zip(terms, original_terms, strict=True):
            term.func = func
            term.scale = scale


def test_mirrored_robot_has_mirrored_observations(env):
    """Steps the physics, so that the mirror of the actions is checked too."""
    angles, action = torch.randn(2, 8, generator=torch.Generator().manual_seed(0))
    joint_mirror = env.layouts["actions"].mirror

    def stack_with_mirror(values, mirror):
        return torch.stack([values, mirror(values)])

    quat = torch.tensor(Rotation.from_euler("xyz", [0.03, 0.05, 0.3]).as_quat(), dtype=torch.float32)
    set_robot_state(
        env,
        stack_with_mirror(torch.tensor([0.85, 0.3, 0.92]), VECTOR_MIRROR),
        torch.stack([quat, quat * torch.tensor([-1, 1, -1, 1])]),
        stack_with_mirror(torch.tensor([0.5, 0.1, 0.0, 0.1, 0.2, 0.3]), VECTOR_MIRROR + PSEUDOVECTOR_MIRROR),
        stack_with_mirror(angles / 50, joint_mirror),
    )
    env.command_term.command[:, 2] = torch.tensor([0.2, -0.2])
    step_env(env, 8, stack_with_mirror(action / 4 + torch.tensor(make_rolling_action(4)), joint_mirror))
    assert env.trigger.gait.swinging.any()
    for group, (original, mirrored) in env.obs_buf.items():
        newest = slice(-len(env.layouts[group].mirror), None)
        assert env.layouts[group].mirror(original[newest]) == pytest.approx(mirrored[newest], rel=0.05, abs=0.03), group
