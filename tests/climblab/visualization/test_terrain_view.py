"""The viewer's drawing of a tile, and its charts, on a server without a browser."""

import numpy as np
import pytest

from climblab.visualization.panel import Chart
from climblab.visualization.server import serve_viewer
from climblab.visualization.terrain_view import TerrainView
from climblab_runtime.terrain import courses
from climblab_runtime.terrain.ground import Box, Tile


@pytest.fixture(scope="module")
def server():
    with serve_viewer(18090) as server:
        yield server


def test_grid_lies_on_a_descending_slope(server):
    TerrainView(server.scene, "/slope", courses.build_slope(16.0, 2.0, 3.0, -0.25), 0.5)
    x, y, z = server.scene.get_handle_by_name("/slope/grid").points.reshape(-1, 3).T
    assert z == pytest.approx(-0.25 * (np.abs(x) - 2.0).clip(0.0, 3.0), abs=1e-5)
    assert set(y.round(4)) >= set(np.arange(-8.0, 8.1, 0.5))


def test_descending_steps_have_distinct_colors(server):
    tile = courses.build_flight(16.0, 2.0, [-0.18] * 6, 0.4)
    TerrainView(server.scene, "/down", tile, 0.5)
    assert len({server.scene.get_handle_by_name(f"/down/box_{index}").color for index in range(len(tile.boxes))}) == 7


def test_only_a_tall_box_between_the_camera_and_the_robot_is_hidden(server):
    floor = Box.from_bounds((-5, 5), (-5, 5), (-1, 0))
    pillars = [Box.from_bounds(x_span, (-1, 1), (0, 3)) for x_span in ((-1.5, -1.0), (1.0, 1.5))]
    view = TerrainView(server.scene, "/pillars", Tile([floor, *pillars]), 0.5)
    for camera_x, expected in ((-2.0, [True, False, True]), (2.0, [True, True, False])):
        view.hide_occluders(np.array([0.0, 0.0, 0.7]), [np.array([camera_x, 0.0, 1.5])])
        assert [server.scene.get_handle_by_name(f"/pillars/box_{index}").visible for index in range(3)] == expected


def test_chart_always_spans_two_seconds_and_forgets_the_last_episode(server):
    chart = Chart(server.gui, "Lift", ["left"], 0.02)
    for step in range(1, 301):
        chart.append_sample(0.02 * step, [7.0])
    chart.update()
    assert chart.plot.data[0][[0, -1]] == pytest.approx([4.0, 6.0])
    chart.clear()
    chart.append_sample(0.02, [1.0])
    chart.update()
    np.testing.assert_array_equal(chart.plot.data, [[0.02, 2.0], [1.0, np.nan]])
