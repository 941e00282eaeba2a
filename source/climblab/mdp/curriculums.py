"""The terrain-level curriculum, and the schedule of reward weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import CurriculumTermCfg, ManagerTermBase

if TYPE_CHECKING:
    from climblab.envs.base import ClimbEnv

OUTCOME_COUNT_DECAY = 0.97
"""The factor by which the success and failure counts decay per training iteration."""
SUCCESS_RATE_THRESHOLD = 0.7
"""The success rate at which a step height counts as reached."""
MIN_EPISODE_COUNT = 5
"""The number of recent episodes below which a level's success rate is not reported."""
ProgressRange = tuple[float, float]
"""A start and an end, as fractions of the planned run."""


def compute_ramp(progress: float, progress_range: ProgressRange) -> float:
    """Returns 0 before ``progress_range``, 1 after it, and the linear interpolation within it."""
    start, end = progress_range
    return 1.0 if progress >= end else max(progress - start, 0.0) / max(end - start, 1e-9)


def reward_stage(env: ClimbEnv, env_ids: torch.Tensor | slice, progress_range: ProgressRange) -> None:
    """Moves each reward weight to its ``late_weight`` over ``progress_range``."""
    env.reward_manager.set_stage(compute_ramp(env.progress, progress_range))


def compute_level_change(
    is_cleared: torch.Tensor,
    is_terminated: torch.Tensor,
    traveled_distance: torch.Tensor,
    commanded_distance: torch.Tensor,
) -> torch.Tensor:
    """Returns 1 if the obstacles were cleared, -1 after a termination or under half the commanded distance, else 0.

    Both distances are integrated along the commands, so commanded turning, reversing and standing do not demote.
    """
    is_failure = is_terminated | (traveled_distance < 0.5 * commanded_distance - 0.1)
    return torch.where(is_cleared, 1, -is_failure.long())


