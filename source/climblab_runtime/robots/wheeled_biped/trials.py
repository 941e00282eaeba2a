"""The evaluation trials of wheeled bipeds, for every simulator. See docs/evaluation.md."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.terrain import courses
from climblab_runtime.terrain.ground import Tile
from climblab_runtime.terrain.terrain_file import Terrain

from . import building, randomization
from .scaling import TRON1_SCALE, TaskScale

OBSTACLE_START_M = 2.0
"""From a tile's center to its first obstacle."""
FINISH_DISTANCE_M = 0.6
"""Both wheels must get this far past the last obstacle."""
HEADING_ERROR_DEG = 5.0
"""The largest initial heading error."""
MAX_TILT_DEG = 60.0
"""A larger tilt is a failure."""
REVERSE_SPEED_M_S = -0.4
"""Of a timed command to reverse."""
MAX_COMMAND_COUNT = 8
"""The limit of timed commands in a trial."""
OBSTACLE_RANGE_M = 0.4
"""A robot whose base is this close to an obstacle has reached it."""
OBSTACLE_DURATION_S = 10.0
"""How long a robot is driven at an obstacle after reaching it."""
QUARTER_TURN_DURATION_S = 4.0
"""The time that is allowed for each quarter turn, in addition to that for its length."""
CARGO_POSITION_M = (0.0, 0.0, 0.1)
"""Of a trial's ``cargo``, in the base's frame."""
DEFAULT_SPEED_M_S = 0.5
RISE_RESOLUTION_M = 0.005
"""Scaled rises are multiples of this."""
BUILDING_CONDITIONS: dict[str, Any] = {
    "friction_range": (0.4, 1.0),
    "leg_torque_limit": 60.0,
    "pushes": False,
    "follows_center_line": True,
}
"""The fields in which the building course's trials differ from the others."""


class TimedCommand(NamedTuple):
    """A speed [m/s] that replaces the trial's own for a duration [s]."""

    speed: float
    duration: float


