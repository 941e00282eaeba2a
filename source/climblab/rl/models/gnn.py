"""The graph network: a module from one flat vector to another, which can replace an MLP.

    m_ij = silu(W [h_i, h_j, x_i - x_j] + b)        h_i' = h_i + silu(U [h_i, sum_j m_ij] + c)

Inside, shapes are (nodes, batch, width).
"""

from typing import cast

import torch
from torch import nn
from torch.nn.functional import linear, silu

from climblab.symmetry.layout import Layout
from climblab.symmetry.mirror import Mirror
from climblab.symmetry.weight_tying import SCALAR_MIRROR, WeightTying, make_paired_mirror
from climblab_runtime.errors import InputError

from .graph import Graph


class DenseMessages(nn.Module):
    """The aggregated messages, by matrix products. ``W`` is applied once for each node, not once for each edge."""

    endpoint_matrix: torch.Tensor
    aggregation_matrix: torch.Tensor

    def __init__(self, edges: torch.Tensor, node_count: int, aggregation: str) -> None:
        super().__init__()
        senders, receivers = torch.eye(node_count)[edges]
        self.register_buffer("endpoint_matrix", torch.cat([receivers, senders], dim=1), persistent=False)
        divisors = receivers.sum(dim=0).clamp(min=1.0) if aggregation == "mean" else 1.0
        self.register_buffer("aggregation_matrix", (receivers / divisors).T.contiguous(), persistent=False)

    def forward(self, h: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        target_weight, source_weight, edge_weight = weight.split([h.shape[2], h.shape[2], x.shape[2]], dim=1)
        endpoint_weights = torch.stack(
            [torch.cat([target_weight, edge_weight], dim=1).T, torch.cat([source_weight, -edge_weight], dim=1).T]
        )
        projections = torch.cat([h, x], dim=2).flatten(0, 1).expand(2, -1, -1)
        projections = torch.baddbmm(bias / 2, projections, endpoint_weights).view(self.endpoint_matrix.shape[1], -1)
        return (self.aggregation_matrix @ silu(self.endpoint_matrix @ projections)).view_as(h)


class MessagePassingLayer(nn.Module):
    """One round of messages, followed by a residual update of each node."""

    def __init__(self, width: int, mismatches: int, messages: nn.Module) -> None:
        super().__init__()
        self.message = nn.Linear(2 * width + mismatches, width)
        self.update = nn.Linear(2 * width, width)
        self.messages = messages

    def forward(self, h: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        received = self.messages(h, x, self.message.weight, self.message.bias)
        return h + silu(self.update(torch.cat([h, received], dim=2)))


class NodeEncoder(nn.Linear):
    """Embeds the features of all the nodes of one kind."""

    features: torch.Tensor

    def __init__(self, features: list[list[int]], width: int) -> None:
        super().__init__(len(features[0]), width)
        self.register_buffer("features", torch.tensor(features), persistent=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        values = inputs.index_select(1, self.features.flatten()).view(-1, self.features.shape[0], self.in_features)
        return linear(values.transpose(0, 1), self.weight, self.bias)


class GraphNetwork(nn.Module):
    """With no ``outputs`` it is a critic, whose value is the ``aggregation`` of one from each node.

    With ``shared_heads``, the nodes of a kind share a head, and if ``identifies_nodes``, each node has a learned
    embedding. Without that, no parameter depends on the number of nodes.
    """

    mismatch_matrix: torch.Tensor
    head_indices: torch.Tensor
    output_matrix: torch.Tensor
    identity: torch.Tensor

    def __init__(
        self,
        graph: Graph,
        outputs: Layout | None,
        width: int,
        layers: int,
        shared_heads: bool,
        dense: bool,
        aggregation: str = "sum",
        identifies_nodes: bool = True,
    ) -> None:
        super().__init__()
        self._graph = graph
        self._outputs = outputs
        nodes = graph.nodes
        if outputs:
            outputs.check_mirrored()
        self._output_indices = graph.group_by_node(outputs) if outputs else {node: [0] for node in nodes}
        groups = graph.kinds.values() if shared_heads else [[node] for node in nodes]
        self._head_nodes = [group for group in groups if self._output_indices[group[0]]]
        if len(counts := {len(self._output_indices[group[0]]) for group in self._head_nodes}) > 1:
            raise InputError(f"Every node with actions must have as many as the others, not {sorted(counts)}.")
        (self.outputs_per_node,) = counts

        if dense:
            messages: nn.Module = DenseMessages(graph.edges, len(nodes), aggregation)
        else:
            from .geometric import GeometricMessages  # torch-geometric takes seconds to import.

            messages = GeometricMessages(graph.edges, aggregation)
        features = [[graph.features[node] for node in kind] for kind in graph.kinds.values()]
        self.encoders = nn.ModuleList(NodeEncoder(kind_features, width) for kind_features in features)
        self.layers = nn.ModuleList(
            MessagePassingLayer(width, graph.mismatch_matrix.shape[2], messages) for _ in range(layers)
        )
        self.heads = nn.Linear(width, len(self._head_nodes) * self.outputs_per_node)
        if shared_heads and identifies_nodes:
            self.identity = nn.Parameter(0.5 * torch.randn(len(nodes), 1, width))
        else:
            self.register_buffer("identity", torch.zeros(()), persistent=False)

        head_indices = {node: index for index, group in enumerate(self._head_nodes) for node in group}
        output_matrix = torch.zeros(len(nodes), self.outputs_per_node, len(outputs) if outputs else 1)
        for index, node in enumerate(nodes):
            output_matrix[index, range(len(self._output_indices[node])), self._output_indices[node]] = 1.0
        if not outputs and aggregation == "mean":
            output_matrix /= len(nodes)
        self.register_buffer("mismatch_matrix", graph.mismatch_matrix.transpose(0, 1).contiguous(), persistent=False)
        self.register_buffer(
            "head_indices", torch.tensor([head_indices.get(node, 0) for node in nodes]), persistent=False
        )
        self.register_buffer("output_matrix", output_matrix.flatten(0, 1), persistent=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        x = inputs @ self.mismatch_matrix
        h = silu(torch.cat([encoder(inputs) for encoder in self.encoders]) + self.identity)
        for layer in self.layers:
            h = layer(h, x)
        weight = self.heads.weight.view(-1, self.outputs_per_node, h.shape[2]).index_select(0, self.head_indices)
        bias = self.heads.bias.view(-1, 1, self.outputs_per_node).index_select(0, self.head_indices)
        return torch.baddbmm(bias, h, weight.transpose(1, 2)).transpose(0, 1).flatten(1) @ self.output_matrix

    def tie_weights(self, tying: WeightTying) -> None:
        """Adds the parameters of a network with shared heads to ``tying``."""
        graph = self._graph
        units = make_paired_mirror(self.heads.in_features)
        for encoder, kind in zip(cast(list[NodeEncoder], self.encoders), graph.kinds.values(), strict=True):
            tying.add_linear(encoder, graph.get_element_mirror(kind[0], graph.inputs.mirror, graph.features), units)
        tying.add_parameter(self.identity, graph.get_node_mirror(), units)
        for layer in cast(list[MessagePassingLayer], self.layers):
            tying.add_linear(layer.message, units * 2 + graph.mismatch_mirror, units)
            tying.add_linear(layer.update, units * 2, units)
        outputs = self._outputs.mirror if self._outputs else SCALAR_MIRROR
        heads = (graph.get_element_mirror(group[0], outputs, self._output_indices) for group in self._head_nodes)
        tying.add_linear(self.heads, units, sum(heads, Mirror()))
