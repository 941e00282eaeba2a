"""Scores and summarizes the episodes of wheeled bipeds, in every simulator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from climblab_runtime.evaluation.outcomes import (
    BAD_ORIENTATION,
    BASE_CONTACT,
    MOVED_TOO_FAR,
    OFF_ROUTE,
    RECORD_FIELDS,
    SUCCESS,
    EpisodeScorer,
    compute_medians,
    summarize_outcomes,
)
from climblab_runtime.evaluation.trial import EVALUATION_SEED, Trial
from climblab_runtime.terrain.center_line import Location, Target
from climblab_runtime.terrain.ground import Tile

from .contacts import CONTACT_FORCE_N, is_supported
from .operator import OPERATOR_FIELDS, is_in_timed_command, schedule_speed, start_commands, update_commands
from .trials import FINISH_DISTANCE_M, MAX_TILT_DEG, OBSTACLE_RANGE_M, StairTrial

TIRE_WIDTH_M = 0.05
"""Wheels whose centers are closer than this, sideways, have crossed."""
MAX_FALLEN_BASE_HEIGHT_M = 0.3
"""A base that touches the floor has its origin lower than this."""
WALL_FORCE_N = 5.0
"""A link touches a wall if it is pushed towards the center line by more than this."""
WALL_RANGE_M = 0.35
"""No link reaches a wall that is further than this from the base."""
STOP_STEP_RANGE = (-2.0, 1.0)
"""How many steps down (negative) and up a robot may move during a stop."""
PEAK_NAMES = ("leg_torque", "wheel_torque", "leg_speed", "wheel_speed", "wheel_force")
"""The quantities in a record's ``peaks``."""
CONTACT_STATES = ("airborne", "wheel_lifted", "leg_contact")
"""The states in a record's ``contact_durations``."""
NO_LEAD, LEFT_LEAD, RIGHT_LEAD = range(3)
"""A record's ``lead``: which wheel passed the first obstacle first."""
NO_ROUTE = -1
"""The ``route`` of a record whose tile is not from a terrain file."""
RECORD_DTYPE = np.dtype(
    [
        *RECORD_FIELDS,
        *OPERATOR_FIELDS,
        ("lead", int),
        ("has_crossed_legs", bool),
        ("peaks", float, len(PEAK_NAMES)),
        ("contact_durations", float, len(CONTACT_STATES)),
        ("route", int),  # index of the tile in the scorer's list
        ("has_walls", bool),
        ("obstacle_floor", float),  # NaN without an obstacle
        ("touched_wall", bool),
        ("length_scale", float),
        ("must_finish", bool),
        ("max_displacement", float),
        ("peak_displacement", float),
        ("initial_step", float),  # at the start of the current timed command
        ("steps_moved", float),
    ]
)


class Sample(NamedTuple):
    """The robots' state after a policy step, in SI units, with one row per robot and joints in hardware order."""

    wheel_positions: np.ndarray
    """Both wheels' centers in x and y, from the tile's center."""
    track_width: np.ndarray
    """How far the left wheel's center is to the left of the right one's."""
    tilt_cosine: np.ndarray
    """The cosine of the base's tilt."""
    speed: np.ndarray
    yaw_rate: np.ndarray
    torques: np.ndarray
    joint_speeds: np.ndarray
    forces: np.ndarray
    """The normal force on the base, then on each link of the left leg and of the right."""
    position: np.ndarray
    """The base's origin in x, y and z, from the tile's center."""
    heading: np.ndarray
    ground_forces: np.ndarray
    """Like ``forces``, but as vectors in the world's frame, and without contacts between links."""


class _RouteState(NamedTuple):
    """Where robots are on their routes. Columns are the left wheel, the right wheel and the base."""

    location: Location
    edge_distance: np.ndarray
    """To the nearer side of the route, negative beyond it."""
    step: np.ndarray
    """Steps up minus steps down between the start and a wheel's center, as the mean of both wheels."""


