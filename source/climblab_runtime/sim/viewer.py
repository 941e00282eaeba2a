"""Shows an episode in MuJoCo's viewer, optionally under keyboard control."""

from __future__ import annotations

import time

import mujoco.viewer
import numpy as np
from glfw import KEY_DOWN, KEY_LEFT, KEY_RIGHT, KEY_SPACE, KEY_UP

from climblab_runtime.interfaces import Episode

from .video import track_robot

COMMAND_INCREMENTS = {
    KEY_UP: (1 / 4, 0, 0),
    KEY_DOWN: (-1 / 4, 0, 0),
    KEY_LEFT: (0, 0, 1 / 3),
    KEY_RIGHT: (0, 0, -1 / 3),
}
"""The change of the command per key press, as a fraction of the largest command."""


def apply_key(command: np.ndarray, key: int, full_stick_command: tuple[float, float, float]) -> None:
    """Updates ``command`` in place: an arrow key increments it, and the space bar zeroes it."""
    max_command = np.array(full_stick_command)
    changed = np.clip(command + max_command * COMMAND_INCREMENTS.get(key, 0.0), -max_command, max_command)
    command[:] = changed.round(2) * (key != KEY_SPACE)


def show_episode(
    episode: Episode, keyboard: bool, full_stick_command: tuple[float, float, float], camera_distance: float
) -> None:
    """Runs ``episode`` in real time until it ends or, with ``keyboard``, until the window is closed."""
    command = np.zeros(3)
    robot = episode.robot
    with mujoco.viewer.launch_passive(
        robot.model,
        robot.data,
        key_callback=lambda key: apply_key(command, key, full_stick_command),
        show_left_ui=False,
        show_right_ui=False,
    ) as viewer:
        track_robot(viewer.cam, robot.model, camera_distance)
        next_step_time = time.monotonic()
        while viewer.is_running() and (not episode.step(command if keyboard else None) or keyboard):
            viewer.sync()
            next_step_time += episode.dt
            time.sleep(max(next_step_time - time.monotonic(), 0.0))
