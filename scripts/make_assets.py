"""The same as `climblab make_assets`."""

from climblab.cli import run_command

if __name__ == "__main__":
    run_command("make_assets")