class StairScorer(EpisodeScorer):
    """Also runs the operator: after each update, ``commands`` has the commands for the next step."""

    record_dtype = RECORD_DTYPE

    def __init__(self, num_envs: int, dt: float) -> None:
        super().__init__(num_envs, dt)
        self._routes: list[Tile] = []

    @property
    def commands(self) -> np.ndarray:
        """The operator's forward speed, sideways speed and yaw rate, shape (num_envs, 3)."""
        return self.records["command"]

    def start_episodes(
        self,
        env_ids: np.ndarray,
        trial: Trial,
        tile: Tile,
        masses: np.ndarray | float,
        heading: np.ndarray | float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> None:
        """Starts episodes. ``heading`` is the one to hold [rad], and ``rng`` samples the start of timed commands."""
        assert isinstance(trial, StairTrial)
        super().start_episodes(env_ids, trial, tile, masses)
        records = self.records[env_ids]
        start_commands(records, trial, heading, rng or np.random.default_rng(EVALUATION_SEED))
        records["route"] = self._register_route(tile) if trial.terrain else NO_ROUTE
        records["has_walls"] = bool(tile.walls) or tile.obstacle_floor is not None
        records["obstacle_floor"] = np.nan if tile.obstacle_floor is None else tile.obstacle_floor
        records["length_scale"] = trial.scale.length
        records["must_finish"] = trial.must_finish
        records["max_displacement"] = trial.max_displacement
        self.records[env_ids] = records

    def _register_route(self, tile: Tile) -> int:
        if not any(route is tile for route in self._routes):
            self._routes.append(tile)
        return [route is tile for route in self._routes].index(True)

    def _evaluate_outcomes(self, records: np.ndarray, sample: Sample) -> dict[int, np.ndarray]:
        groups = [
            (self._routes[index], records["route"] == index) for index in set(records["route"].tolist()) - {NO_ROUTE}
        ]
        state = _locate_on_routes(groups, sample)
        wheel_progress = state.location.progress[:, :2]
        self._measure_gait(records, sample, wheel_progress)
        moved_too_far = self._measure_displacement(records, sample, state)
        self._run_operator(records, sample, groups, state)

        base_contact = _classify_contacts(records, sample, state)
        has_bad_orientation = sample.tilt_cosine < np.cos(np.radians(MAX_TILT_DEG))
        is_beyond_edge = state.edge_distance < 0
        has_finished = (
            wheel_progress.min(axis=1) > records["obstacle_end"] + records["length_scale"] * FINISH_DISTANCE_M
        )
        return {
            OFF_ROUTE: is_beyond_edge[:, 2] | (is_beyond_edge.any(axis=1) & (base_contact | has_bad_orientation)),
            BASE_CONTACT: base_contact,
            BAD_ORIENTATION: has_bad_orientation,
            MOVED_TOO_FAR: moved_too_far,
            SUCCESS: np.where(
                records["must_finish"], has_finished, records["command_index"] == records["command_count"]
            ),
        }

    def _run_operator(
        self, records: np.ndarray, sample: Sample, groups: list[tuple[Tile, np.ndarray]], state: _RouteState
    ) -> None:
        progress = state.location.progress[:, 2]
        previous_index = records["command_index"].copy()
        speed = schedule_speed(records, progress, self._dt)
        np.copyto(records["initial_step"], state.step, where=records["command_index"] != previous_index)
        target = Target(sample.position[:, 1].copy(), np.zeros(len(records)), *np.zeros((2, len(records)), bool))
        for tile, rows in groups:
            if tile.center_line.turns:
                direction = np.where(speed[rows] < 0, -1.0, 1.0)
                selected = tile.center_line.select_target(sample.position[rows, :2], progress[rows], direction)
                for column, values in zip(target, selected, strict=True):
                    column[rows] = values
        update_commands(records, speed, sample.heading, target)

    def _measure_displacement(self, records: np.ndarray, sample: Sample, state: _RouteState) -> np.ndarray:
        """Returns which robots have moved further than their trial allows under the last step's command."""
        np.copyto(
            records["drift"], np.abs(state.location.lateral_offset[:, 2]), where=np.isnan(records["held_heading"])
        )
        # An infinite time limit marks a robot under manual control.
        is_timed = is_in_timed_command(records) & np.isfinite(records["time_limit"])
        if not is_timed.any():
            return is_timed
        steps = (state.step - records["initial_step"]) * is_timed
        records["steps_moved"] = np.maximum(records["steps_moved"], np.abs(steps))
        displacement = np.hypot(*(sample.wheel_positions.mean(axis=1) - records["start_position"]).T) * is_timed
        records["peak_displacement"] = np.maximum(records["peak_displacement"], displacement)
        has_left_step = (records["command"][:, 0] == 0) & ((steps < STOP_STEP_RANGE[0]) | (steps > STOP_STEP_RANGE[1]))
        return has_left_step | (displacement > records["max_displacement"])

    def _measure_gait(self, records: np.ndarray, sample: Sample, wheel_progress: np.ndarray) -> None:
        records["has_crossed_legs"] |= sample.track_width < TIRE_WIDTH_M
        is_arriving = (records["lead"] == NO_LEAD) & (wheel_progress.max(axis=1) > records["obstacle_start"])
        leading_side = np.where(wheel_progress[:, 0] >= wheel_progress[:, 1], LEFT_LEAD, RIGHT_LEAD)
        records["lead"] = np.where(is_arriving, leading_side, records["lead"])

        # The axes are quantity, robot, side and joint. The wheel is the last joint of each side.
        values = np.abs([sample.torques, sample.joint_speeds, sample.forces[:, 1:]])
        values = values.reshape(3, len(records), 2, values.shape[-1] // 2)
        leg_torque, leg_speed, leg_force = values[..., :-1].max(axis=(2, 3))
        wheel_torque, wheel_speed, wheel_force = values[..., -1].max(axis=2)
        min_wheel_force = values[2, ..., -1].min(axis=1)
        peaks = np.array([leg_torque, wheel_torque, leg_speed, wheel_speed, wheel_force])
        records["peaks"] = np.maximum(records["peaks"], peaks.T)
        states = [wheel_force <= CONTACT_FORCE_N, min_wheel_force <= CONTACT_FORCE_N, leg_force > CONTACT_FORCE_N]
        records["contact_durations"] += self._dt * np.array(states).T


def _locate_on_routes(groups: list[tuple[Tile, np.ndarray]], sample: Sample) -> _RouteState:
    """``groups`` has each terrain file's tile with the mask of its robots. Other robots follow the x axis."""
    points = np.concatenate([sample.wheel_positions, sample.position[:, None, :2]], axis=1)
    location = Location(points[..., 0].copy(), points[..., 1].copy(), np.zeros(points.shape[:2]))
    state = _RouteState(location, np.full(points.shape[:2], np.inf), np.zeros(len(points)))
    for tile, rows in groups:
        if tile.center_line.turns:
            for column, values in zip(location, tile.center_line.locate(points[rows].reshape(-1, 2)), strict=True):
                column[rows] = values.reshape(-1, 3)
        progress = location.progress[rows][..., None]
        starts, ends, widths = np.transpose(tile.widths)
        width = widths[((progress >= starts) & (progress < ends)).argmax(axis=2)]
        state.edge_distance[rows] = width / 2 - np.abs(location.lateral_offset[rows])
        edges, signs = np.reshape(tile.steps, (-1, 2)).T
        state.step[rows] = ((progress[:, :2] > edges) @ signs).sum(axis=1) / 2
    return state


def _classify_contacts(records: np.ndarray, sample: Sample, state: _RouteState) -> np.ndarray:
    """Records contacts with walls and obstacles, and returns which base contacts are falls."""
    base_contact = sample.forces[:, 0] > CONTACT_FORCE_N
    if not records["has_walls"].any():
        return base_contact
    progress, lateral_offset, heading = (column[:, 2:] for column in state.location)
    force_x, force_y, _ = sample.ground_forces.transpose(2, 0, 1)
    forward_force = force_x * np.cos(heading) + force_y * np.sin(heading)
    inward_force = (force_x * np.sin(heading) - force_y * np.cos(heading)) * np.sign(lateral_offset)
    base_force = np.sqrt(np.square(sample.ground_forces[:, 0]).sum(axis=1))

    is_at_obstacle = np.isfinite(records["obstacle_floor"]) & (
        progress[:, 0] > records["obstacle_end"] - OBSTACLE_RANGE_M
    )
    max_fallen_height = records["obstacle_floor"] + records["length_scale"] * MAX_FALLEN_BASE_HEIGHT_M
    is_on_obstacle = is_at_obstacle & (sample.position[:, 2] > max_fallen_height)
    has_fallen = is_supported(sample.ground_forces[:, 0]) & ~is_on_obstacle
    touches_wall = (state.edge_distance[:, 2] < WALL_RANGE_M) & (inward_force.max(axis=1) > WALL_FORCE_N)
    touches_obstacle = is_at_obstacle & (forward_force.min(axis=1) < -WALL_FORCE_N)
    touches_with_base = (base_force > CONTACT_FORCE_N) & ~has_fallen
    records["touched_wall"] |= records["has_walls"] & (touches_wall | touches_obstacle | touches_with_base)
    return np.where(records["has_walls"], has_fallen, base_contact)


def summarize_episodes(trial: Trial, episode_records: Sequence[np.ndarray]) -> dict[str, Any]:
    """Returns the result fields of ``trial``, from the records of its episodes."""
    records = np.array(episode_records, RECORD_DTYPE)
    summary = summarize_outcomes(trial, records)
    successes = records[records["outcome"] == SUCCESS]
    leads = records["lead"][records["lead"] != NO_LEAD]
    if len(leads):
        summary["left_lead_pct"] = round(100 * float((leads == LEFT_LEAD).mean()), 1)
    if len(successes):
        summary["legs_crossed_pct"] = round(100 * float(successes["has_crossed_legs"].mean()), 1)
    if records["has_walls"].any():
        summary["wall_contact_pct"] = round(100 * float(records["touched_wall"].mean()), 1)
    metrics = {f"peak_{name}": values for name, values in zip(PEAK_NAMES, successes["peaks"].T, strict=True)}
    for name, durations in zip(CONTACT_STATES, successes["contact_durations"].T, strict=True):
        metrics[f"{name}_pct"] = 100 * durations / successes["seconds"]
    if np.isfinite(records["max_displacement"]).any():
        metrics["drift_m"] = successes["peak_displacement"]
    elif records["command_count"].any():
        metrics["steps_moved"] = successes["steps_moved"]
    return summary | compute_medians(metrics)
