"""The same as `climblab train`."""

from climblab.cli import run

if __name__ == "__main__":
    run("train")
