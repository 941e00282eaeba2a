"""Finds the robot families that installed packages register under the entry-point group ``ENTRY_POINT_GROUP``."""

from __future__ import annotations

from functools import cache
from importlib.metadata import entry_points

from .errors import InputError
from .interfaces import RobotFamily

ENTRY_POINT_GROUP = "climblab.robot_families"
"""Each entry point in it is a subclass of :class:`RobotFamily`."""


@cache
def load_robot_families() -> dict[str, RobotFamily]:
    """Returns every registered family by its name, in alphabetical order."""
    families = [entry_point.load()() for entry_point in entry_points(group=ENTRY_POINT_GROUP)]
    return {family.name: family for family in sorted(families, key=lambda family: family.name)}


def get_robot_family(name: str) -> RobotFamily:
    """Returns the family called ``name``, or raises ``InputError`` if no installed package registers it."""
    families = load_robot_families()
    if name not in families:
        raise InputError(f"No installed package has the robot family '{name}'. The families are: {list(families)}.")
    return families[name]
