"""The center line of a route: a polyline that starts at the tile's origin, heading along x. Lengths are in meters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

TURN_RADIUS_M = 0.25
"""The operator starts to turn where an arc of this radius would leave the line for the next segment."""
CORNER_APPROACH_M = 0.4
"""The operator slows down this far before starting to turn."""


class Location(NamedTuple):
    """Points relative to a center line. Each field has one value per point."""

    progress: np.ndarray
    """Distance along the line to its nearest point. On a straight line it is x."""
    lateral_offset: np.ndarray
    """Distance to the left of the nearest segment."""
    heading: np.ndarray
    """Of the nearest segment [rad]."""


class Target(NamedTuple):
    """The segments to steer onto. Each field has one value per point."""

    lateral_offset: np.ndarray
    """Distance to the left of the segment."""
    heading: np.ndarray
    """Of the segment [rad]."""
    is_in_turn: np.ndarray
    is_approaching_corner: np.ndarray


@dataclass(frozen=True)
class CenterLine:
    """The first and the last segment extend without limit."""

    vertices: tuple[tuple[float, float], ...] = ((0.0, 0.0), (1.0, 0.0))
    turns: tuple[tuple[float, float], ...] = ()
    """The progress at the start and the end of each turning landing or set of winders."""

    @cached_property
    def _segments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The start point, the heading and the progress at the start, of each segment."""
        vertices = np.array(self.vertices)
        x, y = np.diff(vertices, axis=0).T
        return vertices[:-1], np.arctan2(y, x), np.append(0.0, np.hypot(x, y).cumsum()[:-1])

    def locate(self, points: np.ndarray) -> Location:
        """Projects ``points``, shape (point_count, 2), onto the nearest segment."""
        _, headings, starts = self._segments
        along, across = self._project(points)
        clipped = along.clip(np.append(-np.inf, 0.0 * starts[1:]), np.append(np.diff(starts), np.inf))
        nearest = np.hypot(along - clipped, across).argmin(axis=1)
        rows = np.arange(len(points))
        return Location(starts[nearest] + clipped[rows, nearest], across[rows, nearest], headings[nearest])

    def select_target(self, points: np.ndarray, progress: np.ndarray, direction: np.ndarray) -> Target:
        """Selects the segment to steer onto, which near a corner is the one after it.

        Args:
            points: Shape (point_count, 2).
            progress: Of ``points``, from :meth:`locate`.
            direction: 1 for travel forward along the line, and -1 for travel in reverse.
        """
        _, headings, starts = self._segments
        lead = TURN_RADIUS_M * np.abs(np.tan(np.diff(headings) / 2))
        to_corners = starts[1:] - direction[:, None] * lead - progress[:, None]
        target = (to_corners <= 0).sum(axis=1)
        ahead = to_corners * direction[:, None]
        is_approaching = ((ahead > 0) & (ahead < CORNER_APPROACH_M)).any(axis=1)
        turn_starts, turn_ends = np.reshape(self.turns, (-1, 2)).T
        is_in_turn = ((progress[:, None] > turn_starts) & (progress[:, None] < turn_ends)).any(axis=1)
        lateral_offset = self._project(points)[1][np.arange(len(points)), target]
        return Target(lateral_offset, headings[target], is_in_turn, is_approaching)

    def _project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the coordinates of each point along and across each segment."""
        origins, headings, _ = self._segments
        x = points[:, :1] - origins[:, 0]
        y = points[:, 1:] - origins[:, 1]
        cos = np.cos(headings)
        sin = np.sin(headings)
        return x * cos + y * sin, y * cos - x * sin
