"""Analytic depth images of the Tron1's camera. The ROS 2 tests' driver imports this, so it needs only NumPy."""

import numpy as np

INTRINSICS = (425.0, 425.0, 420.0, 243.0)
CAMERA_PITCH_RAD = 1.0638


def render_floor(camera_height, base_pitch=0.0):
    """Returns an 848 x 480 image of a level floor ``camera_height`` meters below the camera."""
    _, fy, _, cy = INTRINSICS
    pitch = CAMERA_PITCH_RAD + base_pitch
    depths = camera_height / (np.sin(pitch) + np.cos(pitch) * (np.arange(480) - cy) / fy)
    return np.tile(np.round(1000 * depths[:, None]).astype(np.uint16), 848)
