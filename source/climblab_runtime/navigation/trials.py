"""The evaluation trials of navigation, for every simulator. See docs/navigation.md."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from climblab_runtime.robots.wheeled_biped.trials import BUILDING_CONDITIONS, StairTrial

from . import buildings
from .buildings import START_DISTANCE_RANGE_M, TILE_SIZE_M, Building
from .camera_errors import CameraErrors

FOLLOWERS = ("policy", "blind", "teacher")
"""What can command the low-level policy: the trained network, the baseline that has no camera, or the teacher."""
MAX_START_HEADING_DEG = 30.0
MAX_START_OFFSET_M = 0.4
HAZARD_HEIGHT_RANGES_M = {"drop": (-0.4, -2.0), "obstacle": (0.35, 2.0)}
STAIRWELL_TIME_LIMIT_S = 80.0
"""Each building has its own, shorter limit."""
HAZARD_DURATION_S = 16.0
"""The approach takes about 6 s of it."""


@dataclass(frozen=True)
class NavigationTrial(StairTrial):
    """Each episode has its own building. ``ground`` is a kind of stairwell or hazard, and ``direction`` its stairs'."""

    direction: str = "up"
    distance: tuple[float, float] = START_DISTANCE_RANGE_M
    max_lateral_offset: float = MAX_START_OFFSET_M
    follower: str = "policy"
    depth_noise: float = 1.0
    """The factor on the trained noise and probabilities of holes."""
    camera_error: float | None = None
    """The angle between the camera and its nominal mount [degrees], or None for the trained range."""

    @property
    def camera_errors(self) -> CameraErrors:
        """The settings of the simulated camera."""
        errors = CameraErrors(self.depth_noise)
        return errors if self.camera_error is None else replace(errors, mount_error_deg=(self.camera_error,) * 2)

    @property
    def size(self) -> float:
        """The side of every building's tile [m]."""
        return TILE_SIZE_M

    def build_tile(self, size: float, rng: np.random.Generator) -> Building:
        """Samples a building."""
        if self.ground in HAZARD_HEIGHT_RANGES_M:
            return buildings.build_hazard(HAZARD_HEIGHT_RANGES_M[self.ground], rng)
        return buildings.build_stairwell(self.ground, self.direction, rng)


_STAIRWELL_TRIALS = {
    kind: [
        NavigationTrial(
            f"{kind} {direction}", kind, direction=direction, seconds=STAIRWELL_TIME_LIMIT_S, **BUILDING_CONDITIONS
        )
        for direction in ("up", "down")
    ]
    for kind in ("quarter", "straight", "half")
}
_HAZARD_TRIALS = [
    NavigationTrial(kind, kind, seconds=HAZARD_DURATION_S, **BUILDING_CONDITIONS) for kind in HAZARD_HEIGHT_RANGES_M
]
_ALL_STAIRWELL_TRIALS = [trial for trials in _STAIRWELL_TRIALS.values() for trial in trials]
COURSES = {
    "stairwells": _ALL_STAIRWELL_TRIALS,
    "hazards": _HAZARD_TRIALS,
    **_STAIRWELL_TRIALS,
    **{trial.course.replace(" ", "_"): [trial] for trial in (*_ALL_STAIRWELL_TRIALS, *_HAZARD_TRIALS)},
}
RESULT_TABLES = (
    {
        "time\ns": "seconds",
        "refused\n%": "refused_pct",
        "rise error\ncm": "rise_error_cm",
        "edge error\ndegrees": "edge_error_deg",
        "closest\nm": "clearance_m",
    },
)
