"""The viewer's web server."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from viser import ViserServer

HOST = "127.0.0.1"
CAMERA_DIRECTION = np.array([-0.65, -0.85, 0.5])
"""From the robot to the camera, in units of the family's ``camera_distance_m``. The robot heads along x."""
SUN_DIRECTION = (-0.3, -0.5, 1.0)


@contextmanager
def serve_viewer(port: int) -> Iterator[ViserServer]:
    """Prints the address of a new server, whose page shows a loading message until its GUI is reset."""
    from viser import ViserServer

    with redirect_stdout(io.StringIO()):
        server = ViserServer(HOST, port, label="climblab", verbose=False)
    try:
        server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        # Shadows and an environment map would take most of a frame's time in a browser without a GPU.
        server.scene.configure_environment_map(None)
        server.scene.configure_default_lights(enabled=False, cast_shadow=False)
        server.scene.add_light_ambient("/ambient_light", intensity=1.3)
        server.scene.add_light_directional("/sun", intensity=2.0, position=SUN_DIRECTION)
        with server.gui.add_modal("Loading the simulation"):
            server.gui.add_markdown("The first start compiles the physics, which can take minutes.")
        print_url(server)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def print_url(server: ViserServer) -> None:
    """Prints the address of ``server``, which takes the next port if the requested one is in use."""
    print(f"Open http://{HOST}:{server.get_port()} in a browser. Ctrl-C stops.", flush=True)


def aim_camera(server: ViserServer, position: Sequence[float] | np.ndarray) -> None:
    """Makes each page start with its camera at ``position``, looking at the origin."""
    camera = server.initial_camera
    camera.position = np.array(position)
    camera.look_at = (0.0, 0.0, 0.0)
    camera.fov = math.radians(60)
    camera.near = 0.01
