"""The high-level observation terms. Each value is held from one high-level step to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.managers import ManagerTermBase, ObservationTermCfg

from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import Mirror
from climblab_runtime.navigation import policy_io
from climblab_runtime.navigation.camera_errors import CameraErrors
from climblab_runtime.navigation.depth import GRID_SHAPE, is_usable, preprocess_depth

if TYPE_CHECKING:
    from .env import NavigationEnv

RAY_INDICES = np.arange(np.prod(GRID_SHAPE)).reshape(GRID_SHAPE)
OUTPUT_MIRROR = Mirror.from_unpaired_signs(policy_io.OUTPUT_SIGNS)


@mirrored(Mirror(tuple(RAY_INDICES[:, ::-1].ravel().tolist()), (1.0,) * RAY_INDICES.size))
class DepthScan(ManagerTermBase):
    """The scaled height at each ray of the depth camera. The parameters are the fields of ``CameraErrors``."""

    _env: NavigationEnv

    def __init__(self, cfg: ObservationTermCfg, env: NavigationEnv) -> None:
        # Configs import this module before Kit starts, and the camera imports SciPy.
        from climblab_runtime.navigation.sensors import RayScene, SimulatedCamera

        super().__init__(cfg, env)
        self._create_scene = RayScene
        self.camera = SimulatedCamera(self.num_envs, CameraErrors(**cfg.params), env.rng)
        self.is_usable = np.ones(self.num_envs, bool)
        """Whether each robot's last image had few enough holes."""
        self._heights = np.zeros((self.num_envs, RAY_INDICES.size), np.float32)
        self._scenes_by_id: dict[int, RayScene] = {}

    def start_episodes(self, env_indices: np.ndarray) -> None:
        """Gives robots that are at their initial poses their buildings and new camera errors."""
        poses = self._env.read_base_poses()
        for index in env_indices:
            building = self._env.get_building(index)
            if id(building) not in self._scenes_by_id:
                self._scenes_by_id[id(building)] = self._create_scene(building)
            self.camera.start_episode(index, self._scenes_by_id[id(building)], poses[index])

    def __call__(
        self,
        env: NavigationEnv,
        noise_scale: float,
        mount_error_deg: tuple[float, float],
        latency_steps: tuple[int, int],
    ) -> torch.Tensor:
        self.camera.record_poses(env.read_base_poses())
        if len(ids := env.find_deciding_robots()):
            grid = preprocess_depth(self.camera.capture_images(ids))
            self.is_usable[ids] = is_usable(grid)
            self._heights[ids] = policy_io.encode_depth(grid, env.command_term.gravity[ids])
        return torch.from_numpy(self._heights).to(env.device)


@mirrored(Mirror.from_unpaired_signs(policy_io.MOTION_SIGNS))
def motion(env: NavigationEnv) -> torch.Tensor:
    """The base's tilt, and the odometry's change over the last high-level step."""
    return torch.from_numpy(env.command_term.motion_features).to(env.device)


@mirrored(Mirror.from_unpaired_signs(policy_io.ROUTE_SIGNS))
def route(env: NavigationEnv) -> torch.Tensor:
    """The current and the next segment of the waypoints, relative to the odometry's pose."""
    return env.command_term.command


@mirrored(Mirror.from_unpaired_signs((1.0,)))
def is_decision_step(env: NavigationEnv) -> torch.Tensor:
    """1 where the other terms are new, and the high-level policy must run."""
    return (env.episode_length_buf[:, None] % policy_io.DECIMATION == 0).float()


@mirrored(OUTPUT_MIRROR)
def teacher_outputs(env: NavigationEnv) -> torch.Tensor:
    """The scripted teacher's decision, as outputs of the network."""
    return torch.from_numpy(env.command_term.teacher_outputs).to(env.device)


@mirrored(OUTPUT_MIRROR.drop_signs())
def teacher_weights(env: NavigationEnv) -> torch.Tensor:
    """The weight of each output in the loss: the rise and the edge's direction count only where there are stairs."""
    weights = torch.ones(env.num_envs, len(OUTPUT_MIRROR), device=env.device)
    weights[:, policy_io.ESTIMATE_OUTPUTS] = teacher_outputs(env)[:, policy_io.STAIRS_OUTPUT, None].sign()
    return weights
