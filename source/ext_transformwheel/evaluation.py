"""Runs the step trials in Isaac Lab."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from climblab.envs.cfg import ClimbEnvCfg
from climblab.evaluation.task_evaluator import TaskEvaluator
from climblab_runtime.evaluation.trial import Trial
from climblab_runtime.robots.transformwheel.scoring import Sample, StepScorer
from climblab_runtime.robots.transformwheel.trials import HEADING_ERROR_DEG, OBSTACLE_START_M, StepTrial

from .config.step.env_cfg import EventsCfg, ProprioceptionCfg
from .env import StepEnv
from .mdp.commands_cfg import StepCommandCfg
from .mdp.events import reset_before_step


class StepEvaluator(TaskEvaluator):
    """The evaluator of ``Isaac-TransformWheel-Step``."""

    scorer_type = StepScorer
    sample_type = Sample
    _env: StepEnv

    @classmethod
    def configure(cls, cfg: ClimbEnvCfg, trials: Sequence[Trial], episode_count: int) -> None:
        """Also restores the default randomization and sensor noise, and disables command resampling."""
        super().configure(cfg, trials, episode_count)
        cfg.events = vars(EventsCfg()) | {"reset_robot": None}
        cfg.observations.policy.copy_noise_from(ProprioceptionCfg())
        cfg.commands.velocity = StepCommandCfg(resampling_time_range=(1e9, 1e9))

    def get_sample(self) -> Sequence[torch.Tensor]:
        """Returns the fields of ``Sample``, in order."""
        env = self._env
        data = env.scene["robot"].data
        return (
            data.body_link_pos_w.torch[:, env.wheels.body_ids, :2] - env.scene.env_origins[:, None, :2],
            env.tilt_cosine,
            data.projected_gravity_b.torch[:, 0].clamp(-1, 1).asin(),
            data.root_com_lin_vel_b.torch[:, 0],
            data.root_com_lin_vel_w.torch[:, 2],
            data.root_com_ang_vel_b.torch[:, 2],
            env.action_term.applied_torques,
            data.joint_vel.torch[:, env.action_term.joint_ids],
            data.joint_pos.torch[:, env.driven_legs.joint_ids],
        )

    def start_episodes(self, env_ids: torch.Tensor, trial: StepTrial) -> None:
        """Resets ``env_ids`` to the initial state and command of ``trial``."""
        env = self._env
        distance_range = (OBSTACLE_START_M, OBSTACLE_START_M)
        reset_before_step(env, env_ids, distance_range, HEADING_ERROR_DEG, trial.oblique, env.wheels)
        env.command_term.set_command(env_ids, trial.speed, trial.yaw_rate or 0.0)
        wheel_count = len(env.robot_description.module_names)
        env.action_term.is_locked[env_ids, wheel_count:] = trial.legs_locked
        env.action_term.is_dead[env_ids] = False
        if trial.has_dead_motor:
            env.action_term.is_dead[env_ids, torch.randint_like(env_ids, wheel_count)] = True
