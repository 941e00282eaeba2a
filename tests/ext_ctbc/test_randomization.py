"""Table III on mujoco_cpu: each event's samples reach the solver, and change the robots' observations."""

import numpy as np
import pytest
import torch
from isaaclab_tasks.utils import resolve_presets

from env_helpers import launch_test_env, make_rolling_action, set_robot_state, step_env
from ext_ctbc.config.tron1.events_cfg import EventsCfg
from ext_ctbc.robots.tron1 import TRON1

EVENT_NAMES = [
    "payload",
    "center_of_mass",
    "gains",
    "material",
    "inertia",
    "motor_torque",
    "imu_offset",
    "default_dof_pos",
    "delay",
]
NUM_ENVS = 128


def covers_range(values, low, high):
    """Returns whether ``values`` are within the range, and reach its lowest and highest tenths."""
    values = np.asarray(values, dtype=float)
    margin = (high - low) / 10
    return low - 1e-5 <= values.min() < low + margin and high - margin < values.max() <= high + 1e-5


def has_expected_samples(event_name, env):
    step_env(env, 1)
    properties, motors = env.sim.physics_manager.get_solver_parameters()
    # The first six degrees of freedom are the floating base's.
    kp = motors.kp[:, 6:9] / 42
    kd = motors.kd[:, 6:10] / [2.5, 2.5, 2.5, 0.8]
    match event_name:
        case "payload":
            return covers_range(properties.mass[:, 0] - 9.595, -0.5, 2.0)
        case "center_of_mass":
            return all(
                covers_range(shift, -1, 1) for shift in ((properties.com[:, 0] - TRON1.base.com) / [0.03, 0.02, 0.03]).T
            )
        case "gains":
            return (
                covers_range(kp, 0.8, 1.2) and covers_range(kd, 0.8, 1.2) and not np.allclose(kp, kd[:, :3], atol=0.01)
            )
        case "motor_torque":
            return covers_range(kd, 0.8, 1.2) and np.allclose(kp, kd[:, :3]) and (motors.max_effort[:, 6:9] == 80).all()
        case "material":
            # Restitution reaches Newton's model, but the solver does not read it.
            restitution = env.sim.physics_manager.get_model().shape_material_restitution.numpy()
            return (
                covers_range(properties.geom_friction, 0.3, 1.0)
                and not np.ptp(properties.geom_friction, axis=1).any()
                and covers_range(restitution, 0, 1)
            )
        case "inertia":
            nominal = [np.linalg.eigvalsh(link.inertia_matrix) for link in TRON1.links]
            return covers_range(np.round(properties.principal_moments / nominal, 4), 0.8, 1.2)
        case "imu_offset":
            return covers_range(np.degrees(env.imu_rotation[:, 0, 2].numpy()), -1.23, 1.23)
        case "default_dof_pos":
            return covers_range(env.scene["robot"].data.default_joint_pos.torch, -0.05, 0.05)
        case "delay":
            return (
                set(motors.delay_steps[:, 6]) == {0, 1, 2, 3, 4}
                and np.ptp(motors.delay_steps[:, 6:], axis=1).max() == 0
            )


def measure_observation_spread(env):
    """Returns the largest standard deviation of an observation, after equal initial states and actions."""
    set_robot_state(env, velocity=(1, 0, 0, 0, 0, 0))
    step_env(env, 2)
    step_env(env, 8, make_rolling_action(-8))
    return float(env.obs_buf["policy"][:, -28:].std(dim=0).max())


@pytest.mark.parametrize("event_name", EVENT_NAMES)
def test_event_reaches_the_solver_and_changes_observations(event_name):
    with launch_test_env(NUM_ENVS, keep=[event_name]) as env:
        assert has_expected_samples(event_name, env)
        assert measure_observation_spread(env) > 2e-3


@pytest.fixture(scope="module")
def noisy_env():
    """An environment with observation noise, and without randomization events."""
    with launch_test_env(NUM_ENVS, overrides=["env.observations.policy.enable_corruption=true"]) as env:
        yield env


def test_robots_without_randomization_or_noise_are_identical(noisy_env, monkeypatch):
    manager = noisy_env.observation_manager
    for name in manager.active_terms["policy"]:
        monkeypatch.setattr(getattr(manager.cfg.policy, name), "noise", None)
    assert measure_observation_spread(noisy_env) < 1e-4


def test_paper_pushes_have_the_interval_and_range_of_table_three(noisy_env):
    push_cfg = resolve_presets(EventsCfg(), ["paper"]).push
    assert push_cfg.interval_range_s == (8.0, 8.0)
    set_robot_state(noisy_env, (0, 0, 5))
    push_cfg.func(noisy_env, torch.arange(NUM_ENVS), **push_cfg.params)
    step_env(noisy_env, 1)
    assert all(covers_range(speeds, -1, 1) for speeds in noisy_env.robot.data.root_com_lin_vel_w.torch[:, :2].T)


def test_observation_noise_has_the_amplitudes_of_table_one(noisy_env):
    set_robot_state(noisy_env, (0, 0, 5))
    noise = noisy_env.observation_manager.compute_group("policy", update_history=True)[:, -28:]
    noise[:, 5] += 1.0
    amplitudes = (0.02, 0.05, 0.01, 0.5 * 0.05)
    for term_noise, amplitude in zip(noise.split([3, 3, 6, 8, 8], dim=1), amplitudes, strict=False):
        assert covers_range(term_noise, -amplitude, amplitude)
