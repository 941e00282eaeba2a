"""Any actor as a deterministic, stateless function of flat tensors, for export."""

from __future__ import annotations

import copy

import torch
from rsl_rl.models import MLPModel
from torch import nn


class ActorInference(nn.Module):
    """Runs the ``forward`` of a CPU copy of ``actor``, which must come from ``build_model`` or be a ``Model``."""

    def __init__(self, actor: MLPModel) -> None:
        super().__init__()
        self.input_sizes: dict[str, int] = actor.input_sizes
        """The size of each observation group that the actor reads, history included, in input order."""
        self.output = actor.distribution.as_deterministic_output_module() if actor.distribution else nn.Identity()
        # The copy has no distribution, because after an update that holds tensors which cannot be copied.
        self.actor = copy.deepcopy(actor, memo={id(actor.distribution): None}).cpu()
        self._state_shape = (0, 0, 0)
        if actor.is_recurrent:
            rnn = actor.rnn.rnn
            self._state_shape = (2 if isinstance(rnn, nn.LSTM) else 1, rnn.num_layers, rnn.hidden_size)
        self.state_size = torch.Size(self._state_shape).numel()
        """The size of the flattened hidden state, followed by an LSTM's cell state. 0 if the actor has none."""
        self.eval()

    def forward(self, obs: torch.Tensor, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the actions and the next state.

        Args:
            obs: The concatenated groups of ``input_sizes``, shape (batch, sum of the sizes).
            state: Zeros at the start of an episode, shape (batch, ``state_size``).
        """
        groups = dict(zip(self.input_sizes, obs.split(list(self.input_sizes.values()), dim=1), strict=True))
        if not self.state_size:
            return self.output(self.actor(groups)), state
        tensors = state.reshape(-1, *self._state_shape).permute(1, 2, 0, 3).contiguous().unbind()
        is_lstm = len(tensors) == 2
        self.actor.reset(hidden_state=tensors if is_lstm else tensors[0])
        actions = self.output(self.actor(groups))
        next_state = torch.cat(self.actor.get_hidden_state()) if is_lstm else self.actor.get_hidden_state()
        self.actor.reset()
        return actions, next_state.transpose(0, 1).flatten(1)


class FeedforwardInference(ActorInference):
    """The same without the state, and with the attributes that rsl_rl's ONNX export reads."""

    input_names = ("obs",)
    output_names = ("actions",)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        """Returns the actions."""
        return super().forward(obs, obs[:, :0])[0]

    def get_dummy_inputs(self) -> tuple[torch.Tensor]:
        """Returns an example input for tracing."""
        return (torch.zeros(1, sum(self.input_sizes.values())),)
