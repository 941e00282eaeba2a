"""Exports the high-level network, and copies the low-level policy's bundle beside it."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from torch import nn

from climblab.envs.cfg import ClimbEnvCfg
from climblab.export.exporter import PolicyExporter
from climblab.export.onnx_utils import write_network
from climblab.rl.models.decimated_gru import DecimatedGru
from climblab.tasks import Task
from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S
from climblab_runtime.io.manifest import Manifest, NetworkSpec
from climblab_runtime.io.network import POLICY_FILE
from climblab_runtime.navigation.bundle import LOW_LEVEL_DIRECTORY, NavigationBundle
from climblab_runtime.navigation.depth import GRID_SHAPE
from climblab_runtime.navigation.navigator import Navigator
from climblab_runtime.navigation.policy_io import DECIMATION, INPUT_SIZE
from climblab_runtime.navigation.route import CRUISE_SPEED_M_S

RECORDED_DECISION_COUNT = 25


class _FlatNetwork(nn.Module):
    """One high-level step, from the inputs and the state to the outputs and the next state."""

    def __init__(self, actor: DecimatedGru) -> None:
        super().__init__()
        self.actor = actor

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        outputs, states = self.actor.run_sequences(values[None, None, :INPUT_SIZE], values[None, INPUT_SIZE:])
        return torch.cat([outputs[0, 0], states[0, 0]])


class NavigationExporter(PolicyExporter):
    """An episode has the network's ``inputs``, and its outputs as ``targets``, in each high-level step."""

    def __init__(self, env: RslRlVecEnvWrapper, task: Task, state: dict[str, Any]) -> None:
        self._actor = task.load_policy(env, state)
        self._low_level_directory = Path(task.env_cfg.actions.low_level.low_level_path)
        self._period = DECIMATION * env.unwrapped.step_dt
        rows = []
        with torch.no_grad():
            obs, _ = env.reset()
            for _ in range(RECORDED_DECISION_COUNT * DECIMATION):
                rows.append((obs[self._actor.input_group], self._actor(obs)))
                obs, *_ = env.step(rows[-1][1])
        inputs, targets = (torch.stack(column, dim=1).cpu().numpy() for column in zip(*rows[::DECIMATION], strict=True))
        self.episodes = [{"inputs": row, "targets": target} for row, target in zip(inputs, targets, strict=True)]

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg) -> None:
        """Also keeps only one building of each course, and ends no episode."""
        super().configure(cfg)
        cfg.terminations = {"time_out": cfg.terminations.time_out}
        cfg.episode_length_s = 1e3
        cfg.scene.terrain.levels = 1
        for course in cfg.scene.terrain.courses.values():
            course.columns = 1

    def write_files(self, directory: Path) -> dict[str, Any]:
        """Writes and verifies the network, and returns its manifest entries."""
        shutil.copytree(self._low_level_directory, directory / LOW_LEVEL_DIRECTORY)
        spec = NetworkSpec(state_size=self._actor.state.shape[1])
        write_network(_FlatNetwork(self._actor.cpu()), INPUT_SIZE + spec.state_size, directory / POLICY_FILE)
        bundle = NavigationBundle.load_networks(directory, spec)
        max_error = max(map(bundle.verify_episode, self.episodes))
        return {
            "controller": Navigator.__module__,
            "interface": {
                "period": self._period,
                "grid_shape": GRID_SHAPE,
                "low_level_training": Manifest.load(self._low_level_directory).training,
            },
            "network": spec,
            "trained_ranges": {
                "speed_m_s": (0.0, CRUISE_SPEED_M_S),
                "yaw_rate_rad_s": (-MAX_YAW_RATE_RAD_S, MAX_YAW_RATE_RAD_S),
            },
            "replay": {"steps": len(self.episodes) * RECORDED_DECISION_COUNT, "max_output_error": max_error},
        }
