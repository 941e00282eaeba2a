"""The stair trials in Isaac Lab."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg
from isaaclab_tasks.utils import resolve_presets

from climblab.envs.cfg import ClimbEnvCfg
from climblab.evaluation.task_evaluator import TaskEvaluator
from climblab_runtime.evaluation.steering import MAX_YAW_RATE_RAD_S
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.robots.wheeled_biped.scoring import Sample, StairScorer
from climblab_runtime.robots.wheeled_biped.trials import HEADING_ERROR_DEG, StairTrial
from climblab_runtime.terrain.ground import Tile

from .config.tron1.events_cfg import EventsCfg
from .config.tron1.observations_cfg import PolicyCfg
from .env_cfg import CtbcEnvCfg
from .mdp.commands_cfg import ClimbCommandCfg
from .mdp.events import ResetRobotState
from .robots.tron1 import TRON1
from .robots.wheeled_biped import WheeledBiped
from .scaling import retarget_config
from .trial_conditions import TrialConditions

if TYPE_CHECKING:
    from .env import CtbcEnv


def push_by_trial(
    env: CtbcEnv,
    env_ids: torch.Tensor,
    velocity_range: dict[str, tuple[float, float]],
    has_pushes: torch.Tensor | None = None,
) -> None:
    """Pushes those of ``env_ids`` that the mask ``has_pushes`` selects. The evaluator supplies the mask."""
    if has_pushes is not None and len(pushed_ids := env_ids[has_pushes[env_ids]]):
        mdp.push_by_setting_velocity(env, pushed_ids, velocity_range)


def read_sample(env: CtbcEnv) -> Sequence[torch.Tensor]:
    """Returns the fields of ``Sample``."""
    state = env.now
    robot = env.robot
    origins = env.scene.env_origins
    return (
        state.wheel_position[..., :2] - origins[:, None, :2],
        state.wheel_separation[1],
        -robot.data.projected_gravity_b.torch[:, 2],
        state.base_lin_vel[:, 0],
        state.base_ang_vel[:, 2],
        robot.actuators.applied_effort.torch,
        robot.data.joint_vel.torch,
        torch.linalg.vector_norm(state.normal_force, dim=2),
        robot.data.root_link_pos_w.torch - origins,
        state.heading,
        state.normal_force,
    )


class StairEvaluator(TaskEvaluator):
    """Runs stair trials with the paper's randomization and the simulated operator's commands."""

    scorer_type = StairScorer
    sample_type = Sample
    scorer: StairScorer
    _env: CtbcEnv

    def __init__(self, env: CtbcEnv) -> None:
        super().__init__(env)
        self._reset_robot_state = env.event_manager.get_term_cfg("start_trial").func
        self._conditions = TrialConditions(env)
        self.has_pushes = torch.zeros(env.num_envs, dtype=torch.bool, device=env.device)
        """Whether each environment's trial has pushes."""
        env.event_manager.get_term_cfg("push").params["has_pushes"] = self.has_pushes

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg, trials: Sequence[Trial], episode_count: int) -> None:
        """Also replaces the run's events, observation noise and command sampling."""
        super().configure(cfg, trials, episode_count)
        cfg.events = vars(resolve_presets(EventsCfg(), ["paper"])) | {"reset_robot": None}
        assert isinstance(cfg, CtbcEnvCfg)
        retarget_config(cfg.events, TRON1, WheeledBiped.from_json(cfg.biped))
        # The environment never applies this mode: start_episodes calls the term with each trial's parameters.
        params = {"distance": (0.0, 0.0), "heading_error": 0.0, "joint_pos_noise": 0.0}
        cfg.events["start_trial"] = EventTermCfg(func=ResetRobotState, mode="trial", params=params)
        cfg.events["push"].func = push_by_trial
        cfg.observations.policy.copy_noise_from(PolicyCfg())
        cfg.commands.velocity = ClimbCommandCfg(
            resampling_time_range=(1e9, 1e9),
            yaw_rate=(-MAX_YAW_RATE_RAD_S, MAX_YAW_RATE_RAD_S),
            position_hold=cfg.commands.velocity.position_hold,
        )

    def get_sample(self) -> Sequence[torch.Tensor]:
        """Returns the fields of ``Sample``."""
        return read_sample(self._env)

    def start_episodes(self, env_ids: torch.Tensor, trial: StairTrial) -> None:
        """Sets the initial state and the physical conditions of ``trial``."""
        self._reset_robot_state(
            self._env,
            env_ids,
            distance=trial.distance,
            heading_error=HEADING_ERROR_DEG,
            oblique=trial.oblique,
            lateral_offset=trial.max_lateral_offset,
            align_on_narrow_tiles=False,
        )
        self._conditions.apply_trial(env_ids, trial)
        self.has_pushes[env_ids] = trial.has_pushes

    def start_scoring(self, env_indices: np.ndarray, trial: Trial, tile: Tile, masses: np.ndarray) -> None:
        """Starts the scorer's records, and sets the operator's first commands."""
        heading = self._env.approach_heading.cpu().numpy()[env_indices]
        # Seeded from torch, which the environment's seed controls.
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        self.scorer.start_episodes(env_indices, trial, tile, masses, heading, rng)
        self._set_commands(env_indices)

    def update_commands(self) -> None:
        """Sets the operator's next commands, except where an infinite time limit marks manual control."""
        self._set_commands(np.flatnonzero(np.isfinite(self.scorer.records["time_limit"])))

    def _set_commands(self, env_indices: np.ndarray) -> None:
        device = self._env.device
        speed, _, yaw_rate = torch.tensor(self.scorer.commands[env_indices], dtype=torch.float32, device=device).T
        self._env.command_term.set_command(torch.from_numpy(env_indices).to(device), speed, yaw_rate)
