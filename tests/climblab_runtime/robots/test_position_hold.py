"""The position hold against hand-computed values, on both array libraries."""

import math

import numpy as np
import pytest
import torch

from climblab_runtime.robots.wheeled_biped.position_hold import STATE_SIZE, PositionHold, PositionHoldSettings

SETTINGS = PositionHoldSettings(rolling_radii=(0.1, -0.1), gain=1.5, settling_time=0.05)
PERIOD = 0.02


def create_latched_hold(angles=(0.0, 0.0)):
    hold = PositionHold(SETTINGS, PERIOD, np.zeros(STATE_SIZE))
    for _ in range(4):
        hold.update(np.zeros(3), np.array(angles), 0.0)
    return hold


def test_correction_opposes_displacement_and_heading_change():
    command = create_latched_hold().update(np.zeros(3), np.array([0.4, -0.4]), 1.0)
    assert command == pytest.approx([-1.5 * 0.04, 0.0, -1.5 * 0.02])


def test_travel_during_settling_time_is_not_corrected():
    hold = PositionHold(SETTINGS, PERIOD, np.zeros(STATE_SIZE))
    hold.update(np.array([0.5, 0.0, 0.0]), np.zeros(2), 0.0)
    commands = [hold.update(np.zeros(3), np.array([angle, -angle]), 0.0) for angle in (1.0, 2.0, 3.0, 3.0)]
    assert not np.any(commands)


def test_position_is_latched_at_the_first_reading_if_there_was_no_command():
    hold = PositionHold(SETTINGS, PERIOD, np.zeros(STATE_SIZE))
    assert not hold.update(np.zeros(3), np.array([2.0, -2.0]), 0.0).any()
    assert hold.update(np.zeros(3), np.array([2.1, -2.1]), 0.0)[0] == pytest.approx(-1.5 * 0.01)


def test_wrapped_wheel_angle_is_not_travel():
    command = create_latched_hold((3.1, -3.1)).update(np.zeros(3), np.array([3.2 - math.tau, math.tau - 3.2]), 0.0)
    assert command[0] == pytest.approx(-1.5 * 0.01)


def test_correction_and_windup_are_limited():
    hold = create_latched_hold()
    for angle in range(1, 21):
        command = hold.update(np.zeros(3), np.array([angle, -angle]), 0.0)
    assert command[0] == pytest.approx(-0.15)
    for angle in range(19, 15, -1):
        command = hold.update(np.zeros(3), np.array([angle, -angle]), 0.0)
    assert command[0] == pytest.approx(0.0)


def test_nonzero_command_passes_through_and_clears_the_latched_position():
    hold = create_latched_hold()
    hold.update(np.zeros(3), np.array([1.0, -1.0]), 1.0)
    assert hold.update(np.array([0.0, 0.0, 0.2]), np.array([1.0, -1.0]), 1.0) == pytest.approx([0.0, 0.0, 0.2])
    assert not hold.update(np.zeros(3), np.array([1.0, -1.0]), 0.0).any()


def test_integral_term_cancels_a_constant_drift_and_is_cleared_by_a_command():
    hold = PositionHold(SETTINGS.model_copy(update={"integral_gain": 0.5}), PERIOD, np.zeros(STATE_SIZE))
    position = 0.0
    for _ in range(1500):
        speed = hold.update(np.zeros(3), np.array([10 * position, -10 * position]), 0.0)[0]
        position += (speed + 0.1) * PERIOD
    assert (position, speed) == pytest.approx((0.0, -0.1), abs=1e-4)
    hold.update(np.array([0.5, 0.0, 0.0]), np.zeros(2), 0.0)
    assert not hold.update(np.zeros(3), np.zeros(2), 0.0).any()


@pytest.mark.parametrize(("includes_legs", "expected_displacement"), [(True, 0.0), (False, -0.03)])
def test_crouch_over_resting_wheels_is_no_displacement_if_legs_are_included(includes_legs, expected_displacement):
    settings = SETTINGS.model_copy(update={"leg_radii": (0.05, -0.05), "includes_legs": includes_legs})
    hold = PositionHold(settings, PERIOD, np.zeros(STATE_SIZE))
    for angle in (0.1, 0.4):
        hold.update(np.zeros(3), np.array([angle, -angle, -angle, angle]), 0.0)
    assert hold.displacement == pytest.approx(expected_displacement)


def test_rotation_of_a_slipping_wheel_is_ignored():
    hold = PositionHold(SETTINGS.model_copy(update={"slip_speed": 0.7}), PERIOD, np.zeros(STATE_SIZE))
    # Rim speeds of 0.75 m/s on the left and 0.65 m/s on the right.
    for angles in ([0.0, 0.0], [0.15, -0.13]):
        hold.update(np.zeros(3), np.array(angles), 0.0)
    assert hold.displacement == pytest.approx(0.013 / 2)


def test_torch_batch_matches_numpy():
    rng = np.random.default_rng(0)
    batch = PositionHold(SETTINGS, PERIOD, torch.zeros(3, STATE_SIZE, dtype=torch.float64))
    singles = [PositionHold(SETTINGS, PERIOD, np.zeros(STATE_SIZE)) for _ in range(3)]
    for _ in range(100):
        inputs = rng.normal(size=(3, 3)) * (rng.uniform(size=(3, 1)) < 0.1), rng.normal(size=(3, 2)), rng.normal(size=3)
        expected = [hold.update(*(values[row] for values in inputs)) for row, hold in enumerate(singles)]
        np.testing.assert_allclose(batch.update(*map(torch.from_numpy, inputs)), expected, atol=1e-12)
