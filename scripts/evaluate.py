"""The same as `climblab evaluate`."""

from climblab.cli import run

if __name__ == "__main__":
    run("evaluate")
