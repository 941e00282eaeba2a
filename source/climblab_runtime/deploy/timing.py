"""The policy's schedule, and statistics of the control loop's timing."""

from __future__ import annotations

from collections import deque

import numpy as np

RATE_WINDOW_STEPS = 100
"""The policy's rate is measured over this many steps."""
RATE_TOLERANCE = 0.02
"""The fraction by which the policy's rate may fall below the trained one."""
MIN_TICK_FRACTION = 0.8
"""The fraction of ticks that must run before a start. A machine that skips more has no margin for the policy."""
BIN_WIDTH_S = 5e-6
BIN_COUNT = 40_000
QUANTILES = {"median": 0.5, "99th percentile": 0.99, "longest": 1.0}


class PolicySchedule:
    """Schedules policy steps by time, so that late or skipped ticks do not lower the policy's rate."""

    def __init__(self, tick_period: float, decimation: int) -> None:
        self.period = tick_period * decimation
        self._tick_period = tick_period
        self._tick_count = 0
        self._step_tick_counts: deque[int] = deque(maxlen=RATE_WINDOW_STEPS + 1)
        self._step_times: deque[float] = deque(maxlen=RATE_WINDOW_STEPS + 1)
        self._due_time: float | None = None

    @property
    def is_rate_measured(self) -> bool:
        """Whether there have been ``RATE_WINDOW_STEPS`` steps."""
        return len(self._step_times) > RATE_WINDOW_STEPS

    def reset(self) -> None:
        """Makes a step due at once, and restarts the measurement of the rate."""
        self._step_times.clear()
        self._step_tick_counts.clear()
        self._due_time = None

    def claim_step(self, now: float) -> bool:
        """Counts a tick, and returns whether a step is due. If so, counts that and schedules the next."""
        self._tick_count += 1
        due_time = now if self._due_time is None else self._due_time
        if now < due_time - self._tick_period / 2:
            return False
        # Steps that a stall skipped are not made up: the observation history assumes even spacing.
        self._due_time = max(due_time + self.period, now + self.period / 2)
        self._step_times.append(now)
        self._step_tick_counts.append(self._tick_count)
        return True

    def find_rate_fault(self) -> str | None:
        """Describes a measured rate that is too low, or returns None."""
        if not self.is_rate_measured:
            return None
        rate_hz = RATE_WINDOW_STEPS / (self._step_times[-1] - self._step_times[0])
        if rate_hz * self.period >= 1 - RATE_TOLERANCE:
            return None
        return f"the policy runs at {rate_hz:.1f} Hz instead of {1 / self.period:g}: this machine is too slow or busy"

    def find_tick_fault(self) -> str | None:
        """Describes a measured rate of ticks that is too low for a start, or returns None."""
        tick_count = self._step_tick_counts[-1] - self._step_tick_counts[0]
        rate_hz = tick_count / (self._step_times[-1] - self._step_times[0])
        if rate_hz * self._tick_period >= MIN_TICK_FRACTION:
            return None
        expected_hz = 1 / self._tick_period
        return f"the control loop runs at {rate_hz:.0f} Hz instead of {expected_hz:g}: this machine is too slow or busy"


class TimingStatistics:
    """Tick durations, message ages and the policy's mean rate, in constant memory."""

    def __init__(self) -> None:
        self._histogram = np.zeros(BIN_COUNT, dtype=np.int64)
        self._max_ages: dict[str, float] = {}
        self._step_count = 0
        self._first_step_time = 0.0
        self._last_step_time = 0.0

    @property
    def tick_count(self) -> int:
        """The number of recorded ticks."""
        return int(self._histogram.sum())

    @property
    def policy_rate_hz(self) -> float:
        """The mean rate from the first policy step to the last."""
        duration = self._last_step_time - self._first_step_time
        return (self._step_count - 1) / duration if duration else 0.0

    def record_tick(self, duration: float) -> None:
        """Counts a tick that ended ``duration`` seconds after it was due."""
        self._histogram[min(int(duration / BIN_WIDTH_S), BIN_COUNT - 1)] += 1

    def record_policy_step(self, now: float) -> None:
        """Counts a policy step at time ``now``."""
        if not self._step_count:
            self._first_step_time = now
        self._step_count += 1
        self._last_step_time = now

    def record_ages(self, last_message_times: dict[str, float], now: float) -> None:
        """Updates the greatest age of each source's message."""
        for source, message_time in last_message_times.items():
            age = now - message_time
            if age > self._max_ages.setdefault(source, 0.0):
                self._max_ages[source] = age

    def get_max_age(self, source: str) -> float:
        """Returns the greatest recorded age of a message from ``source``, in seconds."""
        return self._max_ages[source]

    def compute_quantile(self, fraction: float) -> float:
        """Returns the duration, in seconds, within which that ``fraction`` of the ticks ended."""
        return BIN_WIDTH_S * (1 + int(np.searchsorted(self._histogram.cumsum(), fraction * self.tick_count)))

    def __str__(self) -> str:
        durations = ", ".join(f"{name} {1e3 * self.compute_quantile(q):.2f}" for name, q in QUANTILES.items())
        ages = ", ".join(f"{source} {1e3 * age:.0f}" for source, age in self._max_ages.items())
        return (
            f"The policy ran at {self.policy_rate_hz:.1f} Hz. {self.tick_count} ticks took, in ms: {durations}. "
            f"The oldest messages were, in ms: {ages}."
        )
