"""Process-wide settings. A command owns its process. The API does not, so it leaves signals and the collector alone."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

_owns_process = False
_frozen_module_count = 0


def configure_native_libraries() -> None:
    """Tunes OpenMP and glibc's allocator for training. OpenMP reads its setting when torch is imported."""
    # After each torch call, OpenMP's threads spin on the cores that the physics threads need.
    os.environ.setdefault("GOMP_SPINCOUNT", "20000")
    # By default glibc unmaps each large tensor, and the next batch then page-faults.
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)


def take_process_ownership() -> None:
    """Tunes the garbage collector, and enables :func:`freeze_imported_objects` and :func:`exit_on_termination`."""
    global _owns_process
    _owns_process = True
    # Scanning the libraries' million long-lived objects for cycles would take a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def freeze_imported_objects() -> None:
    """After new imports, excludes live objects from garbage collection. Isaac Lab runs a full one at each close."""
    global _frozen_module_count
    if _owns_process and len(sys.modules) > _frozen_module_count:
        if _frozen_module_count:
            gc.collect()  # A closed environment would otherwise never be freed.
        gc.freeze()
        _frozen_module_count = len(sys.modules)


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Makes ``TERMINATION_SIGNALS`` raise SystemExit in the block, so that cleanup runs. Existing handlers are kept."""

    def raise_system_exit(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    can_set_handlers = _owns_process and threading.current_thread() is threading.main_thread()
    numbers = TERMINATION_SIGNALS if can_set_handlers else ()
    unhandled_numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled_numbers:
        signal.signal(number, raise_system_exit)
    try:
        yield
    finally:
        for number in unhandled_numbers:
            signal.signal(number, signal.SIG_DFL)
