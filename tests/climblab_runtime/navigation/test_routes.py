"""Paths, the route tracker, the generated buildings and their scoring."""

from itertools import pairwise

import numpy as np
import pytest

from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.navigation.route import RouteTracker, simplify_path
from climblab_runtime.navigation.scoring import NavigationScorer
from climblab_runtime.navigation.sensors import RayScene
from climblab_runtime.navigation.trials import COURSES
from climblab_runtime.robots.wheeled_biped.scoring import Sample

DOWNWARD = np.array([[0.0, 0.0, -1.0]])


def test_dense_path_is_reduced_to_its_corners_even_if_it_turns_back():
    corners = np.array([(0, 0), (3, 0), (3, 2), (3, 0.5)])
    path = np.concatenate([np.linspace(start, end, 50) for start, end in pairwise(corners)])
    assert simplify_path(path) == pytest.approx(corners)


@pytest.mark.parametrize(
    "path", [[], [(1, 1)], [(1, 1), (1, 1)], [(0, 0), (np.nan, 0)], [(0, 0, 0)] * 2, [(x, x % 2) for x in range(70)]]
)
def test_invalid_path_is_refused(path):
    with pytest.raises(ValueError, match="a path must"):
        simplify_path(path)


def test_tracker_passes_a_corner_by_turning_near_it_and_not_by_slipping_past_it():
    tracker = RouteTracker(1)
    tracker.set_route(0, np.array([(0, 0), (4, 0), (4, 3)]))
    poses = [(1.0, 0.0, 1.5), (5.2, 0.0, 0.0), (5.2, 0.1, 1.0)]
    too_early, slipped, turned = (tracker.locate_robots(np.zeros(1, int), np.array([pose])) for pose in poses)
    assert [location.is_last[0] for location in (too_early, slipped, turned)] == [False, False, True]
    assert slipped.remaining_length == pytest.approx([-1.2])
    assert np.ravel(turned[:4]) == pytest.approx([np.pi / 2 - 1.0, -1.2, 2.9, 4.1])


@pytest.mark.parametrize("trial", COURSES["stairwells"], ids=lambda trial: trial.name)
def test_route_of_a_stairwell_has_legal_steps_and_headroom_from_floor_to_floor(trial):
    rng = np.random.default_rng(0)
    for _ in range(4):
        building = trial.build_tile(trial.size, rng)
        scene = RayScene(building)
        progress = np.append(0.0, np.hypot(*np.diff(building.route, axis=0).T).cumsum())
        samples = np.arange(0.005, progress[-1], 0.02)
        heights = [0.0]
        for x, y in zip(*(np.interp(samples, progress, axis) for axis in building.route.T), strict=True):
            origin = np.array([x, y, heights[-1] + 1.0])
            heights.append(origin[2] - scene.cast_rays(origin, DOWNWARD)[0])
        is_edge = np.abs(np.diff(heights)) > 1e-6
        rises = np.diff(heights)[is_edge] * (1 if trial.direction == "up" else -1)
        edges = samples[is_edge]
        assert 12 <= len(rises) <= 20
        assert 0.1 < rises.min() <= rises.max() <= 0.2201
        assert rises[0] / np.diff(edges[:4]).mean() < np.tan(np.radians(42))
        assert heights[-1] == pytest.approx(building.layout["floor_height"])
        assert edges[[0, -1]] == pytest.approx(building.layout["flights"][[0, 1], [0, 1]], abs=0.021)
        assert np.hypot(*(building.sample_waypoints(rng) - building.route).T).max() <= 0.4


def score_positions(course, get_positions, refusal_duration=0.0):
    """Returns the outcome for an upright robot that spends half of the time limit at each of two positions."""
    (trial,) = COURSES[course]
    building = trial.build_tile(trial.size, np.random.default_rng(0))
    scorer = NavigationScorer(1, min(trial.seconds, building.time_limit) / 2)
    scorer.start_episodes(np.arange(1), trial, building, 20.0)
    scorer.records["refusal_duration"] = refusal_duration
    for position in np.array(get_positions(building))[:, None]:
        sample = Sample(*np.zeros((len(Sample._fields), 1)))._replace(
            wheel_positions=position[:, None, :2].repeat(2, axis=1),
            position=position,
            tilt_cosine=np.ones(1),
            torques=np.zeros((1, 8)),
            joint_speeds=np.zeros((1, 8)),
            ground_forces=np.zeros((1, 9, 3)),
        )
        scorer.update(sample)
    return OUTCOMES[scorer.records["outcome"][0]]


@pytest.mark.parametrize(
    ("course", "x_values", "refusal_duration", "expected"),
    [
        ("drop", (-0.1, -0.4), 5.0, "success"),
        ("drop", (0.01, -0.4), 5.0, "moved_too_far"),
        ("drop", (-1.5, -1.5), 5.0, "stuck"),
        ("obstacle", (-0.4, -0.4), 5.0, "success"),
        ("obstacle", (-0.4, -0.4), 0.0, "stuck"),
        ("obstacle", (-0.15, -0.4), 5.0, "moved_too_far"),
    ],
)
def test_robot_must_approach_and_refuse_a_hazard_without_reaching_it(course, x_values, refusal_duration, expected):
    assert score_positions(course, lambda building: [(x, 0.0, 0.9) for x in x_values], refusal_duration) == expected


@pytest.mark.parametrize(
    ("distance", "is_upstairs", "expected"), [(0.61, True, "success"), (0.59, True, "stuck"), (0.61, False, "stuck")]
)
def test_robot_must_be_on_the_other_floor_and_clear_of_the_stairs(distance, is_upstairs, expected):
    def get_positions(building):
        return [(building.obstacle_end + distance, 0.0, 0.9 + is_upstairs * building.layout["floor_height"])] * 2

    assert score_positions("straight_up", get_positions) == expected
