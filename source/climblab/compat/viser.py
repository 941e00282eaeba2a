"""Private names of Isaac Lab's viser visualizer, and of the Newton viewer inside it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isaaclab_visualizers.viser import ViserVisualizer
    from viser import ViserServer

PRIVATE_NAMES = {
    "isaaclab_visualizers.viser:ViserVisualizer": ("_viewer",),
    "newton.viewer:ViewerViser": ("_server",),
}


def get_server(visualizer: ViserVisualizer) -> ViserServer:
    """Returns the server of ``visualizer``."""
    return visualizer._viewer._server
