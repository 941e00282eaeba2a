"""The same as `climblab export`."""

from climblab.cli import run

if __name__ == "__main__":
    run("export")
