"""The preprocessing and the simulated camera, against the analytic image of a floor."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from climblab_runtime.navigation.camera_errors import CameraErrors
from climblab_runtime.navigation.depth import NOMINAL_CAMERA_HEIGHT_M, compute_heights, is_usable, preprocess_depth
from climblab_runtime.navigation.sensors import RayScene, SimulatedCamera
from climblab_runtime.terrain.ground import Box, Tile
from depth_images import INTRINSICS, render_floor

UPRIGHT_GRAVITY = np.array([[0.0, 0.0, -1.0]])
FLOOR = Box.from_bounds((-9, 9), (-9, 9), (-1, 0))


@pytest.mark.parametrize("pitch", [0.0, 0.2])
def test_full_image_of_a_floor_with_holes_and_outliers_gives_its_height_at_every_ray(pitch):
    rng = np.random.default_rng(0)
    image = render_floor(0.5, pitch)
    image[rng.random(image.shape) < 0.3] = 0
    image[rng.random(image.shape) < 0.05] = 9000
    image[rng.random(image.shape) < 0.05] = 65535
    image[:, :60] = 0
    grid = preprocess_depth(image, INTRINSICS)
    heights = compute_heights(grid[None], np.array([[np.sin(pitch), 0.0, -np.cos(pitch)]]))
    assert not grid[:, 0].any()
    assert is_usable(grid)
    assert heights == pytest.approx(NOMINAL_CAMERA_HEIGHT_M - 0.5, abs=0.01)


def test_missing_rows_read_as_a_drop_and_a_covered_camera_is_not_usable():
    image = render_floor(0.6)
    image[:120] = 0
    heights = compute_heights(preprocess_depth(image, INTRINSICS)[None], UPRIGHT_GRAVITY)[0]
    assert heights[:2].max() < -0.5 < heights[4:].min()
    assert not is_usable(preprocess_depth(np.full((480, 848), 50, np.uint16)))


@pytest.mark.parametrize(
    ("image", "intrinsics", "message"),
    [
        (np.ones((480, 848), np.float32), None, "must be uint16"),
        (np.ones((4, 4), np.uint16), None, r"at least \(12, 16\)"),
        (np.ones((240, 424), np.uint16), (425.0, 425.0, 424.0, 240.0), "do not fit an image of 424 x 240"),
        (np.ones((480, 848), np.uint16), (np.nan, 425.0, 424.0, 240.0), "do not fit"),
    ],
)
def test_invalid_image_is_refused(image, intrinsics, message):
    with pytest.raises(ValueError, match=message):
        preprocess_depth(image, intrinsics)


def capture_images(tile, errors, count=1, yaw=0.0):
    camera = SimulatedCamera(count, errors, np.random.default_rng(0))
    pose = np.append([0.0, 0.0, 0.9], Rotation.from_euler("z", yaw).as_quat(scalar_first=True))
    scene = RayScene(tile)
    for index in range(count):
        camera.start_episode(index, scene, pose)
    return preprocess_depth(camera.capture_images(np.arange(count)))


def test_simulated_camera_agrees_with_a_full_image_and_sees_a_block_on_its_left():
    block = Box.from_bounds((-9, -0.3), (-9, 9), (0, 0.2))
    (grid,) = capture_images(Tile([FLOOR, block]), CameraErrors(0.0, (0.0, 0.0)), yaw=np.pi / 2)
    expected_grid = preprocess_depth(render_floor(0.9 - 0.26826), INTRINSICS)
    assert grid[:, 6:] == pytest.approx(expected_grid[:, 6:], rel=0.03)
    assert (grid[:6, 0] < 0.75 * expected_grid[:6, 0]).all()


def test_noise_scale_doubles_the_holes_and_the_mount_error_tilts_the_floor():
    single, double = (capture_images(Tile([FLOOR]), CameraErrors(scale), 200) for scale in (1.0, 2.0))
    assert (double == 0).mean() == pytest.approx(2 * (single == 0).mean(), rel=0.15)
    exact, tilted = (capture_images(Tile([FLOOR]), CameraErrors(0.0, (angle, angle)), 20) for angle in (0.0, 3.0))
    exact_spread, tilted_spread = (
        np.ptp(compute_heights(grid, UPRIGHT_GRAVITY.repeat(20, axis=0)), axis=(1, 2)).mean()
        for grid in (exact, tilted)
    )
    assert exact_spread < 0.003
    assert 0.04 < tilted_spread < 0.11
