"""A robot's graph, matched to a network's inputs and outputs."""

from __future__ import annotations

from itertools import chain

import torch

from climblab.symmetry.layout import BODY_NODE, Layout
from climblab.symmetry.mirror import Mirror
from climblab_runtime.errors import InputError


class Graph:
    """Nodes are indexed in the order of ``kinds``. The layouts assign each input and output element to a node.

    Args:
        kinds: The nodes of each kind. They share an encoder, so they must have the same features.
        edges: Pairs of nodes. Messages pass both ways.
        mismatches: Terms whose difference between an edge's two ends is a feature of that edge.
        broadcast: Whether every node also gets the body's inputs.
    """

    def __init__(
        self,
        kinds: dict[str, list[str]],
        edges: list[tuple[str, str]],
        mismatches: list[str],
        broadcast: bool,
        inputs: Layout,
    ) -> None:
        inputs.check_mirrored()
        self.kinds = kinds
        self.inputs = inputs
        self.nodes = list(chain(*kinds.values()))
        if repeated := [node for node in self.nodes if self.nodes.count(node) > 1]:
            raise InputError(f"The graph has the node '{repeated[0]}' twice.")
        self.features = self.group_by_node(inputs)
        if empty_nodes := [node for node, features in self.features.items() if not features]:
            raise InputError(f"The graph's node '{empty_nodes[0]}' has no features among the observations.")
        if broadcast:
            self.features |= {
                node: indices + self.features[BODY_NODE] for node, indices in self.features.items() if node != BODY_NODE
            }
        if unknown_nodes := set(chain(*edges)) - set(self.nodes):
            raise InputError(f"An edge ends at '{min(unknown_nodes)}', which is not one of the graph's nodes.")
        pairs = {(self.nodes.index(a), self.nodes.index(b)) for edge in edges for a, b in (edge, edge[::-1])}
        self.edges = torch.tensor(sorted(pairs), dtype=torch.long).reshape(-1, 2).T
        """The source node indices, then the target node indices; shape (2, num_edges)."""
        self.mismatch_matrix = torch.zeros(len(inputs), len(self.nodes), len(mismatches))
        """Maps the inputs to each node's value of each term in ``mismatches``, or to the mean if it has none."""
        self.mismatch_mirror = Mirror.from_unpaired_signs(
            [self._add_mismatch(column, term) for column, term in enumerate(mismatches)]
        )

    def group_by_node(self, layout: Layout) -> dict[str, list[int]]:
        """Returns the indices of each node's elements in ``layout``."""
        indices_by_node: dict[str, list[int]] = {node: [] for node in self.nodes}
        for index, (term, node) in enumerate(zip(layout.terms, layout.nodes, strict=True)):
            if node not in indices_by_node:
                raise InputError(f"'{term}' has a value for the node '{node}', which the graph lacks.")
            indices_by_node[node].append(index)
        for kind, (first, *others) in self.kinds.items():
            for other in others:
                first_terms = [layout.terms[index] for index in indices_by_node[first]]
                other_terms = [layout.terms[index] for index in indices_by_node[other]]
                if first_terms != other_terms:
                    differing_term = min(
                        term for term in first_terms + other_terms if first_terms.count(term) != other_terms.count(term)
                    )
                    raise InputError(
                        f"'{first}' and '{other}' are both of the kind '{kind}', but differ in '{differing_term}'."
                    )
        return indices_by_node

    def get_node_mirror(self) -> Mirror:
        """Returns the permutation of the nodes under the mirror."""
        images = [self.nodes.index(self._get_mirror_node(node)) for node in self.nodes]
        edges = set(map(tuple, self.edges.T.tolist()))
        if unmirrored_edges := [(a, b) for a, b in sorted(edges) if (images[a], images[b]) not in edges]:
            raise InputError(
                f"The edge {' - '.join(self.nodes[end] for end in unmirrored_edges[0])} has no mirror image."
            )
        return Mirror(tuple(images), (1.0,) * len(images))

    def get_element_mirror(self, node: str, mirror: Mirror, elements: dict[str, list[int]]) -> Mirror:
        """Returns the mirror from the ``elements`` of ``node`` to those of its mirror image."""
        sources = tuple(elements[self._get_mirror_node(node)].index(mirror.sources[index]) for index in elements[node])
        return Mirror(sources, tuple(mirror.signs[index] for index in elements[node]))

    def _get_mirror_node(self, node: str) -> str:
        return self.inputs.nodes[self.inputs.mirror.sources[self.features[node][0]]]

    def _add_mismatch(self, column: int, term: str) -> float:
        """Fills the ``column`` of ``mismatch_matrix``, and returns the sign of ``term`` under the mirror."""
        indices = [index for index, name in enumerate(self.inputs.terms) if name == term]
        node_indices = [self.nodes.index(self.inputs.nodes[index]) for index in indices]
        if len(node_indices) < 2 or len(set(node_indices)) < len(node_indices):
            raise InputError(f"The edge feature '{term}' must be an observation with one value on each of some nodes.")
        self.mismatch_matrix[indices, :, column] = 1 / len(indices)
        self.mismatch_matrix[:, node_indices, column] = 0.0
        self.mismatch_matrix[indices, node_indices, column] = 1.0
        return self.inputs.mirror.signs[indices[0]]
