"""Configures Isaac Lab's visualizers to follow a robot."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from climblab.compat.viser import get_server
from climblab.settings import get_children
from climblab.tasks import Task

from .server import CAMERA_DIRECTION, HOST, aim_camera, print_url

if TYPE_CHECKING:
    from isaaclab.visualizers import BaseVisualizer


def add_visualizers(task: Task, names: Collection[str], port: int) -> None:
    """Adds the visualizers ``names`` to ``task``, and enables the debug markers of its actions and commands."""
    if not names:
        return
    from isaaclab_visualizers.kit import KitVisualizerCfg
    from isaaclab_visualizers.viser import ViserVisualizerCfg

    eye = tuple((task.spec.family.camera_distance_m * CAMERA_DIRECTION).tolist())
    shared_settings = {"enable_live_plots": False, "focal_length": 18.0, "eye": eye}
    cfgs = [
        ViserVisualizerCfg(bind_address=HOST, port=port, verbose=False, **shared_settings),
        KitVisualizerCfg(origin_type="asset", origin_track_path="robot", **shared_settings),
    ]
    task.env_cfg.sim.visualizer_cfgs = [cfg for cfg in cfgs if cfg.visualizer_type in names]
    terms = [*get_children(task.env_cfg.actions).values(), *get_children(task.env_cfg.commands).values()]
    for term in filter(None, terms):
        term.debug_vis = True


def print_viewer_urls(visualizers: Iterable[BaseVisualizer]) -> None:
    """Aims the camera of each viser server, and prints its address."""
    for visualizer in visualizers:
        if visualizer.cfg.visualizer_type == "viser":
            aim_camera(get_server(visualizer), visualizer.cfg.eye)
            print_url(get_server(visualizer))
