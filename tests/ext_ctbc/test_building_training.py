"""The training terms for buildings: operator commands, target speed, position hold, barriers and cargo."""

import math

import numpy as np
import pytest
import torch

from climblab.mdp.events import push_by_course, randomize_cargo, randomize_motor_limits
from climblab.terrains.cfg import CourseCfg, FlightCfg
from env_helpers import launch_test_env, set_robot_state, step_env
from ext_ctbc.mdp import shaping, terminations
from ext_ctbc.robots.tron1 import TRON1

FLAT, STAIRS, LEDGE = range(3)
AT_RISER = (0.88, 0, 0.908)


@pytest.fixture(scope="module")
def env():
    courses = {
        "flat": CourseCfg(),
        "stairs": FlightCfg(rise=(0.18, 0.18), tread=(0.28, 0.28), width=1.1),
        "ledge": FlightCfg(rise=(0.45, 0.45), tread=(1.0, 1.0), steps=1),
    }
    settings = [
        "open_loop_probability=0",
        "position_hold.gain=1.5",
        "position_hold.integral_gain=0",
        "position_hold.slip_speed=9",
    ]
    overrides = [f"env.commands.velocity.{setting}" for setting in settings]
    with launch_test_env(3, courses, overrides) as env:
        yield env


def get_solver_parameters(env):
    step_env(env, 1)
    return env.sim.physics_manager.get_solver_parameters()


@pytest.mark.parametrize(
    ("position", "speed", "expected"),
    [
        (AT_RISER, 0.5, [0.5, 0.5, 0.0]),
        ((0.4, 0, 0.908), 0.5, [0.5, 0.5, 0.5]),
        (AT_RISER, -0.4, [-0.4, -0.4, -0.4]),
        ((-0.84, 0, 0.908), -0.4, [-0.4, 0.0, 0.0]),
    ],
)
def test_target_speed_is_zero_at_a_barrier_and_in_reverse_at_a_step(env, position, speed, expected):
    set_robot_state(env, position, speed=speed)
    assert env.now.target_speed.tolist() == pytest.approx(expected)


def test_position_hold_corrects_the_command_but_not_the_target_on_stairs(env):
    set_robot_state(env, AT_RISER, speed=0.0)
    for _ in range(50):
        env.command_manager.compute(env.step_dt)
    env.scene["robot"].data.joint_pos.torch[:, env.entities.wheels.joint_ids] += 0.05 / 0.127
    env.command_manager.compute(env.step_dt)
    env.invalidate_state()
    assert env.command[:, 0].tolist() == pytest.approx([-1.5 * 0.05] * 3, rel=1e-3)
    assert env.now.target_speed.tolist() == pytest.approx([-1.5 * 0.05, 0.0, 0.0], rel=1e-3)
    assert shaping.displacement_after_stop(env, tolerance=0.03).tolist() == pytest.approx([0.02] * 3, rel=1e-3)
    env.now.wheel_velocity = torch.tensor([[[0.0, 0.0, 0.3], [0.0, 0.0, -0.1]]]).expand(3, 2, 3)
    assert shaping.motion_after_stop(env, grace_period_s=1.0).tolist() == pytest.approx([0.4] * 3)
    assert not shaping.motion_after_stop(env, grace_period_s=1.1).any()


def test_position_hold_measures_a_wheel_that_the_knee_rolls(env):
    set_robot_state(env, speed=0.0)
    for _ in range(50):
        env.command_manager.compute(env.step_dt)
    # The left knee's axis is -y, and the right one's +y.
    env.scene["robot"].data.joint_pos.torch[:, [2, 6]] += torch.tensor([-0.2, 0.2])
    env.command_manager.compute(env.step_dt)
    assert env.command[:, 0].tolist() == pytest.approx([-1.5 * 0.2 * 0.127] * 3, rel=1e-3)


def test_each_step_beyond_the_allowed_ones_is_penalized_once_after_a_stop(env):
    term = env.reward_manager.get_term_cfg("steps_after_stop").func
    steps = []
    for stopped_time, tread_index in [(0.0, 0), (1.0, 1), (1.0, 2), (1.0, 1), (1.0, 2), (1.0, 3), (0.0, 0)]:
        set_robot_state(env, (1.14 + 0.28 * tread_index, 0, 2))
        env.command_term.stopped_time[:] = stopped_time
        env.episode_length_buf[:] = 2
        steps.append(term(env, allowed_steps=1.1) * env.step_dt)
    assert torch.stack(steps)[:, STAIRS].tolist() == pytest.approx([0, 0, 0.9, 0, 0, 1, 0], abs=1e-4)
    assert not torch.stack(steps)[:, FLAT].any()


