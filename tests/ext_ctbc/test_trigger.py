"""The contact trigger, the gait and the feedforward."""

import math

import pytest
import torch
from scipy.spatial.transform import Rotation

from climblab.mdp.markers import BLOCKED, LIFTED
from climblab.tasks import Task
from climblab.terrains.cfg import CourseCfg, FlightCfg, SlopeCfg
from climblab_runtime.robots.wheeled_biped.scaling import TaskScale
from env_helpers import (
    fix_base_orientation,
    launch_test_env,
    make_rolling_action,
    repeat_rows,
    set_robot_state,
    step_env,
)
from ext_ctbc.mdp.gait import Gait, HopGait, select_leading_leg
from helpers import TRON1_TASK

LEFT = [True, False]
RIGHT = [False, True]
NEITHER = [False, False]
FLAT, RISER, SLOPE = range(3)


@pytest.mark.parametrize(
    ("stable", "force", "leg"),
    [
        (NEITHER, [90, 80], NEITHER),
        (LEFT, [40, 0], LEFT),
        (RIGHT, [0, 40], RIGHT),
        (RIGHT, [200, 40], RIGHT),
        ([True, True], [50, 60], RIGHT),
        ([True, True], [60, 50], LEFT),
        ([True, True], [50, 50], LEFT),
    ],
)
def test_leading_leg_has_stable_contact_and_the_larger_force(stable, force, leg):
    assert select_leading_leg(torch.tensor([stable]), torch.tensor([force], dtype=torch.float32)).tolist() == [leg]


def test_pulse_is_a_raised_cosine_and_the_other_leg_follows_once():
    gait = Gait(1, 30, "cpu")
    pulses = []
    for step in range(70):
        # The left wheel is triggered throughout the right leg's swing and its own.
        gait.step(torch.tensor([RIGHT if step == 0 else LEFT if step < 60 else NEITHER]))
        pulses.append(gait.pulse[0].tolist())
    cosine = [0.5 * (1 - math.cos(2 * math.pi * 0.02 * step / 0.6)) for step in range(1, 31)]
    left, right = zip(*pulses, strict=True)
    assert right == pytest.approx(cosine + [0] * 40, abs=1e-6)
    assert left == pytest.approx([0] * 30 + cosine + [0] * 10, abs=1e-6)


def test_with_overlap_the_trailing_leg_starts_before_the_leading_one_lands():
    gait = Gait(1, 16, "cpu", overlap_steps=5)
    swing_flags = []
    for step in range(30):
        gait.step(torch.tensor([LEFT if step == 0 else NEITHER]))
        swing_flags.append(gait.swinging[0].tolist())
    assert swing_flags == [LEFT] * 11 + [[True, True]] * 5 + [RIGHT] * 11 + [NEITHER] * 3


def test_hop_pushes_off_and_then_swings_both_legs_without_interruption():
    gait = HopGait(1, 6, "cpu")
    states = []
    for step in range(10):
        gait.step(torch.tensor([RIGHT if step == 0 else LEFT if step < 8 else NEITHER]))
        states.append((gait.queued[0].tolist(), gait.swinging[0].tolist(), gait.pulse[0].tolist()))
    queued, swinging, pulses = zip(*states, strict=True)
    assert list(queued) == [[True, True]] * 2 + [NEITHER] * 8
    assert list(swinging) == [NEITHER] * 2 + [[True, True]] * 6 + [NEITHER] * 2
    expected = [-(3**0.5), -(3**0.5), 0.25, 0.75, 1, 0.75, 0.25, 0, 0, 0]
    assert list(zip(*pulses, strict=True)) == [pytest.approx(expected, abs=1e-6)] * 2


@pytest.fixture(scope="module")
def shared_env():
    courses = {
        "flat": CourseCfg(),
        "riser": FlightCfg(rise=(0.2, 0.2), tread=(0.4, 0.4)),
        "slope": SlopeCfg(degrees=(20.0, 20.0), length=1.5),
    }
    with launch_test_env(3, courses, ["presets=paper"]) as env:
        fix_base_orientation(env)
        yield env


