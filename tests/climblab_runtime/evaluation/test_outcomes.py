import pytest
from scipy.stats import binomtest

from climblab_runtime.evaluation.outcomes import compute_wilson_interval


@pytest.mark.parametrize(("success_count", "episode_count"), [(0, 1), (1, 1), (0, 200), (3, 7), (186, 200), (200, 200)])
def test_wilson_interval_matches_scipy(success_count, episode_count):
    expected = binomtest(success_count, episode_count).proportion_ci(method="wilson")
    assert compute_wilson_interval(success_count, episode_count) == pytest.approx(tuple(expected), abs=1e-12)
