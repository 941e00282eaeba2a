"""The same as `climblab replay`."""

from climblab.cli import run_command

if __name__ == "__main__":
    run_command("replay")
