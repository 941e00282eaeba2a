"""A reward manager with a limit and a second-stage weight for each term."""

import torch
from isaaclab.envs import ManagerBasedRLEnv
from isaaclab.managers import RewardManager, RewardTermCfg


class ClippedRewardManager(RewardManager):
    """Clips each weighted term to its ``limit``, and replaces non-finite values with zero.

    Curricula may change a term's config at any time. A ``weight`` that one has changed overrides ``late_weight``.
    """

    def __init__(self, cfg: object, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._non_finite_counts = torch.zeros(len(self._term_cfgs), dtype=torch.long, device=self.device)
        self._initial_weights = [term.weight for term in self._term_cfgs]
        self.set_stage(0.0)

    @property
    def reward_rates(self) -> torch.Tensor:
        """The weighted reward per second of each term on the last step, shape (num_envs, num_terms)."""
        return self._step_reward

    def set_stage(self, stage_fraction: float) -> None:
        """Interpolates each weight between ``weight``, at 0, and ``late_weight``, at 1."""
        self._stage_fraction = stage_fraction
        self._term_values = self._read_term_values()
        early, late, limits = torch.tensor(self._term_values).reshape(-1, 3).T
        weights = early.lerp(late, stage_fraction)
        self._is_weighted = weights.bool().tolist()
        self.weights, self._limits = torch.stack([weights, limits]).to(self.device, non_blocking=True)

    def compute(self, dt: float) -> torch.Tensor:
        """Returns each environment's reward for a step of ``dt`` [s]."""
        if not self._term_cfgs:
            return self._reward_buf
        if self._read_term_values() != self._term_values:
            self.set_stage(self._stage_fraction)
        zero = torch.zeros_like(self._reward_buf)
        terms = zip(self._term_cfgs, self._is_weighted, strict=True)
        values = torch.stack([term.func(self._env, **term.params) if is_used else zero for term, is_used in terms])
        values = values.float().T
        self._non_finite_counts += ~values.sum(dim=0).isfinite()
        weighted_values = values.nan_to_num_(0.0, 0.0, 0.0) * self.weights
        torch.clamp(weighted_values, -self._limits, self._limits, out=self._step_reward)
        self._episode_sum_buf.add_(self._step_reward, alpha=dt)
        return torch.sum(self._step_reward, dim=1, out=self._reward_buf).mul_(dt)

    def get_non_finite_counts(self) -> dict[str, int]:
        """Returns, by ``rewards/<term>``, the number of steps on which a value of the term was replaced by zero."""
        counts = zip(self.active_terms, self._non_finite_counts.tolist(), strict=True)
        return {f"rewards/{name}": count for name, count in counts}

    def _read_term_values(self) -> list[tuple[float, float, float]]:
        return list(map(_read_weights_and_limit, self._term_cfgs, self._initial_weights))


def _read_weights_and_limit(term: RewardTermCfg, initial_weight: float) -> tuple[float, float, float]:
    """Returns the first-stage weight, the second-stage weight and the limit. A stock config has only the first."""
    late_weight = getattr(term, "late_weight", None)
    if late_weight is None or term.weight != initial_weight:
        late_weight = term.weight
    return float(term.weight), float(late_weight), float(getattr(term, "limit", torch.inf))
