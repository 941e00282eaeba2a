"""The same as `climblab sim2sim`."""

from climblab.cli import run_command

if __name__ == "__main__":
    run_command("sim2sim")
