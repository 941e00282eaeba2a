"""Runs the same experiments on every CPU backend, and compares them with hand-computed values and with each other."""

import functools
import math

import numpy as np
import pytest
import torch
from isaaclab.actuators.newton import write_group_parameter
from isaaclab.utils import configclass
from scipy.spatial.transform import Rotation

from climblab.mdp.events import randomize_material
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from climblab.terrains.cfg import CourseCfg, FlightCfg, HolesCfg, SlopeCfg
from climblab_runtime.terrain.courses import build_flat
from climblab_runtime.terrain.ground import Box, Tile
from env_helpers import (
    fix_base_orientation,
    launch_test_env,
    make_rolling_action,
    repeat_rows,
    set_robot_state,
    step_env,
)
from ext_ctbc.robots.tron1 import TRON1
from helpers import SMALL_OVERRIDES, TRON1_TASK

BACKENDS = ["mujoco_cpu", "newton_mjwarp", "ovphysx"]
WEIGHT_N = 22.273 * 9.81
WHEEL_RADIUS_M = 0.127
FRICTION = 0.3
POST_HEIGHT_M = 0.5


@configclass
class PostCfg(CourseCfg):
    def build(self, size, obstacle_start, difficulty, rng):
        return Tile([Box.from_bounds((-0.02, 0.02), (-0.02, 0.02), (-0.5, POST_HEIGHT_M)), *build_flat(size).boxes])


COURSES = {
    "flat": CourseCfg(),
    "riser": FlightCfg(rise=(0.2, 0.2), tread=(0.4, 0.4)),
    "hole": HolesCfg(depth=(0.1, 0.1)),
    "post": PostCfg(),
    "field": SlopeCfg(degrees=(0.0, 0.0), roughness=1e-4),
}
FLAT, RISER, HOLE, POST, FIELD = range(5)
AIRBORNE_POSITION = (0, 0, 60)
STANDING_POSITION = (0, 1, 0.908)
parametrize_backends = pytest.mark.parametrize("physics", BACKENDS)


def get_wheel_x(env):
    return env.now.wheel_position[..., 0] - env.scene.env_origins[:, :1]


def measure_wheel_force(env, steps, action):
    forces = []
    for _ in range(steps):
        step_env(env, 1, action)
        forces.append(env.now.wheel_force.sum(dim=1))
    return torch.stack(forces).mean(dim=0)


def run_airborne_experiments(env, results):
    robot = env.scene["robot"]
    results["joints"] = robot.joint_names
    results["masses"] = robot.data.body_mass.torch[0].clone()
    results["inertias"] = robot.data.body_inertia.torch[0].clone()
    results["one_hot"] = []
    for action in torch.eye(8):
        set_robot_state(env, AIRBORNE_POSITION)
        step_env(env, 10, action)
        results["one_hot"].append(robot.data.joint_pos.torch[0].clone())

    set_robot_state(env, AIRBORNE_POSITION, quat=Rotation.from_euler("xyz", [0.2, -0.3, 1.9]).as_quat())
    results["gravity"] = env.observation_manager.compute_group("policy", update_history=True)[0, -25:-22]

    results["poses"] = torch.rand(20, 8, generator=torch.Generator().manual_seed(0)) * 0.7 - 0.35
    results["wheels"] = []
    for angles in results["poses"]:
        set_robot_state(env, (0, 0, 2), angles=angles)
        results["wheels"].append(env.now.wheel_position[0] - robot.data.root_link_pos_w.torch[0])

    # A step input in the targets, with delays of 0, 3 and 4 physics steps.
    write_group_parameter(robot.actuators, "motors", "delay", "delay_steps", torch.tensor([[0], [3], [4], [0], [0]]))
    set_robot_state(env, AIRBORNE_POSITION)
    step_env(env, 2)
    step_env(env, 1, (0, 0, 1, 1, 0, 0, 0, 0))
    results["delayed_torque"] = robot.actuators.applied_effort.torch[:3, 2:4].clone()
    write_group_parameter(robot.actuators, "motors", "delay", "delay_steps", torch.zeros(5, 1))


