"""Every reward term in a reference state of the real environment, against hand-computed values."""

import math
from math import exp

import pytest
import torch

from climblab.envs.reward_manager import ClippedRewardManager
from env_helpers import launch_test_env, repeat_rows, set_robot_state
from ext_ctbc.config.tron1.rewards_cfg import PaperRewardsCfg, RewardsCfg

# The base is level at 0.95 m, and moves at (0.3, 0.1, -0.2) m/s while it turns at (0.1, 0.2, 0.3) rad/s. The command
# is 0.5 m/s. The left leg is half way through its swing, lifted by hip 0.3 and knee 0.6 rad; its wheel has 39 N on
# it. The right leg is in its zero pose and in stance, with 500 N on its wheel. The left shin is in contact.
HEIGHT = 0.95
VELOCITY = (0.3, 0.1, -0.2, 0.1, 0.2, 0.3)
ANGLES = (0, 0.3, 0.6, 0, 0, 0, 0, 0)
SPEEDS = (0, 0, 12, -0.5, 0, 0, 0, 30)
TORQUES = (10, 0, 0, 0, 0, 0, -20, 0)
ACTIONS = (0.0, 1.0, 3.0)
LEFT_DROP = 0.2602 + 0.6 * math.cos(math.pi / 6 + 0.3)
RIGHT_DROP = 0.2602 + 0.6 * math.cos(math.pi / 6)
LEFT_CLEARANCE = HEIGHT - LEFT_DROP - 0.127
POSE_ERROR = math.hypot(0.3 - 0.2727, 0.6 - 0.5454)

PAPER_WEIGHTS_AND_VALUES = {
    "lin_vel_x": (1.2, exp(-20 * 0.2**2)),
    "lin_vel_y": (1.0, exp(-20 * 0.1**2)),
    # On the step before, the robot was at rest.
    "lin_vel_x_pb": (1.0, (exp(-20 * 0.2**2) - exp(-20 * 0.5**2)) / 0.02),
    "lin_vel_y_pb": (0.8, (exp(-20 * 0.1**2) - 1) / 0.02),
    "ang_vel": (1.0, exp(-20 * 0.3)),
    "ang_vel_pb": (0.5, (exp(-20 * 0.3) - 1) / 0.02),
    "target_pos": (0.8, exp(-2 * POSE_ERROR) - 0.2 * POSE_ERROR),
    "feet_air_time": (2.0, 2 * 0.02),
    "feet_contact_number": (2.0, 1 - 1.3),
    "feet_clearance": (2.0, 1.0),
    "nominal_foot_position": (
        1.0,
        sum(exp(-((0.7664 - 0.127 - drop) ** 2) / 0.005 - 0.5**2 / 0.5) for drop in (LEFT_DROP, RIGHT_DROP)) / 2,
    ),
    "default_pose": (-1.0, 0.9),
    "feet_distance": (-10.0, 0.32 - 0.297),
    "wheel_zero_velocity": (0.5, exp(-(0.5**2))),
    "same_foot_x": (-2.0, 0.0),
    "base_height": (-20.0, HEIGHT - 0.7664),
    "orientation": (-12.0, 0.0),
    "wheel_spin": (-5.0, 0.8 * 0.127 * 30 - 0.5 - 0.1),
    "opposite_base_vel": (-40.0, 0.0),
    "opposite_wheel_vel": (-2.0, 0.5),
    "lin_vel_z": (-0.3, 0.2**2),
    "ang_vel_xy": (-0.01, 0.1**2 + 0.2**2),
    "torques": (-1e-5, 10**2 + 20**2),
    "dof_acc": (-2.5e-7, (12**2 + 0.5**2 + 30**2) / 0.02**2),
    "dof_vel": (-1e-5, 12**2 + 0.5**2 + 30**2),
    "action_rate": (-0.01, 8 * (3 - 1) ** 2),
    "action_smooth": (-0.005, 8 * (3 - 2 * 1 + 0) ** 2),
    "collision": (-50.0, 1),
    "feet_contact_forces": (-5.0, 500 - 300),
    "dof_pos_limits": (-2.0, 0.0),
}
DEFAULT_VALUES = {
    "alive": 1.0,
    "fall": 0.0,
    "progress": 0.3 / 0.5,
    "lin_vel_x_wide": exp(-3 * 0.2**2),
    "ang_vel": exp(-4 * 0.3),
    "heading": 0.25,
    "tracking_bias": 0.04 * (0.2 + 0.5 * 0.3),
    "swing_unloading": 1 - 39 / 130,
    "swing_lift": 0.07 / 0.14,
    "stance_lost": 0.0,
    "unnecessary_lift": LEFT_CLEARANCE + max(HEIGHT - 0.2602 - 2 * 0.25981 - 0.127, 0),
    "feet_distance": 0.0,
    "base_height": HEIGHT - 0.86,
    "airborne": 0.0,
    "feet_contact_forces": 500 - 450,
    "overspeed": 12 / 15 - 0.75,
    "excessive_lift": 0.0,
    "motion_after_stop": 0.0,
    "displacement_after_stop": 0.0,
    "steps_after_stop": 0.0,
}


@pytest.fixture(scope="module")
def env():
    with launch_test_env(1, overrides=["presets=paper"]) as env:
        yield env


def evaluate_terms(env, manager):
    terms = {name: manager.get_term_cfg(name) for name in manager.active_terms}
    return {name: float(term.func(env, **term.params)[0]) for name, term in terms.items()}


