"""Makes child commands terminate when their parent exits or is killed."""

from __future__ import annotations

import ctypes
import os
import signal

PARENT_PID_VARIABLE = "CLIMBLAB_PARENT_PID"
PR_SET_PDEATHSIG = 1


def make_child_environment(variables: dict[str, str]) -> dict[str, str]:
    """Returns the environment for a child command, with ``variables``. The thread that starts it must wait for it."""
    return os.environ | variables | {PARENT_PID_VARIABLE: str(os.getpid())}


def terminate_with_parent() -> None:
    """In a child command, has the kernel send SIGTERM when the parent ends."""
    if parent_pid := os.environ.pop(PARENT_PID_VARIABLE, None):
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != int(parent_pid):
            signal.raise_signal(signal.SIGTERM)