def run_link_contact_experiment(env, results):
    """Drops the robot on its side, so that each link's collider in turn lands on a thin post."""
    results["has_contact"] = []
    for index, (link, origin) in enumerate(zip(TRON1.links, TRON1.compute_link_positions({}).values(), strict=True)):
        shape = link.colliders[0]
        rotation = Rotation.from_euler("x", math.pi / 2 * (1 if "_R_" in link.name else -1))
        half_width = shape.size[1] / 2 if shape.kind == "box" or shape.axis[1] else shape.size[0]
        position = np.array([0, 0, POST_HEIGHT_M + half_width + 0.002]) - rotation.apply(origin + shape.center)
        set_robot_state(env, position, rotation.as_quat())
        has_contact = False
        for _ in range(3):
            step_env(env, 1)
            has_contact |= bool(env.now.in_contact[POST, index])
        results["has_contact"].append(has_contact)


def run_ground_experiments(env, results):
    robot = env.scene["robot"]
    fix_base_orientation(env)
    set_robot_state(env, STANDING_POSITION)
    step_env(env, 40, make_rolling_action(0))
    results["standing_force"] = measure_wheel_force(env, 10, make_rolling_action(0))[FLAT, 2]
    start = get_wheel_x(env)[FLAT].mean()
    step_env(env, 100, make_rolling_action(5))
    results["rolled_distance"] = get_wheel_x(env)[FLAT].mean() - start

    set_robot_state(env, (0.885, 0, 0.908))
    step_env(env, 70, make_rolling_action(12))
    # A slipping wheel chatters in MuJoCo, so the mean needs many samples.
    results["riser_force"] = measure_wheel_force(env, 150, make_rolling_action(12))[RISER]
    step_env(env, 15, make_rolling_action(4))
    results["stop_x"] = get_wheel_x(env)[RISER]

    set_robot_state(env, (1.22, 0, 0.908))
    step_env(env, 40, (0, 0, -4, 0, 0, 0, 0, 0))
    results["hole_wheel_heights"] = env.now.wheel_bottom[HOLE]

    set_robot_state(env, STANDING_POSITION)
    step_env(env, 30, make_rolling_action(0))
    robot.write_root_com_velocity_to_sim_index(root_velocity=repeat_rows(env, (3, 0, 0, 0, 0, 0), 6))
    step_env(env, 5, make_rolling_action(-10))
    before = compute_momentum(robot)[[FLAT, FIELD]]
    step_env(env, 25, make_rolling_action(-10))
    change = compute_momentum(robot)[[FLAT, FIELD]] - before
    results["sliding_friction"] = -change[:, 0] / (change[:, 2] + WEIGHT_N * 0.5)

    set_robot_state(env, (0, 0, 1.5))
    step_env(env, 1)
    results["airborne_force"] = env.now.wheel_force.abs().max()

    set_robot_state(env, AIRBORNE_POSITION, angles=(0, 0, 0, 200 * math.pi - 20, 0, 0, 0, 0))
    step_env(env, 50, (0, 0, 0, 50, 0, 0, 0, 0))
    results["max_speed"] = robot.data.joint_vel.torch[0, 3].clone()


def compute_momentum(robot):
    return (robot.data.body_mass.torch[..., None] * robot.data.body_com_lin_vel_w.torch).sum(dim=1)


@functools.cache
def run_experiments(physics):
    results = {}
    with launch_test_env(5, COURSES, [f"physics={physics}"]) as env:
        randomize_material(env, None, friction=(0.2, 0.2), ground_friction=0.4, restitution=(0.0, 0.0))
        for experiment in (run_airborne_experiments, run_link_contact_experiment, run_ground_experiments):
            experiment(env, results)
    return results


@parametrize_backends
def test_the_robot_has_the_described_joints_masses_and_inertias(physics):
    results = run_experiments(physics)
    assert results["joints"] == [f"{joint}_{side}_Joint" for side in "LR" for joint in ("abad", "hip", "knee", "wheel")]
    assert results["masses"].sum() == pytest.approx(22.273, abs=1e-3)
    for link, inertia in zip(TRON1.links, results["inertias"], strict=True):
        assert inertia.numpy() == pytest.approx(link.inertia_matrix.ravel(), abs=2e-6)


@parametrize_backends
def test_wheel_positions_match_the_description(physics):
    for angles, wheels in zip(run_experiments(physics)["poses"], run_experiments(physics)["wheels"], strict=True):
        assert wheels.numpy() == pytest.approx(TRON1.compute_wheel_positions(angles.numpy()), abs=1e-4)


