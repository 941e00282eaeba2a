"""The aggregated messages on torch-geometric, edge by edge as the paper writes them."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import linear, silu
from torch_geometric.nn import MessagePassing


class GeometricMessages(MessagePassing):
    def __init__(self, edges: Tensor, aggregation: str) -> None:
        super().__init__(aggr=aggregation, node_dim=0)
        self.register_buffer("edges", edges, persistent=False)

    def forward(self, h: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return self.propagate(self.edges, h=h, x=x, weight=weight, bias=bias)

    def message(self, h_i: Tensor, h_j: Tensor, x_i: Tensor, x_j: Tensor, weight: Tensor, bias: Tensor) -> Tensor:  # type: ignore[override]
        return silu(linear(torch.cat([h_i, h_j, x_i - x_j], dim=2), weight, bias))
