"""The viewer's sliders and keys, on an ideal robot that follows its yaw rate command."""

import math

import pytest

from climblab.visualization.manual_control import ManualControl


def simulate_heading(control, heading_deg):
    """Returns the heading in degrees and the command after 10 s."""
    heading = math.radians(heading_deg)
    for _ in range(500):
        command = control.compute_command(heading)
        heading += 0.02 * command[1]
    return math.degrees(heading), command


@pytest.fixture
def control():
    return ManualControl((1.0, 0.0, 0.6))


def test_typed_and_keyed_commands_are_clipped_and_stop_clears_them(control):
    control.set_speed(5.0)
    control.set_yaw_rate(-5.0)
    assert control.compute_command(0.0) == (1.0, -0.6)
    for _ in range(20):
        control.increment_speed(-1)
    assert control.speed == -1.0
    control.stop()
    assert control.compute_command(0.3) == (0.0, 0.0)


def test_moving_robot_holds_the_nearest_multiple_of_15_degrees(control):
    control.increment_speed(1)
    heading_deg, (speed, _) = simulate_heading(control, 86.0)
    assert (heading_deg, speed) == pytest.approx((90.0, 0.25), abs=0.01)


@pytest.mark.parametrize(("start_deg", "press_count", "expected_deg"), [(2, 6, 90), (165, 3, 210), (0, 100, 105)])
def test_turn_in_place_reaches_its_heading_and_ends_with_a_zero_command(control, start_deg, press_count, expected_deg):
    for _ in range(press_count):
        control.increment_heading(1, math.radians(start_deg))
    heading_deg, command = simulate_heading(control, start_deg)
    assert heading_deg == pytest.approx(expected_deg, abs=3.0)
    assert command == (0.0, 0.0)
