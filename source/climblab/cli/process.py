"""The setup of a process that runs a command."""

from climblab.process import configure_native_libraries, take_process_ownership
from climblab.subprocesses import terminate_with_parent


def tune_process() -> None:
    """Applies the process-wide settings of a command. Call it before torch is imported."""
    terminate_with_parent()
    configure_native_libraries()
    take_process_ownership()