@pytest.fixture
def env(shared_env):
    """The environment with the paper's trigger settings, which are restored after each test."""
    original_settings = dict(vars(shared_env.trigger.cfg))
    set_robot_state(shared_env)
    yield shared_env
    vars(shared_env.trigger.cfg).update(original_settings)
    shared_env.trigger.k_ff = 0.0


def apply_left_forces(env, forces, action=(0,) * 8):
    """Sets the left wheel's obstacle force for one policy step each, and returns that leg's swing flags."""
    swing_flags = []
    for force in forces:
        env.now.obstacle_force = repeat_rows(env, (force, 0), 2)
        env.trigger.process_actions(repeat_rows(env, action, 8))
        swing_flags.append(bool(env.trigger.gait.swinging[0, 0]))
    return swing_flags


def test_trigger_needs_three_consecutive_forces_above_30_newtons(env):
    assert apply_left_forces(env, [99, 99, 0, 99, 99, 30, 31, 31, 31]) == [False] * 8 + [True]


@pytest.mark.parametrize(("step_height", "expected_slope", "is_riser"), [(1.0, 0.25, False), (0.3, 0.0, True)])
def test_low_step_is_a_riser_only_for_a_small_robot(env, monkeypatch, step_height, expected_slope, is_riser):
    """The left wheel is at a 15 mm step, and the right one on a grade of 0.25."""
    monkeypatch.setattr(env, "task_scale", TaskScale(step_height=step_height))
    offsets = env.profile_offsets
    env.now.ground_height = torch.stack([0.015 * (offsets > 0.05), 0.25 * offsets])[None]
    assert env.now.slope[0].tolist() == pytest.approx([expected_slope, 0.25])
    assert env.now.riser_ahead[0].tolist() == [is_riser, False]


def test_average_mode_triggers_on_the_mean_force(env):
    env.trigger.cfg.average = True
    assert apply_left_forces(env, [80, 0, 0, 0, 50, 0, 50]) == [False] * 6 + [True]


def test_viewer_shows_the_window_mean_and_the_measured_lift_rather_than_the_swing_clock(env):
    env.trigger.cfg.average = True
    set_robot_state(env, position=(0, 0, 1.008))
    _, lifts = env.get_debug_charts().values()
    assert lifts["left"][FLAT] == pytest.approx(10.0, abs=0.5) and lifts["left reference"][FLAT] == 0.0
    assert env.trigger.get_marker_spheres()[2][FLAT].tolist() == [LIFTED, LIFTED]
    set_robot_state(env)
    assert apply_left_forces(env, [120] + [0] * 11 + [0, 30, 15])[-1]
    forces, lifts = env.get_debug_charts().values()
    assert forces["left"][FLAT] == 15.0
    assert lifts["left"][FLAT] < 0.5 and lifts["left reference"][FLAT] == pytest.approx(10.0, abs=0.1)
    assert env.trigger.get_marker_spheres()[2][FLAT].tolist() == [BLOCKED, BLOCKED]


@pytest.mark.parametrize(("feedforward", "hip_lift"), [(True, 0.5 * 0.2727), (False, 0.0)])
def test_feedforward_moves_the_knee_twice_as_far_as_the_hip(env, feedforward, hip_lift):
    env.trigger.k_ff = 0.5
    env.trigger.cfg.k_fb = 0.8
    env.trigger.cfg.feedforward = feedforward
    assert apply_left_forces(env, [99] * 17, action=(1,) * 8)[-1]
    targets = env.scene["robot"].actuators.target_command
    offset = 0.8 * 0.25
    expected = [offset, offset + hip_lift, offset + 2 * hip_lift, 0, offset, offset, offset, 0]
    assert targets.position.torch[0].tolist() == pytest.approx(expected, abs=1e-3)
    assert targets.velocity.torch[0].tolist() == pytest.approx([0, 0, 0, 0.8 * 0.8] * 2)
    last_action = env.observation_manager.compute_group("policy", update_history=True)[0, -8:]
    assert last_action[:3].tolist() == pytest.approx([0.8, 0.8 + hip_lift / 0.25, 0.8 + 2 * hip_lift / 0.25], abs=4e-3)


