import pytest

from climblab_runtime.evaluation.steering import compute_yaw_rate


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_yaw_rate_matches_hand_computed_values(library):
    to_array = pytest.importorskip(library).asarray
    heading_error = to_array([0.2, 0.0, 0.0, 0.1, 0.0, -2.0])
    lateral_offset = to_array([0.0, 0.1, 0.1, 0.1, -3.0, 0.0])
    speed = to_array([0.5, 0.5, -0.4, 0.0, 0.5, 0.5])
    yaw_rate = compute_yaw_rate(heading_error, lateral_offset, speed, 0.6)
    assert yaw_rate.tolist() == pytest.approx([0.2, -0.15, 0.15, 0.1, 0.5, -0.6])
