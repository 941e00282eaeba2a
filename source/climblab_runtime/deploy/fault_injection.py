"""Measures how a bundle and the control loop respond to faults, on randomized robots on simulated stairs."""

from __future__ import annotations

import copy
import math
import signal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from climblab_runtime.evaluation.trial import EVALUATION_SEED
from climblab_runtime.io.manifest import ROBOT_FILE, Manifest
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.robots.wheeled_biped.simulation import SimulatedBiped
from climblab_runtime.robots.wheeled_biped.trials import StairTrial, scale_trial
from climblab_runtime.sim.world import load_robot, strip_visuals

from .control_loop import ControlLoop
from .gamepad import GamepadCommandSource
from .safety import MAX_OUTAGE_S, MAX_START_TILT_DEG, MAX_TILT_DEG, compute_tilt_deg
from .script import Event, Fault
from .simulated import LEVEL_GROUND, SimulatedInterface

FLIGHTS = [StairTrial("flight", rise=rise, tread=0.28, steps=18, distance=(0.3, 0.3)) for rise in (0.175, -0.175)]
"""Episodes alternate between ascent and descent."""
FAULT_TIME_RANGE_S = (1.5, 4.5)
"""Since the policy took over, so that the robot is in mid-flight."""
RECOVERY_DURATION_S = 2.0
"""The robot must stay upright for this long after a fault has ended."""
MAX_DAMPING_LATENCY_TICKS = 2
START_TILTS_DEG = (5.0, MAX_START_TILT_DEG, 15.0, 20.0, 25.0)


class Scenario(NamedTuple):
    """A fault, and the response that the control loop must give."""

    name: str
    fault: Fault | None = None
    duration_range_s: tuple[float, float] = (0.0, 0.0)
    detection_delay_s: float | None = None
    """The time after which the fault must cause damping. None if it must be tolerated."""
    min_upright_pct: float = 0.0


FAULT_SCENARIOS = [
    Scenario("no fault"),
    Scenario("gamepad gap of 0.6 to 10 s", "gamepad_gap", (0.6, 10.0), min_upright_pct=95.0),
    Scenario("stall of 24 ms", "stall", (0.024, 0.024), min_upright_pct=95.0),
    Scenario("NaN reading", "nan_reading", detection_delay_s=0.0),
    Scenario("IMU silent past the limit", "imu_silence", (1.0, 1.0), detection_delay_s=MAX_OUTAGE_S),
    Scenario("joints silent past the limit", "joints_silence", (1.0, 1.0), detection_delay_s=MAX_OUTAGE_S),
    Scenario("SDK fault", "sdk_fault", detection_delay_s=0.0),
]
OUTAGE_SCENARIOS = [
    Scenario("no fault"),
    *(Scenario(f"stall of {ms} ms", "stall", (ms / 1000, ms / 1000)) for ms in (50, 100, 150, 200, 300)),
    Scenario(f"IMU silent for {1000 * MAX_OUTAGE_S:g} ms", "imu_silence", (MAX_OUTAGE_S, MAX_OUTAGE_S)),
]


Results = dict[Scenario, Counter[str]]
"""For each scenario, the count of each outcome: ``upright``, ``fell``, ``damped`` or ``not damped``."""


@dataclass(frozen=True)
class FaultInjector:
    """Runs seeded episodes of one bundle. The results do not depend on ``job_count``, the number of processes."""

    bundle_directory: Path
    torque_fraction: float = 1.0
    job_count: int = 1

    def measure_scenarios(
        self,
        scenarios: list[Scenario],
        episode_count: int,
        max_outage_s: float = MAX_OUTAGE_S,
        fault: Fault | None = None,
    ) -> Results:
        """Injects each scenario's fault into its own copy of each episode, so that all share the same approach.

        An episode that falls before the fault's time is replaced, at most ``episode_count`` times in all. With
        ``fault``, only its scenarios run, and their results are those of a full run.
        """
        results: Results = defaultdict(Counter)
        run_episode = partial(self._run_fault_episode, scenarios, max_outage_s, fault)
        indices = range(episode_count)
        replacement_count = 0
        with _create_map_function(self.job_count) as map_episodes:
            while indices:
                for was_upright, outcomes in map_episodes(run_episode, indices):
                    if not was_upright and replacement_count < episode_count:
                        replacement_count += 1
                        continue
                    for scenario, outcome in outcomes.items():
                        results[scenario][outcome] += 1
                indices = range(indices.stop, episode_count + replacement_count)
        return results

    def measure_start_tilts(self, episode_count: int) -> Results:
        """Releases the robot on level ground at each of ``START_TILTS_DEG``, about a random horizontal axis."""
        results = {}
        with _create_map_function(self.job_count) as map_episodes:
            for tilt_deg in START_TILTS_DEG:
                outcomes = map_episodes(partial(self._run_tilt_episode, tilt_deg), range(episode_count))
                results[Scenario(f"start at a tilt of {tilt_deg:g} degrees")] = Counter(outcomes)
        return results

    def _run_fault_episode(
        self, scenarios: list[Scenario], max_outage_s: float, fault: Fault | None, index: int
    ) -> tuple[bool, dict[Scenario, str]]:
        """Returns whether the robot was upright at the fault's time, and the outcome of each scenario."""
        rng = np.random.default_rng([EVALUATION_SEED, index])
        loop = self._start_episode(FLIGHTS[index % 2], rng)
        was_upright = _measure_outcome(loop, rng.uniform(*FAULT_TIME_RANGE_S)) == "upright"
        loop.safety.max_outage_s = max_outage_s
        outcomes = {}
        for scenario in scenarios:
            if fault in (None, scenario.fault):
                loop_copy = copy.deepcopy(loop)
                outcomes[scenario] = _run_scenario(loop_copy, scenario, rng.uniform(*scenario.duration_range_s))
            else:
                rng.uniform()  # The scenarios that follow then sample the same values as in a full run.
        return was_upright, outcomes

    def _run_tilt_episode(self, tilt_deg: float, index: int) -> str:
        loop = self._start_episode(LEVEL_GROUND, np.random.default_rng([EVALUATION_SEED, index]), tilt_deg)
        return _measure_outcome(loop, RECOVERY_DURATION_S)

    def _start_episode(self, trial: StairTrial, rng: np.random.Generator, tilt_deg: float = 0.0) -> ControlLoop:
        bundle, robot_spec, manifest = _load_bundle_files(self.bundle_directory)
        trial = scale_trial(trial, bundle.task_scale)
        controller = Controller(bundle, self.torque_fraction)
        full_stick_command = bundle.params.user_cmd_scales.full_stick_command
        stick = trial.speed / (full_stick_command[0] or math.inf)
        interface = SimulatedInterface(robot_spec, controller, stick, trial, rng)
        if tilt_deg:
            _tilt_robot(interface.robot, tilt_deg, rng.uniform(0.0, math.tau))
        loop = ControlLoop(controller, interface, GamepadCommandSource(full_stick_command), manifest.trained_ranges)
        loop.start_policy()
        loop.tick()
        return loop


