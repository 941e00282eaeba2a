"""The high-level policy as a command source: it follows a path, or else assists whoever drives."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from climblab_runtime.interfaces import CommandLostError, CommandSource, RobotState
from climblab_runtime.navigation.bundle import NavigationBundle
from climblab_runtime.navigation.depth import is_usable
from climblab_runtime.navigation.navigator import Navigator
from climblab_runtime.navigation.policy_io import DECIMATION, Decision, StopReason, assist_driver, filter_gravity
from climblab_runtime.navigation.route import are_valid_waypoints
from climblab_runtime.readings import compute_heading, compute_projected_gravity

from .client import Motion, NavigationStatus
from .control_loop import ControlLoop
from .program_control import ProgramCommandSource

CAMERA_TIMEOUT_S = 0.3
DECISION_TIMEOUT_S = 0.5
"""A decision is followed for this long after its inputs were read."""
UNUSABLE_DEPTH = "the depth image is not usable"
STOP_REASONS = {
    StopReason.DROP: "a drop is ahead",
    StopReason.OBSTACLE: "an obstacle is ahead",
    StopReason.ARRIVED: "the robot is at the end of its path",
    StopReason.UNUSABLE_DEPTH: UNUSABLE_DEPTH,
}


class NavigationCommandSource(CommandSource):
    """The network runs on a thread of its own, and the control thread reads only its last decision."""

    def __init__(self, bundle: NavigationBundle, driver_source: CommandSource) -> None:
        """``driver_source`` is the gamepad, or programs. Only while programs have control is a path followed."""
        self.stop_reason: str | None = None
        """Why the last command was zero instead of the path's or the driver's."""
        self._navigator = Navigator(bundle)
        self._driver_source = driver_source
        self._executor = ThreadPoolExecutor(1)
        self._future: Future[Decision] | None = None
        self._submission_time = -math.inf
        self._decision: Decision | None = None
        self._decision_time = -math.inf
        self._grid: np.ndarray | None = None
        self._grid_time = -math.inf
        self._gravity = np.array([0.0, 0.0, -1.0])
        self._waypoints: np.ndarray | None = None
        self._path_fault: str | None = None
        self._submitted_waypoints: np.ndarray | None = None
        self._decision_waypoints: np.ndarray | None = None

    @property
    def has_path(self) -> bool:
        """Whether a path, usable or not, replaces the programs' velocity command."""
        return self._waypoints is not None or self._path_fault is not None

    def close(self) -> None:
        """Ends the network's thread."""
        self._executor.shutdown()

    def set_depth(self, grid: np.ndarray | None, now: float) -> None:
        """Stores the result of ``preprocess_depth``, or None for an invalid image, which arrived at time ``now``."""
        self._grid = grid if grid is not None and is_usable(grid) else None
        self._grid_time = now

    def set_path(self, waypoints: np.ndarray | None) -> None:
        """Replaces the path by ``waypoints`` in the odometry's frame. None or an invalid one stops the robot."""
        is_valid = waypoints is not None and are_valid_waypoints(waypoints)
        # A publisher may repeat its path, which must not restart it.
        if is_valid and np.array_equal(waypoints, self._waypoints):  # type: ignore[arg-type]
            return
        self._waypoints = waypoints if is_valid else None
        self._path_fault = None if is_valid else "the path is not usable"
        self.stop_reason = self._path_fault

    def cancel_path(self) -> None:
        """Returns to assisting the driver."""
        self._waypoints = None
        self._path_fault = None

    def get_status(self, now: float) -> NavigationStatus:
        """Returns the estimates, which are None without a current decision."""
        decision = None if self._find_perception_fault(now) else self._decision
        if decision is None or np.isnan(decision.rise[0]):
            return NavigationStatus(self.has_path, None, None)
        return NavigationStatus(self.has_path, float(decision.rise[0]), float(decision.edge_direction[0]))

    def update(self, loop: ControlLoop, motion: Motion | None, now: float) -> None:
        """Collects a finished decision, and starts the next if it is due. Call this once per policy period."""
        if self._future and not loop.robot.is_real_time:
            # A simulation may run faster than real time, so it waits here, one period after the start.
            wait([self._future])
        if self._future and self._future.done():
            # After an exception the decision times out: damping would drop the robot.
            if error := self._future.exception():
                loop.report_event(f"Warning: the high-level policy failed ({type(error).__name__}: {error})")
            else:
                self._decision = self._future.result()
                self._decision_time = self._submission_time
                self._decision_waypoints = self._submitted_waypoints
            self._future = None
        if motion is None:
            return
        self._gravity = filter_gravity(self._gravity, compute_projected_gravity(np.array(motion.orientation)))
        policy_period = loop.controller.period * loop.controller.decimation
        is_due = now - self._submission_time > (DECIMATION - 0.5) * policy_period
        if is_due and not self._future and self._grid is not None and now - self._grid_time <= CAMERA_TIMEOUT_S:
            pose = np.array([*motion.position[:2], compute_heading(motion.orientation)])
            inputs = (self._grid, pose, self._gravity, self._waypoints)
            self._future = self._executor.submit(self._navigator.compute_decision, *inputs)
            self._submission_time = now
            self._submitted_waypoints = self._waypoints

    def get_command(self, state: RobotState, now: float) -> np.ndarray | None:
        """Returns the path's command, or the driver's after ``assist_driver``. Reversing and turning need no camera."""
        self.stop_reason = None
        source = self._driver_source
        if isinstance(source, ProgramCommandSource):
            source.update_control(state)
            if not source.has_control:
                self.cancel_path()
        driver_command = None if self.has_path else source.get_command(state, now)
        if not self.has_path and (driver_command is None or not driver_command[0] > 0):
            return driver_command

        decision = self._decision
        self.stop_reason = self._path_fault or self._find_perception_fault(now)
        if self.stop_reason or decision is None:
            raise CommandLostError(self.stop_reason)
        # Until the first decision for a new path, the previous path's command continues, but not its arrival.
        is_replanning = self.has_path and self._decision_waypoints is not None
        has_arrived = decision.stop_reason[0] == StopReason.ARRIVED
        if self._decision_waypoints is not self._waypoints and (has_arrived or not is_replanning):
            return np.zeros(3)
        self.stop_reason = STOP_REASONS.get(decision.stop_reason[0])
        if decision.is_refusal[0]:
            raise CommandLostError(self.stop_reason)
        return decision.command[0] if driver_command is None else assist_driver(decision, *driver_command[::2])[0]

    def _find_perception_fault(self, now: float) -> str | None:
        if now - self._grid_time > CAMERA_TIMEOUT_S:
            return f"the camera has sent no depth image for {CAMERA_TIMEOUT_S:g} s"
        if self._grid is None:
            return UNUSABLE_DEPTH
        if now - self._decision_time > DECISION_TIMEOUT_S:
            return f"the high-level policy has made no decision for {DECISION_TIMEOUT_S:g} s"
        return None
