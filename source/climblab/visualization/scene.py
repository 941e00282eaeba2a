"""The viewer's 3D view: environment 0 on its own tile, seen from a camera that follows the robot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from viser.transforms import SO3

from climblab.mdp.markers import COLORS, DebugMarkersMixin
from climblab_runtime.evaluation.steering import wrap_angle

from .robot_meshes import read_visual_meshes
from .server import CAMERA_DIRECTION, aim_camera
from .terrain_view import TerrainView, subdivide_segments

if TYPE_CHECKING:
    from viser import IcosphereHandle, ViserServer

    from climblab.envs.base import ClimbEnv

TILE_NODE = "/tile"
"""The parent of every scene node. Its children use the tile's coordinates."""
CAMERA_TIME_CONSTANT_S = 1.0
"""Of the filter through which the camera follows the robot's heading."""
PUSH_COLOR = (255, 120, 0)
LINE_INTERVAL_FRAMES = 5
"""The environment's debug lines are sent once in this many frames."""


class SceneView:
    """Moves the tile under a fixed camera, because moving the camera would conflict with the user's orbit controls.

    All motion is sent as node poses, which a page applies in the same frame. It applies other properties, such as the
    instance positions of Isaac Lab's viser visualizer, a frame later.
    """

    def __init__(self, server: ViserServer, env: ClimbEnv, camera_distance_m: float) -> None:
        self._server = server
        self._env = env
        self._robot = env.scene["robot"]
        self._grid_spacing_m = 0.5 if camera_distance_m > 1.0 else 0.1
        self._camera_yaw = 0.0
        self._terrain: TerrainView | None = None
        aim_camera(server, camera_distance_m * CAMERA_DIRECTION)
        scene = server.scene
        self._tile_frame = scene.add_frame(TILE_NODE, show_axes=False)
        body_names = self._robot.body_names
        self._body_frames = [scene.add_frame(f"{TILE_NODE}/robot/{name}", show_axes=False) for name in body_names]
        for index, (name, mesh, color) in enumerate(read_visual_meshes(self._robot.cfg.prim_path, body_names)):
            node_name = f"{TILE_NODE}/robot/{name}/{index}"
            scene.add_mesh_simple(node_name, mesh.vertices, mesh.faces, color=color, flat_shading=True)
        managers = (env.action_manager, env.command_manager)
        terms = [manager.get_term(name) for manager in managers for name in manager.active_terms]
        self._marker_terms = [term for term in terms if isinstance(term, DebugMarkersMixin)]
        self._markers: list[IcosphereHandle] = []
        self._frame_count = 0
        self._push_arrow = scene.add_arrows(
            f"{TILE_NODE}/push",
            np.array([[[-0.35, 0.0, 0.0], [-0.1, 0.0, 0.0]]]),
            PUSH_COLOR,
            shaft_radius=0.01,
            head_radius=0.03,
            head_length=0.06,
            scale=camera_distance_m,
            visible=False,
        )

    def start_episode(self) -> None:
        """Shows the tile of the new episode, and resets the camera's heading."""
        terrain = self._env.scene.terrain
        tile = terrain.tiles[int(terrain.terrain_levels[0])][int(terrain.terrain_types[0])]
        self._camera_yaw = 0.0
        if self._terrain and self._terrain.tile is tile:
            return
        with self._server.atomic():
            if self._terrain:
                self._terrain.frame.remove()
            self._terrain = TerrainView(self._server.scene, f"{TILE_NODE}/terrain", tile, self._grid_spacing_m)

    def update(self, push_heading: float | None) -> None:
        """Draws the current state, with an arrow along ``push_heading`` [rad] unless that is None."""
        assert self._terrain
        data = self._robot.data
        origin = self._env.scene.env_origins[0].cpu().numpy()
        positions = data.body_link_pos_w.torch[0].cpu().numpy() - origin
        quats = np.roll(data.body_link_quat_w.torch[0].cpu().numpy(), 1, axis=1)
        heading_error = wrap_angle(data.heading_w.torch[0].item() - self._camera_yaw)
        self._camera_yaw += heading_error * self._env.step_dt / CAMERA_TIME_CONSTANT_S
        rotation = SO3.from_z_radians(-self._camera_yaw)
        matrix = rotation.as_matrix()
        cameras = [positions[0] + client.camera.position @ matrix for client in self._server.get_clients().values()]
        with self._server.atomic():
            self._tile_frame.wxyz = rotation.wxyz
            self._tile_frame.position = -matrix @ positions[0]
            for frame, position, quat in zip(self._body_frames, positions, quats, strict=True):
                frame.position = position
                frame.wxyz = quat
            self._push_arrow.visible = push_heading is not None
            if push_heading is not None:
                self._push_arrow.position = positions[0]
                self._push_arrow.wxyz = SO3.from_z_radians(push_heading).wxyz
            self._update_markers(origin)
            self._update_lines()
            self._terrain.hide_occluders(positions[0], cameras)

    def _update_lines(self) -> None:
        if self._frame_count % LINE_INTERVAL_FRAMES == 0:
            for name, (segments, color) in self._env.get_debug_lines().items():
                # A node replaces the one with the same name.
                points = subdivide_segments(segments, self._grid_spacing_m)
                self._server.scene.add_line_segments(
                    f"{TILE_NODE}/lines/{name}", points, color, thickness=2.5, thickness_units="screen"
                )
        self._frame_count += 1

    def _update_markers(self, origin: np.ndarray) -> None:
        spheres: list[tuple] = []
        for term in self._marker_terms:
            centers, radii, color_indices = (values[0].cpu().numpy() for values in term.get_marker_spheres())
            spheres += zip(centers.reshape(-1, 3) - origin, radii.ravel(), color_indices.ravel(), strict=True)
        for index, (center, radius, color_index) in enumerate(spheres):
            if index == len(self._markers):
                name = f"{TILE_NODE}/markers/{index}"
                self._markers.append(self._server.scene.add_icosphere(name, 1.0, (0, 0, 0), subdivisions=2))
            marker = self._markers[index]
            marker.visible = bool(radius > 1e-3)
            marker.position = center
            marker.scale = max(round(float(radius), 3), 1e-3)
            marker.color = tuple(round(255 * value) for value in list(COLORS.values())[color_index])