def test_actions_are_clipped_to_the_torque_limits_as_in_the_vendors_controller(env):
    apply_left_forces(env, [0], action=(90,) * 8)
    assert env.trigger.processed_actions[0].tolist() == pytest.approx([7.619, 7.619, 7.619, 62.5] * 2, abs=1e-3)


def test_without_the_trigger_legs_alternate_while_the_command_is_nonzero(env):
    env.trigger.cfg.trigger = False
    assert apply_left_forces(env, [0] * 90) == [True] * 30 + [False] * 30 + [True] * 30
    set_robot_state(env, speed=0.0)
    assert not any(apply_left_forces(env, [99] * 10))


def test_forward_only_trigger_is_off_in_reverse(env):
    set_robot_state(env, speed=-0.5)
    env.trigger.cfg.forward_only = True
    assert not any(apply_left_forces(env, [99] * 5))
    env.trigger.cfg.forward_only = False
    assert all(apply_left_forces(env, [99]))


def find_first_swing_legs(env, steps, action):
    first_swing = torch.zeros(env.num_envs, 2, dtype=torch.bool)
    for _ in range(steps):
        step_env(env, 1, action)
        first_swing = torch.where(first_swing.any(dim=1, keepdim=True), first_swing, env.trigger.gait.swinging)
    return first_swing.tolist()


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(("yaw", "leg"), [(-0.3, LEFT), (0.3, RIGHT)])
def test_riser_triggers_the_leg_that_touches_it(env, yaw, leg, average):
    env.trigger.cfg.average = average
    set_robot_state(env, (0.7, 0, 0.908), Rotation.from_euler("z", yaw).as_quat())
    assert find_first_swing_legs(env, 80, make_rolling_action(6, 0.8))[RISER] == leg


@pytest.mark.parametrize("average", [False, True])
def test_neither_hard_braking_nor_the_steepest_slope_triggers(env, average):
    env.trigger.cfg.average = average
    set_robot_state(env, (-0.5, 0, 0.908), velocity=(1, 0, 0, 0, 0, 0), speeds=(0, 0, 0, 8) * 2)
    assert find_first_swing_legs(env, 30, make_rolling_action(-5, 0.8))[FLAT] == NEITHER

    slope_angle = math.radians(20)
    set_robot_state(env, (1.5, 0, 0.5 * math.tan(slope_angle) + 0.91))
    assert find_first_swing_legs(env, 60, make_rolling_action(9, 0.8))[SLOPE] == NEITHER
    assert env.now.wheel_force[SLOPE, :, 0].max() < -25


def test_reset_at_a_riser_clears_window_phase_and_force(env):
    set_robot_state(env, (0.8, 0, 0.908))
    while not env.trigger.gait.swinging[RISER].any():
        step_env(env, 1, make_rolling_action(6, 0.8))
    env.reset()
    trigger = env.trigger
    for values in (
        trigger.force_history,
        trigger.gait.phase,
        trigger.gait.queued,
        trigger.processed_actions,
        env.now.normal_force,
    ):
        assert not values.any()


@pytest.mark.parametrize("recipe", [[], ["presets=paper"]])
def test_ablation_presets_change_only_their_flags(recipe):
    full = Task.resolve(TRON1_TASK, recipe).recorded_settings
    disabled_flags = {"feedforward": ["feedforward"], "trigger": ["trigger"], "both": ["feedforward", "trigger"]}
    for name, flags in disabled_flags.items():
        variant = Task.resolve(TRON1_TASK, [*recipe, f"presets=without_{name}"]).recorded_settings
        assert variant == full | {f"env.actions.joints.{flag}": False for flag in flags} != full