@parametrize_backends
def test_a_one_hot_action_moves_only_its_joint(physics):
    for joint, angles in enumerate(run_experiments(physics)["one_hot"]):
        other_angles = angles.clone()
        other_angles[[joint, 3, 7] if joint % 4 < 3 else joint] = 0.0
        assert angles[joint] > 0.15
        assert other_angles.abs().max() < 0.05


@parametrize_backends
def test_projected_gravity_is_independent_of_heading(physics):
    expected = [math.sin(-0.3), -math.cos(-0.3) * math.sin(0.2), -math.cos(-0.3) * math.cos(0.2)]
    assert run_experiments(physics)["gravity"].tolist() == pytest.approx(expected, abs=1e-5)


@parametrize_backends
def test_leg_and_wheel_have_the_same_delay(physics):
    undelayed, last_step, next_policy_step = run_experiments(physics)["delayed_torque"]
    assert last_step.tolist() == pytest.approx([42 * 0.25, 0.8 * 4], abs=0.05)
    assert next_policy_step.tolist() == pytest.approx([0, 0], abs=0.05)
    assert (undelayed < 0.9 * last_step).all()


@parametrize_backends
def test_free_wheel_respects_its_speed_limit_and_has_no_position_limit(physics):
    assert run_experiments(physics)["max_speed"] == pytest.approx(40.0, abs=0.3)


@parametrize_backends
def test_every_link_reports_contact_and_an_airborne_wheel_does_not(physics):
    assert run_experiments(physics)["has_contact"] == [True] * 9
    assert run_experiments(physics)["airborne_force"] == 0


@parametrize_backends
def test_a_wheel_stops_one_radius_before_a_riser_and_drops_into_a_hole(physics):
    assert run_experiments(physics)["stop_x"].tolist() == pytest.approx([1 - WHEEL_RADIUS_M] * 2, abs=0.004)
    assert run_experiments(physics)["hole_wheel_heights"].tolist() == pytest.approx([-0.1, 0.0], abs=0.005)


@parametrize_backends
def test_sliding_friction_is_the_mean_of_wheel_and_ground_on_boxes_and_height_fields(physics):
    on_boxes, on_the_field = run_experiments(physics)["sliding_friction"].tolist()
    assert on_boxes == pytest.approx(FRICTION, rel=0.1)
    # The edges between a field's triangles add some resistance, in PhysX as in MuJoCo.
    assert on_the_field == pytest.approx(FRICTION, rel=0.3)


@parametrize_backends
def test_contact_forces_match_statics(physics):
    assert run_experiments(physics)["standing_force"] == pytest.approx(WEIGHT_N, rel=0.02)
    # Wheels slip on both floor and riser: N_riser = mu N_floor, and N_floor + mu N_riser = W.
    assert -run_experiments(physics)["riser_force"][0] == pytest.approx(
        FRICTION * WEIGHT_N / (1 + FRICTION**2), rel=0.2
    )


@pytest.mark.parametrize("stock_backend", BACKENDS[1:])
def test_mujoco_cpu_agrees_with_the_stock_backends(stock_backend):
    actual = run_experiments("mujoco_cpu")
    reference = run_experiments(stock_backend)
    assert actual["rolled_distance"] > 0.8
    assert actual["standing_force"] == pytest.approx(reference["standing_force"], rel=0.02)
    assert actual["rolled_distance"] == pytest.approx(reference["rolled_distance"], rel=0.05)
    assert actual["riser_force"][0] == pytest.approx(reference["riser_force"][0], rel=0.2)


@pytest.mark.parametrize("physics", BACKENDS[1:])
def test_the_task_trains_on_each_stock_backend(physics):
    task = Task.resolve(TRON1_TASK, [f"physics={physics}", *SMALL_OVERRIDES, "agent.max_iterations=2"])
    with task.launch() as env:
        trainer = Trainer(task, env)
        before = trainer.algorithm.actor.mlp[0].weight.clone()
        metrics = [trainer.run_iteration() for _ in range(2)][-1]
    assert all(map(math.isfinite, metrics.values()))
    assert metrics["NonFinite/robots"] == 0
    assert not torch.equal(before, trainer.algorithm.actor.mlp[0].weight)
