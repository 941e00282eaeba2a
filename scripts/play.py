"""The same as `climblab play`."""

from climblab.cli import run

if __name__ == "__main__":
    run("play")
