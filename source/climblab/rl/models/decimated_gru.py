"""A recurrent actor that runs at a lower rate than its environment."""

from __future__ import annotations

from typing import Any

import torch
from rsl_rl.modules import MLP
from tensordict import TensorDict
from torch import nn


class DecimatedGru(nn.Module):
    """An encoder, a GRU and a head. The first observation group is the input, and the second is 1 where it is new.

    The actor is deterministic, and repeats its last output between new inputs.
    """

    is_recurrent = True
    output_std = torch.zeros(1)

    def __init__(
        self,
        obs: TensorDict,
        obs_groups: dict[str, list[str]],
        obs_set: str,
        output_dim: int,
        hidden_dims: list[int],
        activation: str,
        state_size: int,
        head_size: int,
        **_: Any,
    ) -> None:
        super().__init__()
        self.input_group, self.clock_group = obs_groups[obs_set]
        *encoder_dims, feature_size = hidden_dims
        self.encoder = MLP(obs[self.input_group].shape[-1], feature_size, encoder_dims, activation, activation)
        self.gru = nn.GRUCell(feature_size, state_size)
        self.head = MLP(feature_size + state_size, output_dim, [head_size], activation)
        self.state: torch.Tensor
        """Each environment's recurrent state."""
        self._outputs: torch.Tensor
        self.register_buffer("state", torch.zeros(len(obs), state_size), persistent=False)
        self.register_buffer("_outputs", torch.zeros(len(obs), output_dim), persistent=False)

    def forward(self, obs: TensorDict, stochastic_output: bool = False) -> torch.Tensor:
        """Returns each environment's output. ``stochastic_output``, which rsl_rl's models take, has no effect."""
        is_new = obs[self.clock_group] > 0
        if is_new.any():
            outputs, states = self.run_sequences(obs[self.input_group][None], self.state)
            self._outputs = torch.where(is_new, outputs[0], self._outputs)
            self.state = torch.where(is_new, states[0], self.state)
        return self._outputs

    def reset(self, dones: torch.Tensor | None = None) -> None:
        """Clears the state of the environments where ``dones`` is nonzero, or of all if it is None."""
        self.state = torch.zeros_like(self.state) if dones is None else self.state * (dones[:, None] == 0)

    def run_sequences(
        self, inputs: torch.Tensor, state: torch.Tensor, is_first: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the outputs and the states after each step of ``inputs``, shape (steps, batch, size).

        The state is cleared before each step where ``is_first``, shape (steps, batch, 1), is true.
        """
        features = self.encoder(inputs)
        states = []
        for index, step_features in enumerate(features.unbind()):
            state = self.gru(step_features, state if is_first is None else state * ~is_first[index])
            states.append(state)
        stacked_states = torch.stack(states)
        return self.head(torch.cat([features, stacked_states], dim=2)), stacked_states
