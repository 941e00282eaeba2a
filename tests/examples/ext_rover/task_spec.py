"""The robot, from which ``make_assets`` writes the USD file."""

from pathlib import Path

from climblab.registry import TaskSpec
from climblab.robots.description import Hinge, Link, Robot, Shape

SKIDS = (Shape("sphere", (0.04,), center=(0.15, 0, 0)), Shape("sphere", (0.04,), center=(-0.15, 0, 0)))
TIRE = (Shape("sphere", (0.05,)),)


def create_wheel(name, y):
    hinge = Hinge(f"{name}_joint", "base", (0, y, 0), (0, 1, 0), limits=None, max_torque=1.0, max_speed=50.0)
    return Link(name, 0.2, (0, 0, 0), (1e-3, 1e-3, 1e-3, 0, 0, 0), TIRE, TIRE, hinge)


class RoverTaskSpec(TaskSpec):
    usd_path = Path(__file__).with_name("rover.usda")
    base = Link("base", 1.0, (0, 0, 0), (0.01, 0.01, 0.01, 0, 0, 0), SKIDS, SKIDS)
    robot = Robot("rover", (base, create_wheel("left", 0.15), create_wheel("right", -0.15)))