def process_action(env, action):
    env.action_manager.process_action(repeat_rows(env, action, 8))


def evaluate_in_reference_state(env, cfg):
    manager = ClippedRewardManager(cfg, env)
    set_robot_state(env, (0, 0, HEIGHT))
    process_action(env, ACTIONS[0])
    process_action(env, ACTIONS[1])
    after_reset = evaluate_terms(env, manager)

    set_robot_state(env, (0, 0, HEIGHT), velocity=VELOCITY, angles=ANGLES, speeds=SPEEDS)
    process_action(env, ACTIONS[1])
    process_action(env, ACTIONS[2])
    for _ in range(15):
        env.trigger.gait.step(torch.tensor([[True, False]]))
    env.trigger.takeoff_height[:] = LEFT_CLEARANCE - 0.07
    env.scene["robot"].actuators.applied_effort.torch[:] = torch.tensor(TORQUES)
    env.invalidate_state()
    env.command_term._update_metrics()
    env.command_term.heading_error[:] = -0.25
    env.now.normal_force = torch.zeros(1, 9, 3)
    env.now.normal_force[0, [3, 4, 8], 2] = torch.tensor([5.0, 39.0, 500.0])
    env.now.wheel_velocity = torch.tensor([[[0.0, 0.0, 0.0], [0.3, 0.0, 0.4]]])
    return after_reset, evaluate_terms(env, manager)


def test_table_two_has_its_thirty_terms_and_weights():
    weights = {name: term.late_weight or term.weight for name, term in vars(PaperRewardsCfg()).items()}
    assert len(weights) == 30
    assert weights == {name: weight for name, (weight, _) in PAPER_WEIGHTS_AND_VALUES.items()}


def test_paper_terms_have_the_hand_computed_values(env):
    after_reset, actual = evaluate_in_reference_state(env, PaperRewardsCfg())
    assert actual == pytest.approx(
        {name: value for name, (_, value) in PAPER_WEIGHTS_AND_VALUES.items()}, rel=2e-3, abs=1e-4
    )
    assert [after_reset[name] for name in ("lin_vel_x_pb", "lin_vel_y_pb", "ang_vel_pb", "dof_acc")] == [0] * 4


def test_default_terms_have_the_hand_computed_values(env):
    _, actual = evaluate_in_reference_state(env, RewardsCfg())
    expected = {
        name: DEFAULT_VALUES[name] if name in DEFAULT_VALUES else PAPER_WEIGHTS_AND_VALUES[name][1] for name in actual
    }
    assert actual == pytest.approx(expected, rel=2e-3, abs=1e-4)


def test_terms_that_are_zero_in_the_reference_state_have_values_in_another(env):
    # In the air, pitched by 0.2 rad and rolling backwards, with the left knee at its limit and the right leg abducted.
    pitch = 0.2
    knee = 1.361357
    abduction = 0.3
    quat = (0, math.sin(pitch / 2), 0, math.cos(pitch / 2))
    velocity = (-0.4 / math.cos(pitch), 0, 0, 0, 0, 0)
    set_robot_state(env, (0, 0, 2), quat, velocity, angles=(0, 0, knee, 0, -abduction, 0, 0, 0))
    actual = (
        evaluate_terms(env, ClippedRewardManager(PaperRewardsCfg(), env)),
        evaluate_terms(env, ClippedRewardManager(RewardsCfg(), env)),
    )
    left_x = -0.15 * math.cos(pitch) - 0.25981 * math.sin(pitch) + 0.3 * math.sin(math.pi / 6 + knee - pitch)
    right_x = -(0.51962 * math.cos(abduction) - 0.0435 * math.sin(abduction)) * math.sin(pitch)
    track = 0.1485 + 0.105 + 0.0435 * math.cos(abduction) + 0.51962 * math.sin(abduction)
    for terms in actual:
        assert terms["orientation"] == pytest.approx(math.sin(pitch) ** 2, rel=1e-3)
        assert terms["opposite_base_vel"] == pytest.approx(0.4, rel=1e-3)
        assert terms["dof_pos_limits"] == pytest.approx(0.025 * (1.361357 + 0.872665), rel=1e-3)
        assert terms["same_foot_x"] == pytest.approx(left_x - right_x, rel=1e-3)
    default_values = {name: actual[1][name] for name in ("progress", "stance_lost", "airborne", "feet_distance")}
    assert default_values == pytest.approx(
        {"progress": -0.8, "stance_lost": 2, "airborne": 1, "feet_distance": track - 0.42}, 1e-3
    )


@pytest.mark.parametrize("cfg", [PaperRewardsCfg(), RewardsCfg()], ids=["paper", "default"])
def test_penalties_are_never_positive_and_each_term_is_clipped(env, cfg):
    torch.manual_seed(0)
    manager = ClippedRewardManager(cfg, env)
    manager.set_stage(1.0)
    limits = torch.tensor([term.limit for term in vars(cfg).values()])
    set_robot_state(env)
    for _ in range(40):
        env.step(5 * torch.randn(1, 8))
        reward = manager.compute(0.02)
        assert (manager.reward_rates[0, manager.weights < 0] <= 0).all()
        assert (manager.reward_rates.abs() <= limits).all()
        assert float(reward) == pytest.approx(0.02 * float(manager.reward_rates.sum()), abs=1e-6)