def format_results(results: Results) -> Iterator[str]:
    """Yields one line for each scenario."""
    for scenario, outcomes in results.items():
        counts = ", ".join(f"{outcome} {count}" for outcome, count in sorted(outcomes.items(), reverse=True))
        yield f"{scenario.name:<32}of {outcomes.total()}: {counts}"


def find_violations(results: Results) -> Iterator[str]:
    """Yields each requirement of a scenario that its outcomes do not meet."""
    for scenario, outcomes in results.items():
        total = outcomes.total()
        expected_damping_count = 0 if scenario.detection_delay_s is None else total
        if outcomes["damped"] != expected_damping_count:
            yield f"{scenario.name}: damped in {outcomes['damped']} of {total}, expected {expected_damping_count}"
        if 100 * outcomes["upright"] < scenario.min_upright_pct * total:
            yield f"{scenario.name}: upright in {outcomes['upright']} of {total}, under {scenario.min_upright_pct:g} %"


@cache
def _load_bundle_files(directory: Path) -> tuple[Bundle, mujoco.MjSpec, Manifest]:
    """Loads once in each process, because ONNX sessions cannot be pickled."""
    return load_verified_bundle(directory), strip_visuals(load_robot(directory / ROBOT_FILE)), Manifest.load(directory)


@contextmanager
def _create_map_function(job_count: int) -> Iterator[Callable[..., Iterator]]:
    """Yields a ``map`` that runs on ``job_count`` processes. On Ctrl-C, they finish only their queued episodes."""
    if job_count == 1:
        yield map
        return
    # onnxruntime is not fork-safe.
    executor = ProcessPoolExecutor(job_count, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield executor.map
    finally:
        executor.shutdown(cancel_futures=True)


def _get_interface(loop: ControlLoop) -> SimulatedInterface:
    assert isinstance(loop.robot, SimulatedInterface)
    return loop.robot


def _run_scenario(loop: ControlLoop, scenario: Scenario, duration: float) -> str:
    interface = _get_interface(loop)
    period = loop.controller.period
    fault_time = interface.run_time + period
    if scenario.fault:
        interface.schedule_events([Event.model_construct(at=fault_time, fault=scenario.fault, duration=duration)])
    if scenario.detection_delay_s is None:
        return _measure_outcome(loop, fault_time + duration + RECOVERY_DURATION_S)
    _run_until(loop, fault_time + scenario.detection_delay_s + MAX_DAMPING_LATENCY_TICKS * period)
    return "damped" if interface.is_damping else "not damped"


def _run_until(loop: ControlLoop, end_time: float, stop_on_failure: bool = False) -> None:
    interface = _get_interface(loop)
    period = loop.controller.period
    while interface.run_time < end_time - period / 2 and not loop.safety.stop_reason:
        if stop_on_failure and interface.operator.has_failed:
            return
        interface.sleep_until(interface.get_time() + period)
        loop.tick()


def _measure_outcome(loop: ControlLoop, end_time: float) -> str:
    """Runs until ``end_time`` or a fall. Returns ``damped`` only if the loop stopped while the robot was upright."""
    _run_until(loop, end_time, stop_on_failure=True)
    interface = _get_interface(loop)
    if interface.operator.has_failed or compute_tilt_deg(interface.read_state().readings) > MAX_TILT_DEG:
        return "fell"
    return "damped" if loop.safety.stop_reason else "upright"


def _tilt_robot(robot: SimulatedBiped, tilt_deg: float, axis_direction: float) -> None:
    """Rotates the base, and then raises or lowers it until the lower wheel is at its previous height."""
    wheels = robot.wheel_body_ids
    axle_height = robot.data.xpos[wheels, 2].min()
    axis = np.array([math.cos(axis_direction), math.sin(axis_direction), 0.0])
    robot.data.qpos[3:7] = Rotation.from_rotvec(tilt_deg * axis, degrees=True).as_quat(scalar_first=True)
    mujoco.mj_kinematics(robot.model, robot.data)
    robot.data.qpos[2] += axle_height - robot.data.xpos[wheels, 2].min()
    mujoco.mj_forward(robot.model, robot.data)
