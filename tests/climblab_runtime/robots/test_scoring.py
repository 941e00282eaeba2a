import numpy as np
import pytest

from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.robots.wheeled_biped.scaling import TaskScale
from climblab_runtime.robots.wheeled_biped.scoring import Sample, StairScorer, summarize_episodes
from climblab_runtime.robots.wheeled_biped.trials import COURSES, scale_courses, scale_trial
from climblab_runtime.terrain.ground import Tile

TRIAL = COURSES["closed"][0]
TILE = Tile(obstacle_start=1.0, obstacle_end=3.0)
STANDING = Sample(
    wheel_positions=[[0, 0.15], [0, -0.15]],
    track_width=0.3,
    tilt_cosine=1.0,
    speed=0.0,
    yaw_rate=0.0,
    torques=[0] * 8,
    joint_speeds=[0] * 8,
    forces=[0, 0, 0, 0, 50, 0, 0, 0, 50],
    position=[0, 0, 0.9],
    heading=0.0,
    ground_forces=np.zeros((9, 3)),
)


def score_episode(get_state, trial=TRIAL, tile=TILE):
    """``get_state`` returns, for a time, the fields that differ from ``STANDING``. The robot has 10 kg."""
    scorer = StairScorer(1, 0.02)
    scorer.start_episodes(np.arange(1), trial, tile, 10.0)
    for step in range(1, 2000):
        if scorer.update(Sample(*(np.array([value], float) for value in STANDING._replace(**get_state(0.02 * step)))))[
            0
        ]:
            return scorer.records[0]


def get_climbing_state(time):
    """At 0.5 m/s with the right wheel 0.1 m ahead, on 20 W, with one second in the air."""
    forces = {"forces": [0] * 9} if 1.01 < time < 2.01 else {}
    wheels = [[0.5 * time - 0.005, 0.15], [0.5 * time + 0.1, -0.15]]
    return {
        "wheel_positions": wheels,
        "speed": 0.5,
        "torques": [5, 0, 0, 2] * 2,
        "joint_speeds": [-1, 0, 0, 5] * 2,
        **forces,
    }


@pytest.mark.parametrize(
    ("get_state", "outcome", "seconds"),
    [
        (get_climbing_state, "success", 7.22),
        (lambda time: {"wheel_positions": [[3.7, 0], [3.5, 0]]}, "stuck", 20.0),
        (lambda time: {"tilt_cosine": 0.51 if time < 1 else 0.49}, "tipped", 1.0),
        (lambda time: {"forces": [2 * (time >= 3)] + [0] * 8}, "trunk_contact", 3.0),
        (lambda time: {"tilt_cosine": np.nan}, "not_finite", 0.0),
    ],
)
def test_outcomes_follow_the_protocol(get_state, outcome, seconds):
    record = score_episode(get_state)
    assert (OUTCOMES[record["outcome"]], record["seconds"]) == (outcome, pytest.approx(seconds))


def test_summary_counts_every_episode_and_matches_hand_computed_metrics():
    summary = summarize_episodes(TRIAL, [score_episode(get_climbing_state)] * 8 + [score_episode(lambda time: {})] * 2)
    assert (summary["success_pct"], summary["failures"]["stuck"], summary["left_lead_pct"]) == (80, 2, 0)
    # Wilson's interval for 8 in 10.
    assert summary["interval_pct"] == pytest.approx([49.02, 94.33], abs=0.01)
    assert summary["cost_of_transport"] == pytest.approx(20 / (98.1 * 0.5), abs=1e-3)
    assert summary["airborne_pct"] == pytest.approx(100 / 7.22, abs=1e-3)
    assert [summary[f"peak_{name}"] for name in ("leg_torque", "wheel_torque", "leg_speed", "wheel_speed")] == [
        5,
        2,
        1,
        5,
    ]


def test_legs_that_cross_even_once_are_reported():
    crossed_record = score_episode(
        lambda time: get_climbing_state(time) | {"track_width": 0.04 if 3 < time < 3.1 else 0.3}
    )
    assert (
        summarize_episodes(TRIAL, [crossed_record, *[score_episode(get_climbing_state)] * 3])["legs_crossed_pct"] == 25
    )


def test_tracking_on_level_ground_is_measured_after_the_settling_time():
    trial = COURSES["flat"][1]
    record = score_episode(
        lambda time: {"speed": 0.9 * (time > 1.9), "wheel_positions": [[time, 0]] * 2}, trial, Tile()
    )
    summary = summarize_episodes(trial, [record])
    assert (summary["success_pct"], summary["speed_error"], summary["drift_m"]) == (100, 0.1, 5.98)


def test_finish_distance_and_time_limit_scale_with_the_robot():
    trial = scale_trial(TRIAL, TaskScale(length=0.5, speed=0.8))
    finished = score_episode(lambda time: {"wheel_positions": [[time - 0.01, 0.15], [time - 0.01, -0.15]]}, trial)
    assert (OUTCOMES[finished["outcome"]], finished["seconds"]) == ("success", pytest.approx(3.32))
    assert score_episode(lambda time: {}, trial)["seconds"] == pytest.approx(25.0)


def test_unit_scale_changes_no_trial():
    assert scale_courses(TaskScale()) == COURSES
