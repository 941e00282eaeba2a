"""Tests the step trials and their scoring, against hand-computed values."""

import math

import numpy as np
import pytest

from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.robots.transformwheel.scoring import (
    Sample,
    StepScorer,
    compute_mismatch_weights,
    summarize_episodes,
)
from climblab_runtime.robots.transformwheel.trials import COURSES

TRIAL = COURSES["step"][2]


@pytest.mark.parametrize(("trial_index", "expected_heights"), [(0, [0, 0.05]), (1, [0.025, 0.05])])
def test_asymmetric_step_has_one_height_under_each_side_at_any_y(trial_index, expected_heights):
    boxes = COURSES["asymmetric"][trial_index].build_tile(6.0, None).boxes

    def get_height(y):
        below = [box for box in boxes if (np.abs(np.subtract((1.2, y), box.center[:2])) < box.half_size[:2]).all()]
        return max(box.center[2] + box.half_size[2] for box in below)

    for y in np.random.default_rng(0).uniform(-2, 2, 50):
        assert sorted([get_height(y - 0.085), get_height(y + 0.085)]) == pytest.approx(expected_heights)


def score_trajectory(trajectory, trial=TRIAL):
    """``trajectory`` maps a time to the x of the chassis, and the ``Sample`` fields that differ from the defaults."""
    scorer = StepScorer(1, 0.02)
    scorer.start_episodes(np.arange(1), trial, trial.build_tile(6.0, None), 1.8)
    for step in range(1, 2000):
        x, fields = trajectory(0.02 * step)
        wheels = [[x + 0.05, 0], [x - 0.05, 0]] * 2
        sample = Sample(wheels, 1.0, 0.0, 0.2, 0.0, 0.0, [0] * 8, [0] * 8, [-1.047] * 4)._replace(**fields)
        if scorer.update(Sample(*(np.array([value], float) for value in sample)))[0]:
            return scorer.records[0]


@pytest.mark.parametrize(
    ("trajectory", "outcome", "duration_s"),
    [
        (lambda time: (0.2 * time, {}), "success", 7.48),
        (lambda time: (1.49, {}), "stuck", 20.0),
        (lambda time: (2.0, {"tilt_cosine": 0.6}), "stuck", 20.0),
        (lambda time: (0.0, {"tilt_cosine": 0.99 - time}), "tipped", 1.0),
    ],
)
def test_success_requires_an_upright_robot_entirely_past_the_step(trajectory, outcome, duration_s):
    record = score_trajectory(trajectory)
    assert OUTCOMES[record["outcome"]] == outcome
    assert record["seconds"] == pytest.approx(duration_s)


@pytest.mark.parametrize(
    ("course", "speed", "yaw_rate", "outcome"),
    [
        ("turn +0.6 rad/s", 0.0, 0.46, "success"),
        ("turn +0.6 rad/s", 0.0, 0.44, "missed_command"),
        ("turn -0.6 rad/s", 0.0, 0.6, "missed_command"),
        ("roll -0.15 m/s", -0.12, 0.0, "success"),
        ("roll -0.15 m/s", -0.1, 0.0, "missed_command"),
        ("stand", 0.0, 0.2, "missed_command"),
    ],
)
def test_flat_trial_succeeds_only_near_its_command_and_always_reports_the_error(course, speed, yaw_rate, outcome):
    trial = next(trial for trial in COURSES["flat"] if trial.course == course)
    record = score_trajectory(lambda time: (0.0, {"speed": speed, "yaw_rate": yaw_rate}), trial)
    summary = summarize_episodes(trial, [record])
    assert OUTCOMES[record["outcome"]] == outcome
    assert (summary["success_pct"], summary["failure_causes"]["timed_out"]) in ((100, 0), (0, 1))
    assert summary["yaw_rate_error"] == pytest.approx(abs(yaw_rate - trial.yaw_rate))


def test_middle_axle_counts_for_its_side_and_for_neither_end():
    assert compute_mismatch_weights(6) @ [9, 100, 5, 3, 100, 2] == pytest.approx([3.0, 2.5])


def test_motion_metrics_of_a_failed_episode_match_hand_computed_values():
    def get_state(time):
        motion = {"yaw_rate": -0.5, "joint_speeds": [7, 5, 3, 1, 0, 0, 0, 0], "pitch": math.radians(2)}
        return (0.0, motion) if time < 5 else (0.95, motion | {"pitch": 1.0, "leg_angles": [1.222] * 4})

    expected = {
        "success_pct": 0,
        "mounted_pct": 0,
        "yaw_rate_rms": 0.5,
        "left_right_speed_rms": 4,
        "front_back_speed_rms": 2,
        "pitch_rms_deg": 2,
        "flat_extension_pct": 0,
        "step_extension_pct": 100,
    }
    summary = summarize_episodes(TRIAL, [score_trajectory(get_state)])
    assert {name: summary[name] for name in expected} == expected
