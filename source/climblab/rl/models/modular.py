"""Actors and critics whose weights fit robots with different numbers of modules."""

from __future__ import annotations

from itertools import chain
from typing import Any

import torch
from rsl_rl.modules import MLP
from tensordict import TensorDict
from torch import nn

from climblab.symmetry.layout import BODY_NODE, Layout
from climblab_runtime.errors import InputError

from .actor_critic import Model
from .gnn import GraphNetwork
from .graph import Graph


def _build_padding_matrix(layout: Layout, slots: list[list[str]]) -> torch.Tensor:
    """Returns the map from ``layout`` to its body's elements, followed by each slot's node or by zeros."""
    layout.check_mirrored()
    identity = torch.eye(len(layout))
    blocks = {node: identity[:, [other == node for other in layout.nodes]] for node in {BODY_NODE, *layout.nodes}}
    body_block = blocks.pop(BODY_NODE)
    if nodes_without_slot := blocks.keys() - set(chain(*slots)):
        raise InputError(f"The node '{min(nodes_without_slot)}' is in none of the model's slots.")
    zeros = torch.zeros_like(next(iter(blocks.values())))
    return torch.cat([body_block, *(sum((blocks.get(node, zeros) for node in slot), zeros) for slot in slots)], dim=1)


class PaddedMlp(nn.Module):
    """An MLP with a slot for each module of the largest robot. A node in several slots gets their mean output."""

    input_matrix: torch.Tensor
    output_matrix: torch.Tensor

    def __init__(
        self, inputs: Layout, outputs: Layout | None, slots: list[list[str]], hidden_dims: list[int], activation: str
    ) -> None:
        super().__init__()
        output_matrix = _build_padding_matrix(outputs, slots).T if outputs else torch.ones(1, 1)
        self.register_buffer("input_matrix", _build_padding_matrix(inputs, slots), persistent=False)
        self.register_buffer("output_matrix", output_matrix / output_matrix.sum(dim=0), persistent=False)
        self.layers = MLP(self.input_matrix.shape[1], len(output_matrix), hidden_dims, activation)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers(inputs @ self.input_matrix) @ self.output_matrix


class ModularModel(Model):
    """A graph network on those nodes of ``graph`` that the robot has, or else a padded MLP.

    All actions share one standard deviation. There is no normalizer, since its statistics are per element.
    """

    def __init__(
        self,
        obs: TensorDict,
        obs_groups: dict[str, list[str]],
        obs_set: str,
        output_dim: int,
        layouts: dict[str, Layout],
        graph: dict[str, Any] | None,
        slots: list[list[str]],
        **kwargs: Any,
    ) -> None:
        if kwargs["obs_normalization"]:
            raise InputError(
                f"A modular model has no normalizer, so 'agent.{obs_set}.obs_normalization' must be false."
            )
        super().__init__(obs, obs_groups, obs_set, output_dim, layouts, None, **kwargs)
        inputs = self.latent_layout
        outputs = layouts["actions"] if obs_set == "actor" else None
        if graph:
            absent_nodes = set(chain(*graph["kinds"].values())) - set(inputs.nodes)
            kinds = {kind: [n for n in nodes if n not in absent_nodes] for kind, nodes in graph["kinds"].items()}
            edges = [edge for edge in graph["edges"] if absent_nodes.isdisjoint(edge)]
            self.mlp = GraphNetwork(
                Graph(kinds, edges, graph["mismatches"], graph["broadcast"], inputs),
                outputs,
                **{name: graph[name] for name in ("width", "layers", "dense", "aggregation")},
                shared_heads=True,
                identifies_nodes=False,
            )
        else:
            self.mlp = PaddedMlp(inputs, outputs, slots, kwargs["hidden_dims"], kwargs["activation"])
        if self.distribution:
            for parameter in self.distribution.parameters():
                parameter.data = parameter.data[:1].clone()
