"""The navigation environment. It steps at the low-level policy's rate, and decides on every ``DECIMATION``-th step."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from climblab.envs.base import ClimbEnv, DebugLines
from climblab_runtime.navigation.depth import GRID_SHAPE
from climblab_runtime.navigation.policy_io import DECIMATION, Decision, StopReason, decode_outputs
from climblab_runtime.terrain.ground import Pose
from ext_ctbc.env import CtbcEnv

if TYPE_CHECKING:
    from climblab_runtime.navigation.buildings import Building
    from ext_ctbc.env_cfg import CtbcEnvCfg
    from ext_ctbc.mdp.actions import ContactTrigger

    from .actions import LowLevelPolicyAction
    from .commands import WaypointCommand
    from .observations import DepthScan

RAY_COLOR = (230, 40, 40)
ROUTE_COLOR = (20, 110, 255)
DRAWN_RAY_FRACTION = 0.06


class NavigationEnv(CtbcEnv):
    """Its high-level terms run the runtime's NumPy code, so they read the state on the CPU."""

    progress_formats = {"Loss/imitation": "loss {:.3f}", "Episode_Termination/stopped": "finished {:.0%}"}

    def __init__(self, cfg: CtbcEnvCfg, render_mode: str | None = None, **kwargs: Any) -> None:
        self.is_active = np.zeros(cfg.scene.num_envs, bool)
        """Whether each robot is in an episode. The others make no decisions."""
        super().__init__(cfg, render_mode, **kwargs)

    @cached_property
    def rng(self) -> np.random.Generator:
        """Seeded from torch, which the environment's seed controls."""
        return np.random.default_rng(int(torch.randint(2**31, ())))

    @property
    def action_term(self) -> LowLevelPolicyAction:
        """The term that runs the low-level policy."""
        return self.action_manager.get_term("low_level")

    @property
    def trigger(self) -> ContactTrigger:
        """The low-level policy's own action term."""
        return self.action_term.joint_action

    @property
    def command_term(self) -> WaypointCommand:  # type: ignore[override]
        """The term that holds the routes, the odometry and the teacher."""
        return self.command_manager.get_term("route")

    @property
    def command(self) -> torch.Tensor:
        """The velocity command of the low-level policy."""
        return self.action_term.command

    @property
    def depth_scan(self) -> DepthScan:
        """The observation term that holds the cameras."""
        return self.observation_manager.cfg.navigation.depth.func

    def find_deciding_robots(self) -> np.ndarray:
        """Returns the indices of the robots whose current observation starts a high-level step."""
        return np.flatnonzero((self.episode_length_buf.cpu().numpy() % DECIMATION == 0) & self.is_active)

    def get_building(self, env_index: int) -> Building:
        """Returns the tile of one robot."""
        terrain = self.scene.terrain
        return terrain.tiles[terrain.terrain_levels[env_index]][terrain.terrain_types[env_index]]

    def read_base_poses(self) -> np.ndarray:
        """Returns each base's position in its tile and its quaternion (w, x, y, z), shape (num_envs, 7)."""
        data = self.robot.data
        poses = [data.root_link_pos_w.torch - self.scene.env_origins, data.root_link_quat_w.torch.roll(1, dims=1)]
        return torch.cat(poses, dim=1).nan_to_num(0.5, 0.5, 0.5).cpu().numpy()

    def get_debug_signals(self) -> dict[str, torch.Tensor]:
        """Returns the command, the estimates beside the truth, and the reason for a stop."""
        decision, truth = self._get_decision_and_truth()
        signals = {
            "Rise ahead, cm (estimated, true)": 100 * np.column_stack([decision.rise, truth.rise]),
            "Edge direction, ° (estimated, true)": np.degrees([decision.edge_direction, truth.edge_direction]).T,
            "Stopped for (drop, obstacle, goal, unusable depth)": decision.stop_reason[:, None]
            == range(StopReason.NONE),
        }
        return ClimbEnv.get_debug_signals(self) | {label: torch.tensor(1.0 * value) for label, value in signals.items()}

    def get_debug_charts(self) -> dict[str, dict[str, torch.Tensor]]:
        """Returns the command, and the estimated rise beside the true one. Without steps ahead, both are zero."""
        decision, truth = self._get_decision_and_truth()
        rises = 100 * torch.tensor(np.array([decision.rise, truth.rise])).nan_to_num()
        return ClimbEnv.get_debug_charts(self) | {
            "Rise ahead, cm": dict(zip(("estimated", "true"), rises, strict=True))
        }

    def get_debug_lines(self) -> dict[str, DebugLines]:
        """Returns the camera's rays, and the waypoints where the odometry places them, at the height of the base."""
        camera = self.depth_scan.camera
        route = self.command_term
        origin = camera.origins[0]
        hit_points = camera.hit_points[0]
        # Whole rays would hide the ground, so all but the image's corners show only their last part.
        fractions = np.full(GRID_SHAPE, DRAWN_RAY_FRACTION)
        fractions[:: GRID_SHAPE[0] - 1, :: GRID_SHAPE[1] - 1] = 1.0
        rays = np.stack([hit_points + fractions.reshape(-1, 1) * (origin - hit_points), hit_points], axis=1)

        x, y, heading = route.read_true_poses()[0]
        *odometry_position, odometry_heading = route.odometry.poses[0]
        frame = Pose(x, y, self.read_base_poses()[0, 2], heading - odometry_heading)
        waypoints = np.array([frame.compose(Pose(*offset))[:3] for offset in route.waypoints[0] - odometry_position])
        segments = np.stack([waypoints[:-1], waypoints[1:]], axis=1)
        return {"rays": DebugLines(rays, RAY_COLOR), "route": DebugLines(segments * route.has_route[0], ROUTE_COLOR)}

    def _get_decision_and_truth(self) -> tuple[Decision, Decision]:
        truth = decode_outputs(self.command_term.teacher_outputs, self.is_active)
        return self.action_term.get_decision(slice(None)), truth

    def _reset_idx(self, env_ids: torch.Tensor | slice) -> None:
        env_indices = torch.arange(self.num_envs, device=self.device)[env_ids].cpu().numpy()
        self.is_active[env_indices] = True
        super()._reset_idx(env_ids)
        # An evaluator places its robots in a callback after the managers' resets, so these terms start last.
        env_indices = env_indices[self.is_active[env_indices]]
        self.command_term.start_episodes(env_indices)
        self.depth_scan.start_episodes(env_indices)