@dataclass(frozen=True)
class StairTrial(Trial):
    """A course, with the conditions and commands under which a wheeled biped drives it."""

    ground: str = "flight"
    speed: float = DEFAULT_SPEED_M_S
    tread: float = 0.4
    steps: int = 6
    open_tread_thickness: float | None = None
    slope_deg: float = 0.0
    roughness: float = 0.0
    hole_side: int = 0
    """Which wheel a hole lies under: 0 for the left, 1 for the right."""
    distance: tuple[float, float] = (0.8, 1.2)
    """The range of the initial distance from the leading wheel's center to the first obstacle [m]."""
    max_lateral_offset: float = 0.0
    """Of the initial position [m]."""
    terrain: Terrain | None = None
    friction: float | None = None
    """Replaces the sampled coefficient."""
    payload: float = 0.0
    """Added to the sampled payload [kg]."""
    cargo: float = 0.0
    """If not zero, a point mass at ``cargo_position`` that replaces the sampled payload [kg]."""
    friction_range: tuple[float, float] | None = None
    """Replaces Table III's range, unless ``friction`` is given."""
    leg_torque_limit: float = np.inf
    """Of the leg drives, if it is below the robot's own [N m]. The controller is unaware of it."""
    torque_fraction: float = 1.0
    """The fraction of each torque limit that the controller uses."""
    pushes: bool | None = None
    """None for pushes as part of Table III, and then only on ground with obstacles."""
    follows_center_line: bool = False
    """If not, the operator holds the initial heading."""
    commands: tuple[TimedCommand, ...] = ()
    commands_at: float | None = None
    """Where ``commands`` start, from the first section [m]. None is a random moment in mid-flight; -inf is at once."""
    must_finish: bool = True
    """If not, success is to stay upright until the end of ``commands``."""
    max_displacement: float = np.inf
    """From the start, during ``commands`` [m]."""
    scale: TaskScale = TRON1_SCALE
    """The robot's. The other fields already include it, and the properties apply it to the protocol's constants."""

    @property
    def push_speed(self) -> float:
        """The largest change of velocity in a push, on each horizontal axis [m/s]."""
        return self.scale.speed * randomization.PUSH_SPEED_M_S

    @property
    def payload_range(self) -> tuple[float, float]:
        """The range of the sampled payload [kg]."""
        low, high = randomization.PAYLOAD_RANGE_KG
        return self.scale.payload * low, self.scale.payload * high

    @property
    def cargo_position(self) -> tuple[float, float, float]:
        """Of ``cargo``, in the base's frame [m]."""
        x, y, z = (self.scale.length * coordinate for coordinate in CARGO_POSITION_M)
        return x, y, z

    @property
    def has_pushes(self) -> bool:
        """Whether the robot is pushed in evaluation."""
        return not self.is_flat if self.pushes is None else self.pushes

    def disable_default_pushes(self) -> StairTrial:
        """Returns this trial with pushes only if it asks for them."""
        return replace(self, pushes=bool(self.pushes))

    @property
    def expected_duration(self) -> float:
        """An estimate of an episode's length, for scheduling [s]."""
        if not self.terrain:
            return self.seconds
        distance = self.distance[1] + (
            self.terrain.length + self.scale.length * FINISH_DISTANCE_M if self.must_finish else self.terrain.length / 2
        )
        travel_time = distance / self.speed if self.speed else 0.0
        turn_time = QUARTER_TURN_DURATION_S * self.terrain.quarter_turn_count
        return min(travel_time + turn_time + sum(command.duration for command in self.commands), self.seconds)

    @property
    def size(self) -> float:
        """The side of a tile that contains the course [m]."""
        if self.terrain:
            distances = np.array([speed * duration for speed, duration in self.commands])
            # A robot that need not finish goes on past the last section, and any robot may reverse past the first.
            overrun = 0.0 if self.must_finish else np.ceil(distances.clip(min=0.0).sum())
            return float(
                max(
                    self.terrain.compute_tile_size(OBSTACLE_START_M) + 2 * overrun,
                    2 * np.ceil(1.0 - distances.clip(max=0.0).sum()),
                )
            )
        # Level ground has a margin for a robot that exceeds the commanded speed.
        length = (abs(self.speed) + 0.2) * self.seconds if self.is_flat else OBSTACLE_START_M + self.tread * self.steps
        return 2 * float(np.ceil(max(length, OBSTACLE_START_M + 4.0) + 2.0))

    def build_tile(self, size: float, rng: np.random.Generator) -> Tile:
        """Returns the course on a tile of side ``size``."""
        if self.terrain:
            return self.terrain.build_tile(size, OBSTACLE_START_M)
        grade = np.tan(np.radians(self.slope_deg))
        match self.ground:
            case "flight":
                return courses.build_flight(
                    size, OBSTACLE_START_M, [self.rise] * self.steps, self.tread, self.open_tread_thickness
                )
            case "hole":
                return courses.build_holes(
                    size, OBSTACLE_START_M, self.rise, 0.4, [(-0.4, 0.0) if self.hole_side else (0.0, 0.4)]
                )
            case "slope" if self.roughness:
                return courses.build_rough_slope(size, OBSTACLE_START_M, 3.0, grade, self.roughness, rng)
            case "slope":
                return courses.build_slope(size, OBSTACLE_START_M, 3.0, grade)
            case "blocks":
                return courses.build_blocks(size, OBSTACLE_START_M, 4.0, (self.rise / 3, self.rise), rng)
        return courses.build_flat(size)


CONDITION_VALUES = {
    "speed": (0.2, 0.35, 0.5, 0.75, 1.0),
    "oblique": (0.0, 10.0, 20.0, 30.0, 45.0),
    "friction": (0.2, 0.3, 0.4, 0.6, 1.0),
    "payload": (0.0, 2.0, 4.0, 6.0, 9.0),
}
"""The values that each condition takes in turn, to find where a policy stops working."""


def scale_trial(trial: StairTrial, scale: TaskScale) -> StairTrial:
    """Returns the Tron1's ``trial`` for a robot of ``scale``. Treads, and the geometry of ``terrain``, stay."""
    travel_time = 0.0 if trial.is_flat else trial.seconds - sum(command.duration for command in trial.commands)
    return replace(
        trial,
        course=re.sub(r"[\d.]+(?= m/s)", lambda match: _format_speed(match[0], scale), trial.course),
        rise=scale_rise(trial.rise, scale),
        speed=scale.speed * trial.speed,
        seconds=trial.seconds + travel_time * (1 / scale.speed - 1),
        open_tread_thickness=trial.open_tread_thickness and scale.step_height * trial.open_tread_thickness,
        roughness=scale.step_height * trial.roughness,
        cargo=scale.mass * trial.cargo,
        leg_torque_limit=scale.torque * trial.leg_torque_limit,
        commands=tuple(command._replace(speed=scale.speed * command.speed) for command in trial.commands),
        max_displacement=scale.length * trial.max_displacement,
        scale=scale,
    )


def _format_speed(text: str, scale: TaskScale) -> str:
    return text if scale.speed == 1.0 else f"{scale.speed * float(text):.3g}"


