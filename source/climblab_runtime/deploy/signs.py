"""Has the operator move the base and then each joint by hand, to check that all read as the policy expects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np

from climblab_runtime.interfaces import SENSORS, RobotInterface
from climblab_runtime.sim.world import find_joints

MIN_ROTATION_RAD = 0.2
"""The rotation that counts as a move."""
MAX_DISAGREEMENT_RAD = 0.1
"""Between a measured rotation and the integral of its rate."""
MOVE_TIMEOUT_S = 30.0
SAMPLE_PERIOD_S = 0.005
PAUSE_DURATION_S = 2.0
"""Before each move."""
BASE_MOVES = ("Lean the base to its right", "Tip the base nose down", "Turn the base to its left")
LEG_MOVES = (
    ("Swing the {} leg to the left",),
    ("Swing the {} thigh back", "Swing the {} shin back", "Roll the {} wheel forward"),
    ("Turn the {} leg to the left",),
)
"""The rotations of a leg's joints about +x, +y and +z, from the base down."""


class Motion(NamedTuple):
    """What the sensors measured during one move."""

    rotations: np.ndarray
    """Of the base about x, y and z, and of each joint [rad]."""
    integrated_joint_speeds: np.ndarray
    gravity_error: float
    """The distance between the measured gravity vector and the one that the gyro predicts."""


def find_sign_errors(
    robot: RobotInterface, model: mujoco.MjModel, joint_names: list[str], print_status: Callable[[str], None]
) -> Iterator[str]:
    """Yields a description of each channel that reads incorrectly. Nothing is sent to the motors."""
    axes = model.jnt_axis[find_joints(model, joint_names)]
    names = [*(f"the gyro's {axis}" for axis in "xyz"), *joint_names]
    axis_indices = np.abs(axes).argmax(axis=1)
    moves_by_axis = [(move.format(side) for side, move in product(("left", "right"), moves)) for moves in LEG_MOVES]
    moves = [*BASE_MOVES, *(next(moves_by_axis[index]) for index in axis_indices)]
    signs = [1.0, 1.0, 1.0, *np.sign(axes[np.arange(len(axes)), axis_indices])]
    for index, (move, sign) in enumerate(zip(moves, signs, strict=True)):
        robot.sleep_until(robot.get_time() + PAUSE_DURATION_S)
        if absent := [sensor for sensor in SENSORS if sensor not in robot.read_state().last_message_times]:
            yield f"no message has arrived from the {absent[0]}"
            return
        print_status(f"{move}, and keep it there.")
        robot.request_manual_motion(sign * np.eye(len(moves))[index])
        channels = slice(0, 3) if index < 3 else slice(3, None)
        motion = _measure_motion(robot, channels)
        robot.request_manual_motion(np.zeros(len(moves)))
        moved_index = channels.start + int(np.abs(motion.rotations[channels]).argmax())
        rotation = motion.rotations[moved_index]
        if not abs(rotation) >= MIN_ROTATION_RAD:
            yield f"{names[index]} did not move"
            return
        if moved_index != index:
            yield f"{names[moved_index]} moved instead of {names[index]}"
        elif rotation * sign < 0:
            yield f"{names[index]} reads backwards"
        elif index > 2 and not abs(motion.integrated_joint_speeds[index - 3] - rotation) < MAX_DISAGREEMENT_RAD:
            yield f"the speed of {names[index]} disagrees with its angle"
        elif index < 2 and not motion.gravity_error < MAX_DISAGREEMENT_RAD:
            yield f"the IMU's attitude disagrees with {names[index]}"


def _measure_motion(robot: RobotInterface, channels: slice) -> Motion:
    """Samples until one of ``channels`` has rotated by ``MIN_ROTATION_RAD``, or for ``MOVE_TIMEOUT_S``."""
    initial = robot.read_state().readings
    readings = initial
    rotations = np.zeros(3 + len(initial.angles))
    integrated_joint_speeds = np.zeros(len(initial.angles))
    predicted_gravity = initial.gravity.copy()
    sample_time = robot.get_time()
    deadline = sample_time + MOVE_TIMEOUT_S
    while not np.abs(rotations[channels]).max() >= MIN_ROTATION_RAD and sample_time < deadline:
        robot.sleep_until(sample_time + SAMPLE_PERIOD_S)
        readings = robot.read_state().readings
        interval = robot.get_time() - sample_time
        sample_time += interval
        rotations[:3] += readings.gyro * interval
        rotations[3:] = readings.angles - initial.angles
        integrated_joint_speeds += readings.speeds * interval
        predicted_gravity -= np.cross(readings.gyro, predicted_gravity) * interval
    return Motion(rotations, integrated_joint_speeds, float(np.linalg.norm(readings.gravity - predicted_gravity)))