class TerrainLevels(ManagerTermBase):
    """Promotes and demotes each environment by the outcome of its episode. A success at the top level stays there.

    The command term must have ``traveled_distance`` and ``commanded_distance``.
    """

    def __init__(self, cfg: CurriculumTermCfg, env: ClimbEnv) -> None:
        super().__init__(cfg, env)
        self._terrain = env.scene.terrain
        self.levels = self._terrain.terrain_levels.clone()
        """Each environment's curriculum level. Its tile has another level during a level replay."""
        self._assigned_course_ids = self._terrain.course_ids.clone()
        self._primary_course_id = list(self._terrain.cfg.courses).index(cfg.params["primary_course"])
        self._primary_env_ids = (self._assigned_course_ids == self._primary_course_id).nonzero()[:, 0]
        shape = (len(self._terrain.cfg.courses), self._terrain.cfg.levels, 2)
        self._outcome_counts = torch.zeros(shape, device=self.device)
        """The decayed numbers of failures and successes, by course and level."""

    def __call__(
        self,
        env: ClimbEnv,
        env_ids: torch.Tensor | slice,
        command_name: str,
        primary_course: str,
        level_replay_probability: float = 0.0,
        finish_distance: float = 0.4,
        promotion_levels: int = 1,
        max_step_height: float | None = None,
        late_level_replay_probability: float | None = None,
        primary_course_probability: float = 0.0,
        late_progress_range: ProgressRange = (0.0, 0.0),
    ) -> None:
        """Scores the episodes of ``env_ids``, and assigns their next tiles.

        Args:
            primary_course: The course whose success by height is reported.
            level_replay_probability: The fraction of episodes that replay a level already passed.
            finish_distance: How far past its obstacles a robot has cleared them [m].
            promotion_levels: By how many levels a success promotes. A failure demotes by one.
            max_step_height: Before a taller rise, a robot only has to stay upright [m].
            late_level_replay_probability: The value that ``level_replay_probability`` reaches late in the run.
            primary_course_probability: The fraction of episodes that a robot spends on ``primary_course``, at
                the level of a random robot there. It falls to zero over ``late_progress_range``.
            late_progress_range: In fractions of the planned run.
        """
        terrain = self._terrain
        command = env.command_manager.get_term(command_name)
        distance = terrain.measure_progress(env_ids, env.scene["robot"].data.root_link_pos_w.torch[env_ids]).abs()
        is_cleared = distance > terrain.obstacle_end[env_ids] + finish_distance
        is_terminated = env.termination_manager.terminated[env_ids]
        if max_step_height is not None:
            is_cleared = torch.where(terrain.rise[env_ids] > max_step_height, ~is_terminated, is_cleared)
        outcome = compute_level_change(
            is_cleared, is_terminated, command.traveled_distance[env_ids], command.commanded_distance[env_ids]
        )
        outcome *= env.episode_length_buf[env_ids] > 0
        course_ids = terrain.course_ids[env_ids]
        tile_levels = terrain.terrain_levels[env_ids]
        indices = (course_ids, tile_levels, (outcome > 0).long())
        self._outcome_counts.index_put_(indices, outcome.abs().float(), accumulate=True)
        levels = self.levels[env_ids]
        is_at_own_level = (tile_levels == levels) & (course_ids == self._assigned_course_ids[env_ids])
        levels = levels + torch.where(outcome > 0, promotion_levels, outcome) * is_at_own_level
        self.levels[env_ids] = levels.clamp_(0, terrain.cfg.levels - 1)

        stage_fraction = compute_ramp(env.progress, late_progress_range)
        if late_level_replay_probability is not None:
            level_replay_probability += (late_level_replay_probability - level_replay_probability) * stage_fraction
        self._assign_tiles(env_ids, level_replay_probability, primary_course_probability * (1 - stage_fraction))

    def _assign_tiles(
        self, env_ids: torch.Tensor | slice, level_replay_probability: float, primary_course_probability: float
    ) -> None:
        levels = self.levels[env_ids]
        courses = self._assigned_course_ids[env_ids]
        if primary_course_probability and len(self._primary_env_ids):
            is_reassigned = torch.rand(len(levels), device=self.device) < primary_course_probability
            is_reassigned &= courses != self._primary_course_id
            source_env_ids = self._primary_env_ids[torch.randint_like(levels, len(self._primary_env_ids))]
            levels = torch.where(is_reassigned, self.levels[source_env_ids], levels)
            courses = torch.where(is_reassigned, self._primary_course_id, courses)
        self._terrain.course_ids[env_ids] = courses
        samples = torch.rand(2, len(levels), device=self.device)
        self._terrain.assign_tiles(
            env_ids, torch.where(samples[0] < level_replay_probability, (samples[1] * levels).long(), levels)
        )

    def end_iteration(self) -> None:
        """Decays the outcome counts, so that the metrics describe recent episodes."""
        self._outcome_counts *= OUTCOME_COUNT_DECAY

    def skip_to_end(self) -> None:
        """Puts every environment at the top level."""
        self.levels.fill_(self._terrain.cfg.levels - 1)

    def get_metrics(self) -> dict[str, float]:
        """Returns the mean level and success rate of each course, and the primary course's success rate by height."""
        metrics = {}
        for course_id, name in enumerate(self._terrain.cfg.courses):
            is_assigned = self._assigned_course_ids == course_id
            counts = self._outcome_counts[course_id]
            if counts.any() and self._terrain.obstacle_end[is_assigned].isfinite().all():
                metrics[f"Level/{name}"] = self.levels[is_assigned].float().mean().item()
                metrics[f"Success/{name}"] = (counts[:, 1].sum() / counts.sum()).item()
        rates = self._compute_success_rate_by_rise_cm()
        metrics |= {f"SuccessByHeight/{rise:04.1f}_cm": rate for rise, rate in rates.items()}
        reached_rises = [rise for rise, rate in rates.items() if rate >= SUCCESS_RATE_THRESHOLD]
        return metrics | {"Progress/height_cm": max(reached_rises, default=0.0)}

    def state_dict(self) -> dict[str, torch.Tensor]:
        """Returns copies of the levels and outcome counts."""
        return {"levels": self.levels.to("cpu", copy=True), "outcome_counts": self._outcome_counts.to("cpu", copy=True)}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        """Restores the state. It resamples the levels, because Isaac Lab's ``play`` has fewer environments."""
        indices = torch.linspace(0, len(state["levels"]) - 1, self.num_envs).round().long()
        self.levels.copy_(state["levels"].cpu()[indices])
        self._outcome_counts.copy_(state["outcome_counts"])

    def _compute_success_rate_by_rise_cm(self) -> dict[float, float]:
        earlier_courses = list(self._terrain.cfg.courses.values())[: self._primary_course_id]
        column = sum(course.columns for course in earlier_courses)
        rows = zip(self._terrain.tiles, self._outcome_counts[self._primary_course_id].tolist(), strict=True)
        return {
            100 * tiles[column].rise: successes / (successes + failures)
            for tiles, (failures, successes) in rows
            if successes + failures >= MIN_EPISODE_COUNT
        }
