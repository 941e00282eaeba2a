"""The transformable-wheel robot's evaluation trials, for every simulator. See docs/transformwheel.md."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.terrain import courses
from climblab_runtime.terrain.ground import Tile

OBSTACLE_START_M = 1.0
"""From the robot's initial position to the step's face."""
STEP_DEPTH_M = 0.4
"""From the step's face to its far edge."""
TRACK_WIDTH_M = 0.17
"""From the left wheels to the right."""
HEADING_ERROR_DEG = 10.0
"""The largest initial heading error."""
MAX_SPEED_M_S = 0.2
"""The largest commanded speed."""


@dataclass(frozen=True)
class StepTrial(Trial):
    """A single step to cross, or level ground."""

    ground: str = "step"
    speed: float = MAX_SPEED_M_S
    yaw_rate: float | None = 0.0
    opposite_rise_ratio: float = 1.0
    """The step's height under the other side's wheels, as a fraction of ``rise``."""
    legs_locked: bool = False
    """Whether the legs are held stowed, whatever the policy outputs."""
    has_dead_motor: bool = False
    """Whether one random wheel motor of each robot has no torque."""

    @property
    def size(self) -> float:
        """The side of a tile that contains the course [m]."""
        return 2 * float(np.ceil(abs(self.speed) * self.seconds + 1.0)) if self.is_flat else 6.0

    def build_tile(self, size: float, rng: np.random.Generator) -> Tile:
        """Returns the course on a tile of side ``size``."""
        if self.is_flat:
            return courses.build_flat(size)
        return courses.build_step(
            size, OBSTACLE_START_M, STEP_DEPTH_M, (self.rise, self.opposite_rise_ratio * self.rise), TRACK_WIDTH_M
        )


_STAND_TRIAL = StepTrial("stand", "flat", speed=0.0)
COURSES: dict[str, list[StepTrial]] = {
    "step": [StepTrial("step", rise=cm / 100) for cm in range(3, 9)],
    "locked": [StepTrial("legs locked in", rise=0.05, legs_locked=True)],
    "dead_motor": [StepTrial("dead motor", rise=0.05, has_dead_motor=True)],
    "asymmetric": [
        StepTrial("one side", rise=0.05, opposite_rise_ratio=0.0),
        StepTrial("unequal", rise=0.05, opposite_rise_ratio=0.5),
        StepTrial("angled", rise=0.05, oblique=30.0),
    ],
    "flat": [
        _STAND_TRIAL,
        *(replace(_STAND_TRIAL, course=f"roll {speed:+} m/s", speed=speed, seconds=6.0) for speed in (0.15, -0.15)),
        *(replace(_STAND_TRIAL, course=f"turn {rate:+} rad/s", yaw_rate=rate, seconds=6.0) for rate in (0.6, -0.6)),
    ],
}
ADJUSTABLE_FIELDS = {name: () if name == "flat" else ("rise", "speed") for name in COURSES}
RESULT_TABLES = (
    {
        "time\ns": "seconds",
        "energy\nJ": "energy_j",
        "legs out\nflat %": "flat_extension_pct",
        "legs out\nstep %": "step_extension_pct",
        "yaw\nrad/s": "yaw_rate_rms",
        "left-right\nrad/s": "left_right_speed_rms",
        "pitch\ndegrees": "pitch_rms_deg",
        "heave\ncm/s": "vertical_speed_rms_cm_s",
        "front-back\nrad/s": "front_back_speed_rms",
    },
    {
        "speed error\nm/s": "speed_error",
        "yaw error\nrad/s": "yaw_rate_error",
        "legs out\n%": "flat_extension_pct",
        "moved\nm": "drift_m",
        "cost of\ntransport": "cost_of_transport",
    },
)
"""From column heading to result field: for the step, and for level ground."""
