"""The interface through which evaluation, export and visualization run a policy."""

from __future__ import annotations

from typing import Protocol

import torch
from tensordict import TensorDict


class Policy(Protocol):
    """A batched policy, which may be recurrent. Every rsl_rl model is one."""

    def __call__(self, obs: TensorDict) -> torch.Tensor:
        """Returns the actions for the observation groups in ``obs``, shape (num_envs, num_actions)."""

    def reset(self, dones: torch.Tensor | None = None) -> None:
        """Clears the hidden state of the environments where ``dones`` is nonzero, or of all if it is None."""
