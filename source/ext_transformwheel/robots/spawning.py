"""Spawns a robot that has no committed USD file."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isaaclab.assets import ArticulationCfg

from climblab.robots.usd import write_usd

from .transformwheel import ROBOT, TransformWheelRobot


@contextmanager
def use_robot(cfg: ArticulationCfg, robot: TransformWheelRobot) -> Iterator[None]:
    """Makes ``cfg`` spawn ``robot``, from a USD file that exists until the context exits."""
    if robot == ROBOT:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="climblab_") as directory:
        usd_path = Path(directory) / f"{robot.name}.usda"
        write_usd(robot, usd_path)
        cfg.spawn.usd_path = str(usd_path)
        cfg.joint_ordering = list(robot.hinges)
        cfg.body_ordering = [link.name for link in robot.links]
        yield