def test_only_robots_between_walls_steer_to_the_center_line(env):
    set_robot_state(env, (0, 0.1, 0.908))
    env.command_term.set_command(torch.arange(3), 0.5, None)
    env.command_term.heading_target[:] = 0.0
    env.command_manager.compute(env.step_dt)
    assert env.command[:, 2].tolist() == pytest.approx([0.0, -1.5 * 0.1, 0.0], abs=1e-4)


def test_command_steers_to_the_approach_heading_of_the_reset_event(env):
    env.approach_heading[:] = 0.2
    set_robot_state(env)
    env.approach_heading[:] = 0.0
    env.command_term.set_command(torch.arange(3), 0.5, None)
    env.command_manager.compute(env.step_dt)
    assert env.command[:, 2].tolist() == pytest.approx([0.2] * 3, abs=1e-4)


def test_stops_and_reversals_follow_their_probabilities_after_the_first_command(env):
    torch.manual_seed(0)
    indices = torch.full((20_000,), STAIRS)
    fractions = []
    for command_count in (0, 1):
        env.command_term.command_counter[:] = command_count
        speeds = env.command_term._compute_approach_speed(indices, *torch.rand(2, len(indices)))
        fractions += [float((speeds == 0).float().mean()), float((speeds < 0).float().mean())]
    cfg = env.command_term.cfg
    stop_fraction = cfg.rel_approach_standing_envs + cfg.stop_probability
    assert fractions == pytest.approx(
        [cfg.rel_approach_standing_envs, 0, stop_fraction, cfg.reverse_probability], abs=0.01
    )


def test_lift_is_penalized_above_max_lift(env):
    set_robot_state(env, (0, 0, 2), angles=(0, 0.6, 1.2, 0, 0, 0, 0, 0))
    lift = 0.6 * (math.cos(math.pi / 6) - math.cos(math.pi / 6 + 0.6))
    assert float(shaping.excessive_lift(env, max_lift=0.2)[0]) == pytest.approx(lift - 0.2, abs=1e-3)
    assert not shaping.excessive_lift(env, max_lift=0.3).any()


def test_base_contact_with_a_wall_is_not_a_fall(env):
    set_robot_state(env)
    env.now.normal_force = torch.zeros(3, 9, 3)
    env.now.normal_force[:2, 0] = torch.tensor([[-50.0, 0.0, 0.0], [0.0, 0.0, 50.0]])
    base = env.entities.base
    assert terminations.base_contact(env, base, allow_walls=True).tolist() == [False, True, False]
    assert terminations.base_contact(env, base).tolist() == [True, True, False]


def test_leaning_on_a_barrier_is_not_a_fall(env):
    set_robot_state(env, AT_RISER)
    env.now.normal_force = torch.tensor([0.0, 0.0, 50.0]).expand(3, 9, 3)
    has_fallen = terminations.base_contact(env, env.entities.base, allow_walls=True, allow_barriers=True)
    assert has_fallen.tolist() == [True, True, False]


def test_only_episodes_at_a_barrier_are_truncated(env):
    set_robot_state(env, AT_RISER)
    assert terminations.barrier_time_out(env, mean_duration_s=env.step_dt).tolist() == [False, False, True]


def test_pushes_are_scaled_on_reduced_push_courses(env):
    set_robot_state(env, (0, 0, 5))
    push_by_course(env, torch.arange(3), {"x": (1.0, 1.0), "y": (-0.5, -0.5)}, ["ledge"], 0.2)
    velocity = env.scene["robot"].data.root_com_lin_vel_w.torch[:, :2]
    np.testing.assert_allclose(velocity, [[1.0, -0.5], [1.0, -0.5], [0.2, -0.1]], atol=1e-5)


def test_motor_limits_reach_the_solver(env):
    set_robot_state(env)
    randomize_motor_limits(env, None, torque_factor=(0.75, 0.75), speed_factor=(2.0, 2.0))
    _, motors = get_solver_parameters(env)
    assert motors.max_effort[0, 6:10].tolist() == [60, 60, 60, 30]
    assert motors.max_speed[0, 6:10].tolist() == [30, 30, 30, 80]


def test_cargo_follows_the_parallel_axis_theorem(env):
    base = TRON1.base
    set_robot_state(env)
    position = [(float(value), float(value)) for value in np.add(base.com, (0, 0, 0.2))]
    randomize_cargo(env, None, probability=1.0, mass=(5.0, 5.0), position=position)
    properties, _ = get_solver_parameters(env)
    shift = 0.2 * 5.0 / (5.0 + base.mass)
    added_moment = base.mass * shift**2 + 5.0 * (0.2 - shift) ** 2
    expected = np.linalg.eigvalsh(base.inertia_matrix + np.diag([added_moment, added_moment, 0.0]))
    assert properties.mass[0, 0] == pytest.approx(base.mass + 5.0)
    assert properties.com[0, 0] == pytest.approx(np.add(base.com, (0, 0, shift)), abs=1e-5)
    assert properties.principal_moments[0, 0] == pytest.approx(expected, rel=1e-4)
