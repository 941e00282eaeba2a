"""The same as `climblab deploy`."""

from climblab.cli import run

if __name__ == "__main__":
    run("deploy")
