"""The stair generator of training terrains, evaluation courses and terrain files. Lengths are in meters."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .ground import Box, Pose, Span

TREAD_THICKNESS_M = 0.04
"""Default thickness of a nosing, or of a tread with open risers."""
WINDER_STRIP_DEPTH_M = 0.2
"""The greatest depth of the boxes that make up a tapered step."""


def build_steps(
    edges: Sequence[float] | np.ndarray,
    heights: Sequence[float] | np.ndarray,
    y_span: Span,
    bottom: float,
    nosing: float = 0.0,
    thickness: float = TREAD_THICKNESS_M,
    open_risers: bool = False,
) -> list[Box]:
    """Returns a floor at the lowest of ``heights``, followed by the steps above it.

    A tread with a nosing is one slab on a recessed riser, so that a wheel on it reaches only one box.

    Args:
        edges: The x of the step edges as seen from above, ascending, including both ends of the profile.
        heights: The height of the surface between each pair of ``edges``. They may rise or fall.
        y_span: The extent in y.
        bottom: The z down to which the floor and the risers are solid.
        nosing: How far each tread overhangs its riser.
        thickness: Of a tread that has a nosing or open risers.
        open_risers: Whether to omit the risers.
    """
    floor_height = min(heights)
    risers = np.add(edges, nosing * np.pad(np.sign(np.diff(heights)), 1))
    boxes = [Box.from_bounds((edges[0], edges[-1]), y_span, (bottom, floor_height))]
    for index, height in enumerate(heights):
        if height == floor_height:
            continue
        riser_span = (risers[index], risers[index + 1])
        tread_span = (min(edges[index], riser_span[0]), max(edges[index + 1], riser_span[1]))
        riser_top = height
        if open_risers or tread_span != riser_span:
            riser_top = height - thickness
            boxes.append(Box.from_bounds(tread_span, y_span, (riser_top, height)))
        if not open_risers:
            boxes.append(Box.from_bounds(riser_span, y_span, (bottom, riser_top)))
    return boxes


def build_winders(side_length: float, heights: np.ndarray, bottom: float, nosing: float, thickness: float) -> list[Box]:
    """Returns a floor and tapered steps that ascend counterclockwise about the origin, from the x axis to the y axis.

    Each step is made of strips parallel to its edge. They overlap the next step, and protrude from the square by
    less than ``WINDER_STRIP_DEPTH_M``.

    Args:
        side_length: Of the square that the steps fill, which has a corner at the origin.
        heights: Of the floor, and then of each step.
        bottom: The z down to which the steps are solid.
        nosing: How far each tread overhangs its riser.
        thickness: Of a tread that has a nosing.
    """
    boxes = [Box.from_bounds((0.0, side_length), (0.0, side_length), (bottom, heights[0]))]
    edge_angles = np.linspace(0.0, np.pi / 2, len(heights))
    for index, (start, end) in enumerate(pairwise(edge_angles)):
        # The step's outline, as distances behind its edge and along it.
        angles = np.array([start, np.clip(np.pi / 4, start, end), end])
        radii = side_length / np.maximum(np.cos(angles), np.sin(angles))
        behind = radii * np.sin(angles - start)
        along = radii * np.cos(angles - start)
        strip_count = int(np.ceil(behind.max() / WINDER_STRIP_DEPTH_M))
        for near, far in pairwise(np.linspace(0.0, behind.max(), strip_count + 1)):
            outer = np.interp([near, np.clip(behind[1], near, far), far], behind, along).max()
            y_span = (-outer, -near / np.tan(end - start))
            strip = build_steps(
                [near, near, far], heights[index : index + 2], y_span, bottom, nosing * (near == 0), thickness
            )
            boxes += [box.transform(Pose(yaw=start + np.pi / 2)) for box in strip[1:]]
    return boxes
