"""Draws a robot's colliders and joints from the side."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from climblab.files import write_atomically

from .description import Robot, Shape


def draw_poses(robot: Robot, poses: Mapping[str, np.ndarray], base_height: float, path: Path) -> None:
    """Writes an image with a panel for each of ``poses``, which has all joints' angles by title."""
    figure = Figure(figsize=(4 * len(poses), 5), layout="constrained")
    panels = figure.subplots(1, len(poses), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, angles) in zip(panels, poses.items(), strict=True):
        _draw_pose(axes, robot, angles, base_height)
        axes.axhline(0.0, color="black")
        axes.set(title=title, xlabel="x, m", ylabel="z, m", aspect="equal")
    panels[0].legend(loc="upper left", fontsize=8)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=100)


def _draw_pose(axes: Axes, robot: Robot, angles: np.ndarray, base_height: float) -> None:
    positions, rotations = robot.compute_link_frames(dict(zip(robot.hinges, angles, strict=True)))
    positions = {name: np.add(position, (0, 0, base_height)) for name, position in positions.items()}
    for link in robot.links:
        for shape in link.colliders:
            points = (positions[link.name] + _compute_vertices(shape) @ rotations[link.name].T)[:, ::2]
            axes.fill(*points[ConvexHull(points).vertices].T, alpha=0.3, facecolor="tab:blue", edgecolor="black")
        if link.hinge:
            x, _, z = np.transpose([positions[link.hinge.parent], positions[link.name]])
            axes.plot(x, z, "k.-", linewidth=1)
    x, _, z = robot.compute_center_of_mass(positions, rotations)
    axes.plot(x, z, "r+", markersize=14, label="center of mass")


def _compute_vertices(shape: Shape) -> np.ndarray:
    """Returns points on the surface of ``shape``, in its link's frame."""
    if shape.kind == "hull":
        points = np.reshape(shape.size, (-1, 3))
    elif shape.kind == "box":
        points = trimesh.creation.box(shape.size).vertices
    elif shape.kind == "sphere":
        points = trimesh.creation.icosphere(radius=shape.size[0]).vertices
    else:
        points = getattr(trimesh.creation, shape.kind)(radius=shape.size[0], height=shape.size[1]).vertices
    return Rotation.from_quat(shape.quat, scalar_first=True).apply(np.array(points)) + shape.center
