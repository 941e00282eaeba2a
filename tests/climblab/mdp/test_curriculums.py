import math

import pytest
import torch

from climblab.mdp.curriculums import compute_level_change, compute_ramp
from climblab.tasks import Task
from helpers import SMALL_OVERRIDES, TRON1_TASK


@pytest.fixture(scope="module")
def env():
    with Task.resolve(TRON1_TASK, SMALL_OVERRIDES).launch() as env:
        yield env.unwrapped


def compute_trace_level_change(env, trace, cleared=False, fell=False):
    """``trace`` has a commanded and an actual forward speed for each policy step, and is summed as in training."""
    env.command_term.reset()
    env.command_term.set_command(torch.arange(env.num_envs), 0.0, 0.0)
    for commanded, actual in trace:
        env.now.target_speed = torch.full((env.num_envs,), commanded)
        env.now.base_lin_vel = torch.tensor([[actual, 0.0, 0.0]]).expand(env.num_envs, 3)
        env.command_term._update_metrics()
    return int(
        compute_level_change(
            torch.tensor(cleared),
            torch.tensor(fell),
            env.command_term.traveled_distance[0],
            env.command_term.commanded_distance[0],
        )
    )


def test_only_termination_or_stall_demotes(env):
    circle = [(0.5, 0.5)] * round(2 * math.pi / 0.6 / 0.02)
    assert compute_trace_level_change(env, circle) == 0
    assert compute_trace_level_change(env, [(1.0, 0.95)] * 250 + [(-1.0, -0.95)] * 250) == 0
    assert compute_trace_level_change(env, [(0.0, 0.01)] * 500) == 0
    assert compute_trace_level_change(env, [(0.5, 0.5)] * 80 + [(0.5, 0.0)] * 420) == -1
    assert compute_trace_level_change(env, [(0.5, 0.5)] * 80, fell=True) == -1
    assert compute_trace_level_change(env, [(0.5, 0.2)] * 600, cleared=True) == 1


def test_forward_velocity_excludes_motion_along_the_steps(env):
    robot = env.scene["robot"]
    along_y = torch.tensor([0.0, 0.5, 0, 0, 0, 0]).repeat(env.num_envs, 1)
    env.command_term.set_command(torch.arange(env.num_envs), 0.5, None)
    robot.write_root_com_velocity_to_sim_index(root_velocity=along_y)
    env.command_term.heading_target[:2] = torch.tensor([0.0, math.radians(30)])
    assert env.command_term.compute_forward_velocity()[:2].tolist() == pytest.approx([0.0, 0.25])


def test_constant_success_reports_100_percent_at_the_top_level(env):
    robot = env.scene["robot"]
    terrain = env.scene.terrain
    for _ in range(40):
        pose = robot.data.root_link_pose_w.torch.clone()
        pose[:, 0] = terrain.env_origins[:, 0] + 3.7
        robot.write_root_link_pose_to_sim_index(root_pose=pose)
        env.episode_length_buf[:] = 100
        env.reset()
    metrics = env.get_metrics()
    assert metrics["Success/stairs"] == metrics["SuccessByHeight/26.0_cm"] == 1.0
    assert metrics["Level/stairs"] == terrain.cfg.levels - 1
    assert metrics["Progress/height_cm"] == pytest.approx(26)


def test_ramp_interpolates_and_an_empty_range_is_a_step():
    assert [compute_ramp(progress, (0.2, 0.6)) for progress in (0.0, 0.3, 0.6, 2.0)] == pytest.approx([0, 0.25, 1, 1])
    assert [compute_ramp(progress, (0.4, 0.4)) for progress in (0.39, 0.4)] == [0, 1]


def test_schedule_covers_both_stages_and_anneals_the_feedforward(env):
    term_index = env.reward_manager.active_terms.index("same_foot_x")
    samples = []
    env.planned_steps = 1000
    for steps in (0, 1000 * sum(env.cfg.curriculum.schedule.params["anneal"]) / 2, 1000):
        env.common_step_counter = steps
        env.end_iteration()
        metrics = env.get_metrics()
        samples.append((metrics["Progress/stage"], env.trigger.k_ff, float(env.reward_manager.weights[term_index])))
    assert samples[0] == (1, 1.0, -0.5)
    assert samples[1][1] == pytest.approx(0.5)
    assert samples[2] == (2, 0.0, -1.0)


def test_termination_is_latched_until_the_next_reset_interval(env):
    env.common_step_counter = 0
    env.reset()
    env.now.normal_force = torch.zeros(env.num_envs, 9, 3)
    env.now.normal_force[3, 0, 2] = 50.0
    reset_env_ids = []
    for _ in range(4):
        env.common_step_counter += 1
        reset_env_ids.append(env.termination_manager.compute().nonzero().flatten().tolist())
        env.now.normal_force[3, 0, 2] = 0.0
    assert reset_env_ids == [[], [], [], [3]]
    assert env.termination_manager.terminated[3]


def test_primary_course_episodes_end_with_late_progress_range_and_keep_levels(env):
    torch.manual_seed(0)
    term = env.curriculum_manager.cfg.terrain.func
    terrain = env.scene.terrain
    arguments = {
        "command_name": "velocity",
        "primary_course": "stairs",
        "primary_course_probability": 1.0,
        "late_progress_range": (0.4, 0.5),
    }
    # The robots are not moved to their new tiles here, so their distance from them must not count as progress.
    arguments["finish_distance"] = math.inf
    env.planned_steps = 1000
    env.episode_length_buf[:] = 0
    env.common_step_counter = 500
    term(env, slice(None), **arguments)
    assigned_courses = terrain.course_ids.clone()
    is_reassigned = assigned_courses != 0
    assert is_reassigned.any()

    term.levels[:] = torch.where(is_reassigned, 0, 1)
    env.common_step_counter = 0
    term(env, slice(None), **arguments)
    assert terrain.course_ids.tolist() == [0] * env.num_envs
    assert terrain.terrain_levels.tolist() == [1] * env.num_envs

    term.levels[:] = 1
    env.termination_manager.terminated[:] = True
    env.episode_length_buf[:] = 100
    env.common_step_counter = 500
    term(env, slice(None), **arguments)
    assert torch.equal(terrain.course_ids, assigned_courses)
    assert torch.equal(term.levels, is_reassigned.long())
