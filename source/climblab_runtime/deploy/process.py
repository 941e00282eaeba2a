"""Runs a control loop as the main job of a process: its clock, signal handlers, watchdog and priority."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from .control_loop import ControlLoop, Phase

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP, signal.SIGHUP)
WATCHDOG_EXIT_TIMEOUT_S = 5.0
"""The watchdog ends the process if the control loop has not finished this long after a stop."""
REAL_TIME_PRIORITY = 20
"""Below the kernel's interrupt threads (50), which deliver the robot's messages."""


def run_control_loop(loop: ControlLoop, after_tick: Callable[[ControlLoop], None] | None = None) -> str:
    """Ticks ``loop`` until it has finished, and returns the reason for its stop. Call this on the main thread.

    ``after_tick`` runs in the idle time after each tick. It must not block, and an exception in it ends in damping.
    """
    robot = loop.robot
    period = loop.controller.period
    with ExitStack() as stack:
        stack.enter_context(_handle_stop_signals(loop))
        stack.enter_context(_limit_interpreter_pauses(period))
        if robot.is_real_time:
            stack.enter_context(_run_watchdog(loop))
        due_time = robot.get_time()
        while loop.phase is not Phase.FINISHED:
            # Ticks that a stall skipped are not made up.
            due_time = max(due_time + period, robot.get_time())
            _call_or_stop(loop, robot.sleep_until, due_time)
            start_time = time.perf_counter()
            loop.tick()
            if loop.phase is Phase.RUNNING:
                duration = robot.get_time() - due_time if robot.is_real_time else time.perf_counter() - start_time
                loop.timing.record_tick(duration)
            if after_tick:
                _call_or_stop(loop, after_tick, loop)
    assert loop.safety.stop_reason
    return loop.safety.stop_reason


@contextmanager
def request_real_time_priority() -> Iterator[None]:
    """Raises the priority of this thread and of those that it starts, or prints a warning if that is not permitted.

    The SDK's callbacks and the log's writer must inherit it: they hold the GIL, which the control loop needs.
    """
    policy = os.sched_getscheduler(0)
    parameters = os.sched_getparam(0)
    try:
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(REAL_TIME_PRIORITY))
    except PermissionError:
        print(f"Warning: real-time priority is not permitted. Set `ulimit -r` to {REAL_TIME_PRIORITY} or more.")
        yield
        return
    try:
        yield
    finally:
        os.sched_setscheduler(0, policy, parameters)


def _call_or_stop(loop: ControlLoop, function: Callable[..., None], argument: object) -> None:
    try:
        function(argument)
    except BaseException as error:
        loop.safety.stop(f"{type(error).__name__}: {error}")


@contextmanager
def _handle_stop_signals(loop: ControlLoop) -> Iterator[None]:
    def handle_signal(number: int, _: object) -> None:
        loop.safety.stop(signal.Signals(number).name)

    # Under nohup, the user has asked for a lost terminal to be ignored.
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [number for number in STOP_SIGNALS if not (is_nohup and number == signal.SIGHUP)]
    previous_handlers = {number: signal.signal(number, handle_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


@contextmanager
def _limit_interpreter_pauses(period: float) -> Iterator[None]:
    """Keeps garbage collection and other threads from holding the GIL for a whole tick."""
    previous_interval = sys.getswitchinterval()
    gc.freeze()
    sys.setswitchinterval(period / 20)
    try:
        yield
    finally:
        sys.setswitchinterval(previous_interval)
        gc.unfreeze()


@contextmanager
def _run_watchdog(loop: ControlLoop) -> Iterator[None]:
    """Runs a thread that damps the motors if the control loop hangs without holding the GIL."""
    finished = threading.Event()
    thread = threading.Thread(target=_watch_loop, args=(loop, finished), daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join(WATCHDOG_EXIT_TIMEOUT_S)


def _watch_loop(loop: ControlLoop, finished: threading.Event) -> None:
    period = loop.controller.period
    stopped_duration = 0.0
    while not finished.wait(period):
        loop.safety.check_deadline()
        if not loop.safety.stop_reason:
            continue
        loop.safety.send_damping()
        stopped_duration += period
        if stopped_duration > WATCHDOG_EXIT_TIMEOUT_S:
            print(f"deploy: Stopped: {loop.safety.stop_reason}. The control loop hangs.", file=sys.stderr, flush=True)
            os._exit(1)