def scale_rise(rise: float, scale: TaskScale) -> float:
    """Returns the Tron1's ``rise`` [m] for a robot of ``scale``."""
    if scale.step_height == 1.0:
        return rise
    return round(RISE_RESOLUTION_M * round(scale.step_height * rise / RISE_RESOLUTION_M), 6)


def scale_courses(scale: TaskScale) -> dict[str, list[StairTrial]]:
    """Returns ``COURSES`` for a robot of ``scale``. Its closed flights include one whose rise is its wheels' radius."""
    scaled = {name: [scale_trial(trial, scale) for trial in trials] for name, trials in COURSES.items()}
    if scale.wheel_radius_m:
        rises = {round(scale.wheel_radius_m, 3), *(trial.rise for trial in scaled["closed"])}
        scaled["closed"] = [replace(scaled["closed"][0], rise=rise) for rise in sorted(rises)]
    return scaled


def create_terrain_trial(
    terrain: Terrain, speed: float | None = None, scale: TaskScale = TRON1_SCALE, **changes: Any
) -> StairTrial:
    """Returns the trial on a terrain file, with ``changes`` to its fields. The default ``speed`` follows ``scale``.

    The time limit is in proportion to the closed flight's, which has 20 s for 3.6 m at 0.5 m/s.
    """
    speed = speed or scale.speed * DEFAULT_SPEED_M_S
    seconds = max(20.0, round(10 * (terrain.length + 1.2) / 3.6 / speed))
    trial = StairTrial(
        terrain.name,
        "file",
        speed=speed,
        seconds=seconds + QUARTER_TURN_DURATION_S * terrain.quarter_turn_count,
        terrain=terrain,
        friction=terrain.friction,
        follows_center_line=terrain.width is not None,
        scale=scale,
    )
    if terrain.ends_at_obstacle:
        trial = add_commands(trial, (TimedCommand(speed, OBSTACLE_DURATION_S),), terrain.length - OBSTACLE_RANGE_M)
        trial = replace(trial, must_finish=False)
    return replace(trial, **changes)


def add_commands(trial: StairTrial, commands: tuple[TimedCommand, ...], at: float | None = None) -> StairTrial:
    """Returns ``trial`` with timed commands and time for them. If the last is to reverse, it need not finish."""
    must_finish = commands[-1].speed >= 0
    reversed_distance = sum(-speed * duration for speed, duration in commands if speed < 0)
    extra_time = sum(command.duration for command in commands) + must_finish * 2 * reversed_distance / trial.speed
    return replace(
        trial, commands=commands, commands_at=at, must_finish=must_finish, seconds=trial.seconds + extra_time
    )


def create_condition_trials(terrain: Terrain, scale: TaskScale = TRON1_SCALE) -> list[StairTrial]:
    """Returns one trial on ``terrain`` for each of ``CONDITION_VALUES``. The default friction is 0.6.

    A narrow flight has no oblique approaches, which would only lead off its side.
    """
    is_narrow = terrain.width or any(section.flight and section.flight.width for section in terrain.sections)
    defaults: dict[str, Any] = {"friction": terrain.friction or 0.6}
    factors = {"speed": scale.speed, "payload": scale.payload}
    return [
        replace(create_terrain_trial(terrain, scale=scale, **defaults | {name: value}), course=f"{name} = {value:g}")
        for name, values in CONDITION_VALUES.items()
        for unscaled_value in values[: 1 if is_narrow and name == "oblique" else None]
        for value in [round(factors.get(name, 1.0) * unscaled_value, 2)]
    ]


def _create_building_trial(name: str, terrain: Terrain, **changes: Any) -> StairTrial:
    return create_terrain_trial(terrain, course=name, **BUILDING_CONDITIONS | changes)


def _create_up_down_trials(name: str, build_terrain: Callable[[str], Terrain], **changes: Any) -> list[StairTrial]:
    return [
        _create_building_trial(f"{name} {direction}", build_terrain(direction), **changes)
        for direction in ("up", "down")
    ]


def _create_timed_command_trials(name: str, speed: float) -> list[StairTrial]:
    return [
        add_commands(trial, (TimedCommand(speed, 10.0),))
        for trial in _create_up_down_trials(name, building.build_long_flight)
    ]


