"""The same as `climblab sweep`."""

from climblab.cli import run

if __name__ == "__main__":
    run("sweep")
