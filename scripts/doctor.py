"""The same as `climblab doctor`."""

from climblab.cli import run_command

if __name__ == "__main__":
    run_command("doctor")
