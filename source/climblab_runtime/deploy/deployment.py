"""One invocation of the deploy command: loads and checks the bundle, connects the robot, and runs a mode."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from climblab_runtime.errors import InputError
from climblab_runtime.families import get_robot_family
from climblab_runtime.interfaces import SENSORS, CommandSource, RobotInterface
from climblab_runtime.io.log import LogWriter
from climblab_runtime.io.manifest import ROBOT_FILE, Manifest
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.navigation.bundle import LOW_LEVEL_DIRECTORY, NavigationBundle
from climblab_runtime.navigation.family import NavigationFamily
from climblab_runtime.qualification import qualify_bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.params import IMU_OFFSET_AXES
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.robots.wheeled_biped.trials import create_terrain_trial
from climblab_runtime.sim.world import load_robot
from climblab_runtime.terrain.terrain_file import Terrain

from .control_loop import MAX_READING_AGE_S, OPERATOR_STOP, TIME_LIMIT_REACHED, ControlLoop
from .fault_injection import FAULT_SCENARIOS, OUTAGE_SCENARIOS, FaultInjector, find_violations, format_results
from .gamepad import GamepadCommandSource
from .limx import LimxInterface, check_is_tron1
from .navigation import NavigationCommandSource
from .odometry import WheelOdometry
from .periodic_tasks import PeriodicTask, PeriodicTasks
from .process import request_real_time_priority, run_control_loop
from .program_control import ProgramCommandSource
from .script import Event, Script
from .server import ProgramServer
from .signs import find_sign_errors
from .simulated import LEVEL_GROUND, PacedSimulatedInterface, SimulatedInterface
from .simulated_camera import SimulatedDepthSource
from .timing import RATE_TOLERANCE, TimingStatistics

DEFAULT_DURATION_S = 10.0
"""Of a timing check, and of a simulated run after the last event of its script."""
DEFAULT_STICK = 0.5
DEFAULT_EPISODE_COUNT = 200
IMMEDIATE_HANDOVER = Event.model_validate({"at": "0 s", "handover": True})
"""What the simulated operator does with ``--socket`` and no script."""
LOG_DIRECTORY = Path("logs/deploy")


class Deployment:
    """Carries out the parsed command line."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._directory = args.bundle
        """The bundle of the policy that drives the motors."""
        self._manifest = Manifest.load(args.bundle)
        if not get_robot_family(self._manifest.family).is_deployable:
            raise InputError(f"{args.bundle} is for {self._manifest.task}, and only wheeled bipeds can be deployed.")
        self._navigation_bundle = None
        if self._manifest.family == NavigationFamily.name:
            self._navigation_bundle = NavigationBundle.load(args.bundle)
            self._directory = args.bundle / LOW_LEVEL_DIRECTORY
            self._manifest = Manifest.load(self._directory)
        elif args.external_depth:
            raise InputError(
                f"--external_depth needs a navigation bundle, and {args.bundle} is for {self._manifest.task}."
            )
        self._bundle = load_verified_bundle(self._directory)
        self._robot_spec = load_robot(self._directory / ROBOT_FILE)
        self._controller = Controller(self._bundle, args.torque_cap / 100)

    def run(self) -> None:
        """Runs the chosen mode. Raises ``InputError`` for a refusal, a failed check or a stop caused by a fault."""
        args = self._args
        if args.address is None:
            print("SIMULATED robot: nothing here comes from, or goes to, a real one. That needs --address.")
        self._print_bundle_notices()
        if args.address is not None:
            self._check_bundle_for_real_robot()
            with request_real_time_priority():
                self._run_mode(LimxInterface(args.address), DEFAULT_DURATION_S if args.check else math.inf)
        elif args.check in ("faults", "limits"):
            self._inject_faults()
        else:
            self._run_simulated_robot()

    def _print_bundle_notices(self) -> None:
        if self._bundle.position_hold is None:
            print(
                "Warning: this bundle was trained without the position hold. At zero command the robot drifts, "
                "and can roll off a step: do not leave it near an edge."
            )
        for (key, angle), axis in zip(self._bundle.params.imu_orientation_offset.items(), IMU_OFFSET_AXES, strict=True):
            if angle:
                print(f"imu_orientation_offset.{key} rotates the IMU's readings by {angle:g} rad about {axis}.")

    def _check_bundle_for_real_robot(self) -> None:
        """Refuses a bundle that must not drive a real robot."""
        directory = self._directory
        if sensors := ", ".join(self._manifest.required_sensors):
            raise InputError(
                f"{directory} needs {sensors}, which the robot does not provide. It is for simulation only."
            )
        check_is_tron1(self._robot_spec.compile(), self._bundle.params)
        if self._manifest.training.get("feedforward_overridden"):
            raise InputError(f"{directory} was exported before its training had finished, and is for simulation only.")
        _check_qualification(directory)
        if self._navigation_bundle:
            _check_qualification(self._args.bundle)
            if not (self._args.socket or self._args.check):
                raise InputError(
                    f"{self._args.bundle} needs --socket, through which a real robot's depth images arrive."
                )

    def _run_simulated_robot(self) -> None:
        args = self._args
        events = parse_file(args.script, Script).events if args.script else ()
        trial = LEVEL_GROUND
        if args.terrain:
            trial = create_terrain_trial(parse_file(args.terrain, Terrain), scale=self._bundle.task_scale)
        robot: SimulatedInterface
        if args.socket:
            robot = PacedSimulatedInterface(self._robot_spec, self._controller, args.stick or 0.0, trial)
            events = events or (IMMEDIATE_HANDOVER,)
            duration = math.inf
        elif any(event.handover for event in events):
            raise InputError(f"{args.script} has a handover, which needs --socket.")
        else:
            stick = DEFAULT_STICK if args.stick is None else args.stick
            robot = SimulatedInterface(self._robot_spec, self._controller, stick, trial)
            duration = max((event.at + (event.duration or 0.0) for event in events), default=0.0)
            duration += trial.seconds if args.terrain else DEFAULT_DURATION_S
        robot.schedule_events(events)
        self._run_mode(robot, duration)
        outcome = robot.operator.outcome
        outcome_time = robot.operator.outcome_time
        if outcome == "success":
            print(f"The simulated robot crossed '{trial.name}' in {outcome_time:.1f} s.")
        elif outcome != "running":
            raise InputError(f"The simulated robot fell after {outcome_time:.1f} s: {outcome.replace('_', ' ')}.")
        elif args.terrain:
            print(f"The simulated robot did not reach the end of '{trial.name}'.")

    def _run_mode(self, robot: RobotInterface, default_duration_s: float) -> None:
        if self._args.check == "signs":
            self._check_signs(robot)
            return
        loop = self._run_loop(robot, self._args.seconds or default_duration_s)
        if loop.safety.stop_reason not in (OPERATOR_STOP, TIME_LIMIT_REACHED):
            raise InputError(f"Stopped: {loop.safety.stop_reason}.")
        if self._args.check == "timing":
            self._check_timing(loop.timing)
        print(f"Stopped: {loop.safety.stop_reason}.")

    def _run_loop(self, robot: RobotInterface, time_limit_s: float) -> ControlLoop:
        args = self._args
        log_path = args.log or LOG_DIRECTORY / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.mcap"
        with ExitStack() as stack:
            command_source, tasks = self._create_command_source(robot, stack, lambda text: loop.report_event(text))
            # Another thread prints, so that a blocked terminal cannot stall the control loop.
            printer = stack.enter_context(ThreadPoolExecutor(1))
            log = stack.enter_context(
                LogWriter(log_path, self._manifest, args.address or "simulation", self._controller.torque_fraction)
            )
            loop: ControlLoop = ControlLoop(
                self._controller,
                robot,
                command_source,
                self._manifest.trained_ranges,
                log=log,
                read_only=args.dry_run or args.check is not None,
                time_limit_s=time_limit_s,
                print_status=lambda text: printer.submit(print, text, flush=True),
            )
            run_control_loop(loop, tasks.run_if_due if tasks else None)
        if loop.timing.tick_count:
            print(loop.timing)
        print(f"Wrote {log_path}")
        return loop

    def _create_command_source(
        self, robot: RobotInterface, stack: ExitStack, report_event: Callable[[str], None]
    ) -> tuple[CommandSource, PeriodicTasks | None]:
        """Returns the chain of command sources, and the tasks that feed it. ``stack`` closes them."""
        args = self._args
        params = self._bundle.params
        source: CommandSource = GamepadCommandSource(params.user_cmd_scales.full_stick_command)
        tasks: list[PeriodicTask] = []
        navigation = None
        if args.socket:
            source = programs = ProgramCommandSource(source, report_event)
        if self._navigation_bundle:
            source = navigation = stack.enter_context(closing(NavigationCommandSource(self._navigation_bundle, source)))
            if isinstance(robot, SimulatedInterface) and not args.external_depth:
                tasks.append(SimulatedDepthSource(robot, navigation).update)
        if args.socket:
            tasks.append(stack.enter_context(closing(ProgramServer(args.socket, programs, navigation))).serve_clients)
            print(f"Programs connect at {args.socket}. Once the policy runs, R2 and circle hands control to them.")
        if navigation:
            tasks.append(navigation.update)
        return source, PeriodicTasks(WheelOdometry(self._robot_spec.compile(), params), tasks) if tasks else None

    def _check_signs(self, robot: RobotInterface) -> None:
        joint_names = self._bundle.params.joint_names
        if errors := list(find_sign_errors(robot, self._robot_spec.compile(), joint_names, print)):
            raise InputError(f"Do not run this robot: {'; '.join(errors)}.")
        if self._args.address is None:
            print("The simulated robot passed, which says nothing about a real one.")
        else:
            print("Every joint and the IMU read as the policy expects.")

    def _check_timing(self, timing: TimingStatistics) -> None:
        period = self._controller.period
        if not timing.policy_rate_hz:
            raise InputError("The timing check ended before the policy had run twice.")
        for sensor in SENSORS:
            if (age := timing.get_max_age(sensor)) > MAX_READING_AGE_S:
                limit_ms = 1000 * MAX_READING_AGE_S
                raise InputError(
                    f"A message from the {sensor} was {1000 * age:.0f} ms old. The limit is {limit_ms:g} ms."
                )
        if timing.policy_rate_hz * period * self._controller.decimation < 1 - RATE_TOLERANCE:
            raise InputError(f"This machine is too slow: the policy ran at {timing.policy_rate_hz:.1f} Hz.")
        if timing.compute_quantile(0.99) > period / 2:
            raise InputError("This machine is too slow: one tick in a hundred takes over half of the control period.")

    def _inject_faults(self) -> None:
        args = self._args
        episode_count = args.episodes or DEFAULT_EPISODE_COUNT
        job_count = min(args.jobs or len(os.sched_getaffinity(0)), episode_count)
        injector = FaultInjector(self._directory, self._controller.torque_fraction, job_count)
        if args.check == "limits":
            results = injector.measure_scenarios(OUTAGE_SCENARIOS, episode_count, max_outage_s=math.inf)
            results |= injector.measure_start_tilts(episode_count)
            print(*format_results(results), sep="\n")
            return
        results = injector.measure_scenarios(FAULT_SCENARIOS, episode_count, fault=args.fault)
        print(*format_results(results), sep="\n")
        if violations := list(find_violations(results)):
            raise InputError(f"The check failed: {'; '.join(violations)}.")


def _check_qualification(directory: Path) -> None:
    manifest = Manifest.load(directory)
    qualification = manifest.qualification
    if qualification is None:
        print(f"{directory} has no recorded qualification. Measuring it in simulation.")
        qualification = qualify_bundle(directory, manifest)
    if not qualification.passed:
        failures = "; ".join(str(result) for result in qualification.measurements if not result.has_passed)
        raise InputError(f"{directory} failed its qualification, and is for simulation only: {failures}.")
