"""The ``deploy`` command, which is defined in the runtime because a robot installs only that."""

from climblab_runtime.deploy.command import main

__all__ = ["main"]
