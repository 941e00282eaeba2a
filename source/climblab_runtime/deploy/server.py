"""Serves ``RobotClient`` over a Unix socket, so that no program shares an interpreter with the control loop."""

from __future__ import annotations

import json
import math
import os
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np

from climblab_runtime.errors import InputError
from climblab_runtime.navigation.depth import GRID_SHAPE

from .client import COMMAND_REQUEST, DEPTH_PREFIX, MAX_PACKET_BYTES, PATH_PREFIX, STATUS_REQUEST, Motion, RobotStatus
from .control_loop import ControlLoop, Phase
from .navigation import NavigationCommandSource
from .program_control import ProgramCommandSource

MAX_CLIENT_COUNT = 8
"""Bounds the work between two ticks. Further connections are closed."""
MAX_PACKET_COUNT = 3
"""Per client and policy period: a depth image, a path and a request."""


class ProgramServer:
    """Never blocks: it reads one request per client and policy period, and drops a client that it cannot reply to."""

    def __init__(
        self, socket_path: Path, command_source: ProgramCommandSource, navigation: NavigationCommandSource | None
    ) -> None:
        """Listens at ``socket_path``, for this user only."""
        self._socket_path = socket_path
        self._command_source = command_source
        self._navigation = navigation
        self._path_sender: socket.socket | None = None
        self._clients: list[socket.socket] = []
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        try:
            _remove_stale_socket(socket_path)
            # Linux creates the file with the socket's mode, so it is never open to other users.
            os.fchmod(self._listener.fileno(), 0o600)
            self._listener.bind(str(socket_path))
        except OSError as error:
            self._listener.close()
            raise InputError(f"--socket {socket_path} cannot be created: {error}.") from None
        self._listener.listen()

    def close(self) -> None:
        """Disconnects the clients, and removes the socket's file."""
        self._socket_path.unlink(missing_ok=True)
        for connection in (self._listener, *self._clients):
            connection.close()

    def serve_clients(self, loop: ControlLoop, motion: Motion | None, now: float) -> None:
        """Answers requests. Call this once per policy period, between the ticks of ``loop``."""
        self._accept_client()
        requesters = [client for client in tuple(self._clients) if self._read_request(client, now)]
        if not requesters:
            return
        reply = json.dumps(self._get_status(loop, motion, now)).encode()
        for client in requesters:
            try:
                client.send(reply)
            except OSError:
                self._drop_client(client)

    def _accept_client(self) -> None:
        with suppress(OSError):
            client, _ = self._listener.accept()
            client.setblocking(False)
            self._clients.append(client)
            if len(self._clients) > MAX_CLIENT_COUNT:
                self._drop_client(client)

    def _read_request(self, client: socket.socket, now: float) -> bool:
        """Stores the packets of ``client`` up to its next request, and returns whether there was a request."""
        for _ in range(MAX_PACKET_COUNT):
            try:
                packet = client.recv(MAX_PACKET_BYTES)
            except BlockingIOError:
                break
            except OSError:
                packet = b""
            if not packet:
                self._drop_client(client)
                break
            if len(packet) == COMMAND_REQUEST.size or not packet.startswith((DEPTH_PREFIX, PATH_PREFIX)):
                self._store_command(packet, now)
                return True
            self._store_navigation_input(client, packet, now)
        return False

    def _store_command(self, request: bytes, now: float) -> None:
        if request == STATUS_REQUEST:
            return
        is_command = len(request) == COMMAND_REQUEST.size
        forward_speed, yaw_rate = COMMAND_REQUEST.unpack(request) if is_command else (math.nan, math.nan)
        self._command_source.set_command(forward_speed, yaw_rate, now)
        if self._navigation:
            self._navigation.cancel_path()

    def _store_navigation_input(self, client: socket.socket, packet: bytes, now: float) -> None:
        if not self._navigation:
            return
        if packet.startswith(DEPTH_PREFIX):
            self._navigation.set_depth(_parse_array(packet.removeprefix(DEPTH_PREFIX), np.uint16, GRID_SHAPE), now)
        elif packet == PATH_PREFIX:
            self._navigation.cancel_path()
        elif self._command_source.has_control:
            self._navigation.set_path(_parse_array(packet.removeprefix(PATH_PREFIX), np.float64, (-1, 2)))
            self._path_sender = client

    def _drop_client(self, client: socket.socket) -> None:
        self._clients.remove(client)
        client.close()
        if self._navigation and client is self._path_sender:
            self._navigation.cancel_path()

    def _get_status(self, loop: ControlLoop, motion: Motion | None, now: float) -> RobotStatus:
        has_control = self._command_source.has_control and not loop.safety.stop_reason
        navigation = self._navigation
        if has_control:
            command_fault = None if navigation and navigation.has_path else self._command_source.find_command_fault(now)
            reason = command_fault or (navigation.stop_reason if navigation else None)
        elif loop.phase is Phase.RUNNING:
            reason = "the operator has control"
        else:
            reason = "the policy has not started"
        reason = loop.safety.stop_reason or reason
        navigation_status = navigation.get_status(now) if navigation else None
        return RobotStatus(now, loop.phase.name.lower(), has_control, reason, motion, navigation_status)


def _parse_array(payload: bytes, dtype: type, shape: tuple[int, int]) -> np.ndarray | None:
    """Returns None if the size of ``payload`` does not fit ``shape``."""
    try:
        return np.frombuffer(payload, dtype).reshape(shape)
    except ValueError:
        return None


def _remove_stale_socket(path: Path) -> None:
    """Removes the socket that a killed run left at ``path``. One that is in use stays, as does any other file."""
    if not path.is_socket():
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK) as probe:
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
