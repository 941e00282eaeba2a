"""Joint indices in hardware order: the left leg from the base to the wheel, then the right leg."""

from __future__ import annotations


def get_wheel_joint_ids(joint_count: int) -> list[int]:
    """Returns the indices of the left and the right wheel."""
    return [joint_count // 2 - 1, joint_count - 1]


def get_leg_joint_ids(joint_count: int) -> list[int]:
    """Returns the indices of all joints except the wheels."""
    return [index for index in range(joint_count) if index not in get_wheel_joint_ids(joint_count)]
