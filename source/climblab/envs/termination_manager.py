"""A termination manager that defers resets to every ``reset_interval``-th step, so that they are batched."""

from __future__ import annotations

import torch
from isaaclab.managers import TerminationManager


class BatchedTerminationManager(TerminationManager):
    """A term that triggers stays triggered until the environment is reset."""

    def compute(self) -> torch.Tensor:
        """Returns which environments are reset on this step."""
        is_triggered = torch.stack([term.func(self._env, **term.params) for term in self._term_cfgs], dim=1)
        self._term_dones |= is_triggered
        if self._env.common_step_counter % self._env.cfg.reset_interval:
            self._terminated_buf.zero_()
            return self._truncated_buf.zero_().clone()
        is_time_out = is_triggered.new_tensor([term.time_out for term in self._term_cfgs])
        torch.any(self._term_dones & ~is_time_out, dim=1, out=self._terminated_buf)
        is_done = self._term_dones.any(dim=1)
        # A termination takes precedence over a truncation, after which the value would be bootstrapped.
        torch.logical_and(is_done, ~self._terminated_buf, out=self._truncated_buf)
        torch.where(is_done[:, None], self._term_dones, self._last_episode_dones, out=self._last_episode_dones)
        return is_done

    def reset(self, env_ids: torch.Tensor | slice | None = None) -> dict[str, torch.Tensor]:
        """Clears the triggered terms of ``env_ids``, and returns Isaac Lab's episode statistics."""
        self._term_dones[slice(None) if env_ids is None else env_ids] = False
        return super().reset(env_ids)