_PARK_TRIAL = replace(
    _create_building_trial("park", building.build_long_flight("down")),
    speed=0.0,
    seconds=60.0,
    distance=(0.6, 0.6),
    commands=(TimedCommand(0.0, 60.0),),
    commands_at=-np.inf,
    must_finish=False,
    max_displacement=0.2,
)
SCENARIOS = {
    "storey": _create_up_down_trials("storey", building.build_storey),
    "loaded": _create_up_down_trials("loaded", building.build_storey, cargo=5.0),
    "house": _create_up_down_trials("house", building.build_house),
    "stop": _create_timed_command_trials("stop", 0.0),
    "reverse": _create_timed_command_trials("reverse", REVERSE_SPEED_M_S),
    "park": [_PARK_TRIAL],
    "obstacle": [
        *(
            _create_building_trial(f"obstacle {height_cm} cm", building.build_obstacle(height_cm))
            for height_cm in (35, 45, 60)
        ),
        _create_building_trial("obstacle wall", building.build_obstacle(200)),
    ],
    "pushed": _create_up_down_trials("pushed", building.build_storey, pushes=True),
    "slippery": _create_up_down_trials("slippery", building.build_storey, friction_range=(0.3, 0.4)),
}
"""The trials of each scenario of the building course."""
_BUILDING_TRIALS = [trial for trials in SCENARIOS.values() for trial in trials]
_STAND_TRIAL = StairTrial("stand", "flat", speed=0.0, yaw_rate=0.0)
COURSES: dict[str, list[StairTrial]] = {
    "closed": [StairTrial("closed", rise=cm / 100) for cm in (8, 10, 12, 15, 18, 20, 22, 25, 28, 30)],
    "open": [StairTrial("open", rise=0.20, open_tread_thickness=0.04)],
    "down": [StairTrial("down", rise=-0.18)],
    "hole": [
        StairTrial(f"hole, {name}", "hole", rise=0.10, hole_side=side) for side, name in enumerate(["left", "right"])
    ],
    "oblique": [StairTrial("oblique", rise=0.15, oblique=30.0)],
    "narrow": [StairTrial("narrow", rise=0.17, tread=0.28)],
    "slope": [
        StairTrial(f"{surface} {direction}", "slope", slope_deg=slope_deg, roughness=roughness, max_lateral_offset=3.0)
        for surface, roughness in (("slope", 0.0), ("rough slope", 0.03))
        for direction, slope_deg in (("up", 15.0), ("down", -15.0))
    ],
    "blocks": [StairTrial("blocks", "blocks", rise=0.15, max_lateral_offset=5.0)],
    "varied": [
        StairTrial("one step", rise=0.18, steps=1),
        StairTrial("12 steps", rise=0.18, steps=12, tread=0.3),
        StairTrial("at 0.3 m/s", rise=0.18, speed=0.3),
        StairTrial("at 1 m/s", rise=0.18, speed=1.0),
        StairTrial("from the riser", rise=0.18, distance=(0.0, 0.0)),
    ],
    "level": [StairTrial("level", "flat", seconds=10.0)],
    "flat": [
        _STAND_TRIAL,
        *(replace(_STAND_TRIAL, course=f"roll {speed:+} m/s", speed=speed, seconds=6.0) for speed in (1.0, -1.0)),
        *(replace(_STAND_TRIAL, course=f"turn {rate:+} rad/s", yaw_rate=rate, seconds=6.0) for rate in (0.6, -0.6)),
    ],
    "building": _BUILDING_TRIALS,
    **SCENARIOS,
    **{trial.course.replace(" ", "_"): [trial] for trial in _BUILDING_TRIALS},
}
ADJUSTABLE_FIELDS = dict.fromkeys(COURSES, ("rise", "tread", "steps", "speed")) | {
    **{name: () for name, trials in COURSES.items() if trials[0].terrain},
    "hole": ("rise", "speed"),
    "blocks": ("rise", "speed"),
    "slope": ("speed",),
    "level": ("speed",),
    "varied": ("rise",),
    "flat": (),
}
"""The fields that the command line may change without contradicting the course's name."""
RESULT_TABLES = (
    {
        "left\nleads %": "left_lead_pct",
        "time\ns": "seconds",
        "leg\nN m": "peak_leg_torque",
        "leg\nrad/s": "peak_leg_speed",
        "wheel\nrad/s": "peak_wheel_speed",
        "wheel\nN": "peak_wheel_force",
        "in air\n%": "airborne_pct",
        "legs\ntouch %": "leg_contact_pct",
        "legs\ncross %": "legs_crossed_pct",
        "wall\ntouch %": "wall_contact_pct",
        "steps\nmoved": "steps_moved",
        "drift\nm": "drift_m",
        "cost of\ntransport": "cost_of_transport",
    },
    {
        "speed error\nm/s": "speed_error",
        "yaw error\nrad/s": "yaw_rate_error",
        "wheel\nlifted %": "wheel_lifted_pct",
        "moved\nm": "drift_m",
        "cost of\ntransport": "cost_of_transport",
    },
)
"""From column heading to result field: for courses with obstacles, and for level ground."""
