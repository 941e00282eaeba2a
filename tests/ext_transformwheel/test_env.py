"""Tests the step environment on two backends, against hand-computed values."""

import numpy as np
import pytest
import torch
from isaaclab_newton.physics import NewtonCfg

from climblab.tasks import Task
from env_helpers import step_env
from ext_transformwheel.mdp.events import reset_before_step
from helpers import STEP_TASK

MODULES = ("front_left", "rear_left", "front_right", "rear_right")
MOTOR_JOINT_NAMES = [f"{module}_{part}_joint" for part in ("wheel", "leg") for module in MODULES]
FORWARD_ACTION = (1, 1, 1, 1, -1, -1, -1, -1)


@pytest.fixture(scope="module", params=["mujoco_cpu", "ovphysx"])
def env(request):
    """Eight robots without randomization, each on a tile with a 5 cm step."""
    overrides = [
        f"physics={request.param}",
        "env.scene.num_envs=8",
        "env.scene.terrain.courses.step.rise=[0.05,0.05]",
        *(f"env.scene.terrain.courses.{name}.proportion=0" for name in ("flat", "one_side", "unequal")),
        "env.events.mass=null",
        "env.events.strength=null",
        "env.events.material.params.friction=[1.2,1.2]",
    ]
    with Task.resolve(STEP_TASK, overrides).launch() as wrapper:
        yield wrapper.unwrapped


def start_episodes(env, distance):
    env.reset()
    reset_before_step(env, slice(None), (distance, distance), 0.0, 0.0, env.wheels)
    env.command_term.set_command(slice(None), 0.2, 0.0)
    env.command_term.time_left.fill_(1e6)


def test_each_action_drives_its_motor_and_mimic_legs_follow(env):
    robot = env.scene["robot"]
    start_episodes(env, 1.0)
    airborne_pose = robot.data.root_link_pose_w.torch + torch.tensor([0, 0, 5, 0, 0, 0, 0])
    robot.write_root_link_pose_to_sim_index(root_pose=airborne_pose)
    initial_angles = robot.data.joint_pos.torch.clone()
    step_env(env, 25, torch.eye(8))
    rotations = robot.data.joint_pos.torch - initial_angles
    moved_joints = [robot.joint_names[index] for index in rotations.argmax(dim=1)]
    assert [name.replace("second_", "").replace("third_", "") for name in moved_joints] == MOTOR_JOINT_NAMES
    leg_rotations = rotations[4:].view(4, 4, 4)[range(4), range(4), 1:].numpy()
    # 0.6 N m against the damping and friction of three joints gives 1.9 rad/s, with a time constant of 0.1 s.
    assert leg_rotations == pytest.approx(np.full((4, 3), 1.9 * 0.4), rel=0.12)
    assert np.ptp(leg_rotations, axis=1).max() < 0.02


def test_robot_with_stowed_legs_reaches_max_speed_and_stalls_at_the_step(env):
    start_episodes(env, 0.3)
    step_env(env, 40, FORWARD_ACTION)
    max_speed = (0.8 - 0.01) / 0.1 * 0.025
    assert env.command_term.compute_forward_velocity().numpy() == pytest.approx([max_speed] * 8, rel=0.03)
    assert not env.command_term.is_stalled.any()
    assert (env.reward_manager.reward_rates.sum(dim=1) > 0).all()
    step_env(env, 70, FORWARD_ACTION)
    robot = env.scene["robot"]
    rear_wheel_x = robot.data.body_link_pos_w.torch[:, robot.body_names.index("rear_left_wheel"), 0]
    assert (rear_wheel_x - env.scene.env_origins[:, 0]).max() < 1.0
    assert env.command_term.is_stalled.all()
    assert (env.reward_manager.reward_rates.sum(dim=1) < 0).all()


def test_debug_signals_show_the_difference_between_the_sides(env):
    start_episodes(env, 1.0)
    velocities = torch.zeros(8, 16)
    velocities[:, env.scene["robot"].find_joints(".*_left_wheel_joint")[0]] = 3.0
    env.scene["robot"].write_joint_velocity_to_sim_index(velocity=velocities)
    assert env.get_debug_signals()["Wheel speed, rad/s (left - right, front - back)"][0].tolist() == [3.0, 0.0]
    assert env.get_debug_charts()["Leg extension, %"]["front left"].max() < 0.1


def test_newton_takes_a_policy_step_in_one_call(env, monkeypatch):
    calls = []
    step = env.sim.step
    monkeypatch.setattr(env.sim, "step", lambda **options: calls.append(step(**options)))
    step_env(env, 1, FORWARD_ACTION)
    assert len(calls) == (1 if isinstance(env.cfg.sim.physics, NewtonCfg) else 4)
