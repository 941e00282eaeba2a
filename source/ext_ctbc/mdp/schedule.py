"""The training schedule: the paper's two reward stages, and the annealing of the feedforward."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CurriculumTermCfg, ManagerTermBase

from climblab.mdp.curriculums import ProgressRange, compute_ramp

if TYPE_CHECKING:
    from ext_ctbc.env import CtbcEnv


@dataclass
class ScheduleState:
    """The output of :class:`TrainingSchedule`, which terms read as ``env.schedule``. The defaults apply without it."""

    feedforward_scale: float = 0.0
    """The paper's k_ff, which is annealed from 1 to 0."""
    robustness_fraction: float = 1.0
    """From 0, with uniform approach speeds, to 1, with a bias to slow approaches, stops and reversals."""
    stage_fraction: float = 0.0
    """From 0, with the first stage's reward weights, to 1, with the second stage's."""


class TrainingSchedule(ManagerTermBase):
    """Updates ``env.schedule``, the reward weights and the push interval from the progress of the run."""

    def __init__(self, cfg: CurriculumTermCfg, env: CtbcEnv) -> None:
        super().__init__(cfg, env)
        has_pushes = "push" in env.event_manager.active_terms.get("interval", ())
        self._push_cfg = env.event_manager.get_term_cfg("push") if has_pushes else None
        self._initial_push_interval_s = self._push_cfg.interval_range_s if self._push_cfg else ()

    def __call__(
        self,
        env: CtbcEnv,
        env_ids: torch.Tensor | slice,
        stage_two: ProgressRange,
        anneal: ProgressRange,
        robustness_ramp_range: ProgressRange,
        push_frequency_scale: float,
    ) -> None:
        """Evaluates the schedule. Ranges are fractions of the planned run, so a run of any length completes it.

        Args:
            stage_two: Over this range, rewards move to their late weights.
            anneal: Over this range, the feedforward's scale falls from 1 to 0.
            robustness_ramp_range: Over this range, ``robustness_fraction`` and the push frequency rise. Both would
                delay the learning of the lift if they started earlier.
            push_frequency_scale: The final push frequency, relative to the initial one.
        """
        state = ScheduleState(
            feedforward_scale=(1.0 - compute_ramp(env.progress, anneal)) * env.trigger.cfg.feedforward,
            robustness_fraction=compute_ramp(env.progress, robustness_ramp_range),
            stage_fraction=compute_ramp(env.progress, stage_two),
        )
        if state.stage_fraction != env.schedule.stage_fraction:
            env.reward_manager.set_stage(state.stage_fraction)
        if self._push_cfg:
            frequency_scale = 1 + state.robustness_fraction * (push_frequency_scale - 1)
            self._push_cfg.interval_range_s = tuple(bound / frequency_scale for bound in self._initial_push_interval_s)
        env.schedule = state

    def end_iteration(self) -> None:
        """Evaluates the schedule, so that logs and checkpoints are current even if no environment was just reset."""
        self(self._env, slice(None), **self.cfg.params)

    def get_metrics(self) -> dict[str, float]:
        """Returns the reward stage and the feedforward's scale."""
        state = self._env.schedule
        return {"Progress/stage": 2.0 if state.stage_fraction else 1.0, "Progress/k_ff": state.feedforward_scale}
