"""The time that a control tick takes on a robot's computer."""

from __future__ import annotations

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from climblab_runtime.interfaces import CommandSource
from climblab_runtime.io.log import LogWriter
from climblab_runtime.io.manifest import ROBOT_FILE, Manifest
from climblab_runtime.navigation.bundle import LOW_LEVEL_DIRECTORY, NavigationBundle
from climblab_runtime.navigation.depth import preprocess_depth
from climblab_runtime.navigation.family import NavigationFamily
from climblab_runtime.navigation.navigator import Navigator
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.sim.world import load_robot

from .control_loop import ControlLoop
from .gamepad import GamepadCommandSource
from .navigation import NavigationCommandSource
from .odometry import WheelOdometry
from .periodic_tasks import PeriodicTasks
from .process import run_control_loop
from .simulated import SimulatedInterface
from .simulated_camera import SimulatedDepthSource

IMAGE_SHAPE = (480, 848)
"""Of a RealSense D435i's depth images."""
NAVIGATION_STEP_COUNT = 1000


def measure_control_tick(bundle_directory: Path, duration_s: float) -> dict[str, float]:
    """Returns the tick count, and quantiles in microseconds of a tick's checks, inference and logging.

    For a navigation bundle, it also returns those of the low level alone, and those of a high-level step.
    """
    if Manifest.load(bundle_directory).family != NavigationFamily.name:
        return _measure_ticks(bundle_directory, duration_s)
    bundle = NavigationBundle.load(bundle_directory)
    low_level_directory = bundle_directory / LOW_LEVEL_DIRECTORY
    other_metrics = {
        "low_level": _measure_ticks(low_level_directory, duration_s),
        "high_level_step": _measure_navigation_step(bundle),
    }
    return _measure_ticks(low_level_directory, duration_s, bundle) | {
        f"{prefix}_{name}": metrics[name] for prefix, metrics in other_metrics.items() for name in ("median", "p99")
    }


def _measure_ticks(
    bundle_directory: Path, duration_s: float, navigation_bundle: NavigationBundle | None = None
) -> dict[str, float]:
    bundle = load_verified_bundle(bundle_directory)
    manifest = Manifest.load(bundle_directory)
    controller = Controller(bundle)
    robot_spec = load_robot(bundle_directory / ROBOT_FILE)
    robot = SimulatedInterface(robot_spec, controller, stick=0.5)
    source: CommandSource = GamepadCommandSource(bundle.params.user_cmd_scales.full_stick_command)
    after_tick = None
    with ExitStack() as stack:
        if navigation_bundle:
            source = navigation = stack.enter_context(closing(NavigationCommandSource(navigation_bundle, source)))
            tasks = [SimulatedDepthSource(robot, navigation).update, navigation.update]
            after_tick = PeriodicTasks(WheelOdometry(robot_spec.compile(), bundle.params), tasks).run_if_due
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        log = stack.enter_context(LogWriter(Path(directory) / "run.mcap", manifest, "simulation"))
        loop = ControlLoop(controller, robot, source, manifest.trained_ranges, log=log, time_limit_s=duration_s)
        run_control_loop(loop, after_tick)
    return {
        "ticks": loop.timing.tick_count,
        "median": 1e6 * loop.timing.compute_quantile(0.5),
        "p99": 1e6 * loop.timing.compute_quantile(0.99),
    }


def _measure_navigation_step(bundle: NavigationBundle) -> dict[str, float]:
    """Times the preprocessing of a full image, and a decision on a route."""
    navigator = Navigator(bundle)
    images = np.random.default_rng(0).integers(0, 3000, (8, *IMAGE_SHAPE), np.uint16)
    waypoints = np.array([[0.0, 0.0], [3.0, 0.0], [3.0, 3.0]])
    durations = []
    for index in range(NAVIGATION_STEP_COUNT):
        start_time = time.perf_counter()
        grid = preprocess_depth(images[index % len(images)])
        navigator.compute_decision(grid, np.zeros(3), np.array([0.0, 0.0, -1.0]), waypoints)
        durations.append(1e6 * (time.perf_counter() - start_time))
    return {"median": float(np.median(durations)), "p99": float(np.quantile(durations, 0.99))}
