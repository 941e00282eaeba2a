"""The Python API for programs: commands and observes a robot that ``deploy --socket PATH`` runs in another process.

Each request is one packet, ``STATUS_REQUEST`` or ``COMMAND_REQUEST``, and its reply is a ``RobotStatus`` as JSON.
A depth packet and a path packet, which have no reply, may precede it.
"""

from __future__ import annotations

import json
import math
import os
import socket
import struct
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

STATUS_REQUEST = b"?"
COMMAND_REQUEST = struct.Struct("<2d")
"""Forward speed [m/s] and yaw rate [rad/s]."""
DEPTH_PREFIX = b"depth"
"""Followed by the grid of ``preprocess_depth``, or by nothing for an invalid image."""
PATH_PREFIX = b"route"
"""Followed by each waypoint's x and y as doubles, or by nothing to cancel the path."""
MAX_PACKET_BYTES = 1 << 14


class Motion(NamedTuple):
    """The base's odometry and the joints' readings, in SI units. Axes are x forward, y left and z up."""

    position: list[float]
    """In the odometry frame, whose origin is on the ground under the wheels at the first reading."""
    orientation: list[float]
    """A quaternion (w, x, y, z), from the base's frame to the odometry frame."""
    linear_velocity: list[float]
    """In the base's frame."""
    angular_velocity: list[float]
    """In the base's frame."""
    joint_names: list[str]
    joint_angles: list[float]
    joint_speeds: list[float]


class NavigationStatus(NamedTuple):
    """What the high-level policy reports."""

    has_path: bool
    rise: float | None
    """Of the steps ahead, negative for a descent [m]. None if it sees no steps."""
    edge_direction: float | None
    """The turn to the left that would make the robot square to those steps [rad]."""


class RobotStatus(NamedTuple):
    """The reply to each request."""

    time: float
    """On the robot's monotonic clock, or the simulation's [s]."""
    phase: str
    """``waiting``, ``ramping``, ``running``, ``damping`` or ``finished``."""
    has_control: bool
    """Whether the operator has handed control over to programs."""
    reason: str | None
    """Why the robot is not following a program's command. None if it is."""
    motion: Motion | None
    """None while a sensor is silent or invalid."""
    navigation: NavigationStatus | None
    """None unless ``deploy`` runs a navigation bundle. Any other ignores depth images and paths."""


class RobotClient:
    """Each request blocks until the next reply, at 50 Hz, and raises ``ConnectionError`` once ``deploy`` has exited.

    The ``set_`` methods need NumPy, and their data is sent with the next request. Use one client per thread.
    """

    def __init__(self, socket_path: str | os.PathLike[str]) -> None:
        """Raises ``ConnectionError`` if no ``deploy`` is listening at ``socket_path``."""
        self._pending_payloads: dict[bytes, bytes] = {}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            self._socket.connect(os.fspath(socket_path))
        except OSError as error:
            self.close()
            raise ConnectionError(f"cannot connect to `deploy --socket {socket_path}`: {error}") from None

    def __enter__(self) -> RobotClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnects. The last command then times out, and this client's path is canceled."""
        self._socket.close()

    def send_command(self, forward_speed: float, yaw_rate: float) -> RobotStatus:
        """Commands ``forward_speed`` [m/s] and ``yaw_rate`` [rad/s, positive to the left] for the next 0.5 s."""
        return self._send_request(COMMAND_REQUEST.pack(forward_speed, yaw_rate))

    def read_status(self) -> RobotStatus:
        """Returns the status without renewing the command."""
        return self._send_request(STATUS_REQUEST)

    def set_depth_image(self, image: np.ndarray, intrinsics: tuple[float, float, float, float] | None = None) -> None:
        """Preprocesses a uint16 ``image`` in millimeters. ``intrinsics`` are fx, fy, cx and cy, by default a D435i's.

        Invalid arguments raise ``ValueError``, and also stop the robot until a valid image arrives.
        """
        from climblab_runtime.navigation.depth import preprocess_depth

        self._pending_payloads[DEPTH_PREFIX] = b""
        self._pending_payloads[DEPTH_PREFIX] = preprocess_depth(image, intrinsics).tobytes()

    def set_path(self, path: ArrayLike | None) -> None:
        """Follows ``path``, pairs of x and y in the odometry frame [m], until a velocity command or None cancels it.

        An invalid path raises ``ValueError``, and also stops the robot.
        """
        from climblab_runtime.navigation.route import simplify_path

        self._pending_payloads[PATH_PREFIX] = b"" if path is None else COMMAND_REQUEST.pack(math.nan, math.nan)
        if path is not None:
            self._pending_payloads[PATH_PREFIX] = simplify_path(path).tobytes()

    def _send_request(self, request: bytes) -> RobotStatus:
        while self._pending_payloads:
            self._socket.send(b"".join(self._pending_payloads.popitem()))
        self._socket.send(request)
        reply = self._socket.recv(MAX_PACKET_BYTES)
        if not reply:
            raise ConnectionError("deploy closed the connection")
        time, phase, has_control, reason, motion, navigation = json.loads(reply)
        return RobotStatus(
            time, phase, has_control, reason, motion and Motion(*motion), navigation and NavigationStatus(*navigation)
        )
