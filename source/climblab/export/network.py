"""Any actor as one network from the runtime's inputs and a state to the controller's action and the next state."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.models import MLPModel
from torch import nn

from climblab.rl.models.inference import ActorInference
from climblab_runtime.io.manifest import NetworkSpec
from climblab_runtime.io.network import POLICY_FILE

from .observations import RAW_ACTION, ObservationPipeline, TermSources
from .onnx_utils import write_network, zero_non_finite

HIDDEN_STATE = "hidden_state"


class PolicyNetwork(nn.Module):
    """The module behind ``POLICY_FILE``, which the runtime's ``StatefulPolicy`` calls."""

    def __init__(
        self,
        env: RslRlVecEnvWrapper,
        actor: MLPModel,
        sources: TermSources,
        convert_action: Callable[[torch.Tensor], torch.Tensor],
    ) -> None:
        """``convert_action`` maps the actor's output to the controller's action."""
        super().__init__()
        self.actor = ActorInference(actor)
        self._pipeline = ObservationPipeline(env.unwrapped, self.actor.input_sizes, sources)
        self._convert_action = convert_action
        self._action_limit = env.clip_actions
        raw_action_size = env.num_actions if self._pipeline.uses_raw_action else 0
        state_sizes = {RAW_ACTION: raw_action_size, **self._pipeline.state_sizes, HIDDEN_STATE: self.actor.state_size}
        self._state_sizes = {name: size for name, size in state_sizes.items() if size}
        self._input_sizes = {**sources.onboard.sizes, **sources.privileged_sizes, **self._state_sizes}
        self.spec = NetworkSpec(
            privileged_inputs=sources.privileged_sizes,
            ray_casters=sources.ray_casters,
            state_size=sum(self._state_sizes.values()),
            raw_action_size=raw_action_size,
        )

    def forward(self, flat_inputs: torch.Tensor) -> torch.Tensor:
        """Returns the controller's action, followed by the next state."""
        inputs = dict(zip(self._input_sizes, flat_inputs.split(list(self._input_sizes.values())), strict=True))
        observations, state = self._pipeline.compute_observations(inputs)
        hidden_state = inputs[HIDDEN_STATE] if self.actor.state_size else torch.zeros(0)
        action, hidden_state = self.actor(observations[None], hidden_state[None])
        action = zero_non_finite(action[0])
        if self._action_limit is not None:
            action = action.clamp(-self._action_limit, self._action_limit)
        state |= {RAW_ACTION: action, HIDDEN_STATE: zero_non_finite(hidden_state[0])}
        return torch.cat([self._convert_action(action), *(state[name] for name in self._state_sizes)])

    def write_file(self, directory: Path) -> None:
        """Writes ``POLICY_FILE`` into ``directory``."""
        write_network(self, sum(self._input_sizes.values()), directory / POLICY_FILE)
