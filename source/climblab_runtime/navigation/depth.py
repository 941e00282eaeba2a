"""The Tron1's depth camera, and the preprocessing of its images. This module imports only NumPy."""

from __future__ import annotations

import math

import numpy as np

CAMERA_POSITION_M = (0.13223, 0.0222, -0.26826)
"""In the base's frame, from LimX's URDF."""
CAMERA_PITCH_RAD = 1.0638
"""Downward from the base's x axis."""
FIELD_OF_VIEW_DEG = (87.0, 58.0)
"""Horizontal and vertical, of a RealSense D435i."""
GRID_SHAPE = (12, 16)
"""The rows and columns of rays that the policy reads, from the image's top left."""
DEPTH_RANGE_M = (0.2, 3.0)
"""A smaller depth is a hole, and a larger one is clipped."""
PATCH_STRIDE_FRACTION = 1 / 400
"""Each ray reads 5 x 5 pixels, which are this fraction of the image's width apart."""
MAX_HOLE_FRACTION = 0.6
"""A grid with more holes is not usable."""
NOMINAL_CAMERA_HEIGHT_M = 0.62
MAX_HEIGHT_M = 0.8
"""Heights are clipped to this far above and below the nominal floor."""

_HALF_EXTENTS = np.tan(np.radians(FIELD_OF_VIEW_DEG) / 2)
_RIGHT, _DOWN = np.meshgrid(
    *(
        extent * np.linspace(-1, 1, 2 * count + 1)[1::2]
        for extent, count in zip(_HALF_EXTENTS, GRID_SHAPE[::-1], strict=True)
    )
)
_COS, _SIN = math.cos(CAMERA_PITCH_RAD), math.sin(CAMERA_PITCH_RAD)
RAY_VECTORS = np.stack([_COS - _SIN * _DOWN, -_RIGHT, -_SIN - _COS * _DOWN], axis=-1)
"""From the camera to each ray's point at a depth of 1 m, in the base's frame. Shape (*GRID_SHAPE, 3)."""


def preprocess_depth(image: np.ndarray, intrinsics: tuple[float, float, float, float] | None = None) -> np.ndarray:
    """Returns the median valid depth around each ray [mm], or 0 for a hole, as uint16 of shape (..., *GRID_SHAPE).

    Args:
        image: Depth along the optical axis [mm], as uint16 of shape (..., height, width). 0 and 65535 are holes.
        intrinsics: fx, fy, cx and cy [pixels]. By default, the image spans ``FIELD_OF_VIEW_DEG``.

    Raises:
        ValueError: If ``image`` has another type or is smaller than the grid, or if ``intrinsics`` are invalid.
    """
    if image.dtype != np.uint16 or image.ndim < 2 or np.less(image.shape[-2:], GRID_SHAPE).any():
        raise ValueError(f"a depth image must be uint16 and at least {GRID_SHAPE}, not {image.dtype} {image.shape}")
    height, width = image.shape[-2:]
    fx, fy, cx, cy = intrinsics or (*(width, height) / _HALF_EXTENTS / 2, (width - 1) / 2, (height - 1) / 2)
    if not (0 < fx < 1e6 and 0 < fy < 1e6 and 0 < cx < width and 0 < cy < height):
        raise ValueError(f"the intrinsics {intrinsics} do not fit an image of {width} x {height} pixels")
    offsets = np.unique(np.arange(-2, 3) * round(PATCH_STRIDE_FRACTION * width))
    rows = np.rint(cy + fy * _DOWN).astype(int)[..., None] + offsets.repeat(len(offsets))
    columns = np.rint(cx + fx * _RIGHT).astype(int)[..., None] + np.tile(offsets, len(offsets))
    patches = image[..., rows.clip(0, height - 1), columns.clip(0, width - 1)]
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    is_valid = is_inside & (patches >= 1000 * DEPTH_RANGE_M[0]) & (patches < np.iinfo(np.uint16).max)
    # Holes sort first, and a patch without a valid pixel selects its last hole.
    median_indices = patches.shape[-1] - 1 - is_valid.sum(axis=-1, keepdims=True) // 2
    medians = np.take_along_axis(np.sort(patches * is_valid), median_indices, axis=-1)[..., 0]
    return np.minimum(medians, round(1000 * DEPTH_RANGE_M[1]))


def is_usable(grid: np.ndarray) -> np.ndarray:
    """Returns whether each ``grid`` from :func:`preprocess_depth` has few enough holes."""
    return (grid == 0).mean(axis=(-2, -1)) <= MAX_HOLE_FRACTION


def compute_heights(grid: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """Returns each ray's height above the nominal floor [m], shape (robot_count, *GRID_SHAPE).

    A hole takes the height of the nearest valid ray in its row, and a row of holes reads as a drop.

    Args:
        grid: From :func:`preprocess_depth`, shape (robot_count, *GRID_SHAPE).
        gravity: Its direction in the base's frame, shape (robot_count, 3).
    """
    heights = NOMINAL_CAMERA_HEIGHT_M - grid / 1000 * np.einsum("rci,ni->nrc", RAY_VECTORS, gravity)
    heights = np.where(grid == 0, -MAX_HEIGHT_M, heights).clip(-MAX_HEIGHT_M, MAX_HEIGHT_M)
    columns = np.arange(GRID_SHAPE[1], dtype=np.int8)
    distances = np.abs(columns - columns[:, None]) + np.int8(GRID_SHAPE[1]) * (grid == 0)[..., None, :]
    return np.take_along_axis(heights, distances.argmin(axis=-1), axis=-1)
