"""The same as `climblab benchmark`."""

from climblab.cli import run

if __name__ == "__main__":
    run("benchmark")
