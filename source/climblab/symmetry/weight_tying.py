"""Keeps networks exactly mirror-equivariant, by tying their weights.

Hidden units come in left-right pairs. The weights start symmetric and every gradient is made symmetric, and Adam
updates tied weights identically, so they stay symmetric. Unlike data augmentation, this does not enlarge a batch.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import batched, pairwise

import torch
from rsl_rl.modules import EmpiricalNormalization
from torch import nn

from climblab.compat.rsl_rl import get_statistics, set_statistics
from climblab_runtime.errors import InputError

from .mirror import Mirror

SCALAR_MIRROR = Mirror.from_unpaired_signs((1.0,))


def make_paired_mirror(unit_count: int) -> Mirror:
    """Returns the mirror that swaps the two halves of a hidden layer."""
    if unit_count % 2:
        raise InputError(f"A symmetric network needs an even number of units in each layer, not {unit_count}.")
    return Mirror.from_paired_signs((1.0,) * (unit_count // 2))


class WeightTying:
    """A set of parameters and normalizers, each with the mirror under which it is kept symmetric."""

    def __init__(self) -> None:
        self._tied_parameters: list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]] = []
        self._normalizers: list[tuple[EmpiricalNormalization, Mirror]] = []

    def add_parameter(self, parameter: torch.Tensor, rows: Mirror, columns: Mirror = SCALAR_MIRROR) -> None:
        """Ties a vector or matrix whose rows and columns transform by ``rows`` and ``columns``."""
        sources = torch.tensor(rows.sources)[:, None] * len(columns) + torch.tensor(columns.sources)
        signs = torch.outer(torch.tensor(rows.signs), torch.tensor(columns.signs))
        sources, signs = (tensor.view_as(parameter).to(parameter.device) for tensor in (sources, signs))
        self._tied_parameters.append((parameter, sources, signs))

    def add_linear(self, layer: nn.Linear, inputs: Mirror, outputs: Mirror) -> None:
        """Ties a newly initialized linear layer."""
        self._add_affine(layer.weight, layer.bias, inputs, outputs)

    def add_mlp(self, mlp: nn.Sequential, inputs: Mirror, outputs: Mirror) -> None:
        """Ties every linear layer of a newly initialized ``mlp``."""
        layers = [layer for layer in mlp if isinstance(layer, nn.Linear)]
        mirrors = [inputs, *(make_paired_mirror(layer.out_features) for layer in layers[:-1]), outputs]
        for layer, (layer_inputs, layer_outputs) in zip(layers, pairwise(mirrors), strict=True):
            self.add_linear(layer, layer_inputs, layer_outputs)

    def add_rnn(self, rnn: nn.RNNBase, inputs: Mirror) -> Mirror:
        """Ties a newly initialized GRU or LSTM, and returns the mirror of its output."""
        hidden = make_paired_mirror(rnn.hidden_size)
        for input_weight, hidden_weight, input_bias, hidden_bias in batched(rnn.parameters(), 4):
            gates = hidden * (len(input_weight) // rnn.hidden_size)
            self._add_affine(input_weight, input_bias, inputs, gates)
            self._add_affine(hidden_weight, hidden_bias, hidden, gates)
            inputs = hidden
        return hidden

    def add_normalizer(self, normalizer: nn.Module, mirror: Mirror) -> None:
        """Ties the statistics of ``normalizer``, unless it is the identity."""
        if isinstance(normalizer, EmpiricalNormalization):
            self._normalizers.append((normalizer, mirror))

    def tie_weights(self) -> None:
        """Replaces each parameter with the mean of it and its mirror image."""
        self._symmetrize_tensors(lambda parameter: parameter.data)

    def tie_gradients(self) -> None:
        """Replaces each gradient with the mean of it and its mirror image."""
        self._symmetrize_tensors(lambda parameter: parameter.grad)

    def tie_normalizers(self) -> None:
        """Gives each normalizer the statistics of the union of its data and their mirror image."""
        for normalizer, mirror in self._normalizers:
            mean, variance = get_statistics(normalizer)
            variance = (variance + mirror.drop_signs()(variance)) / 2 + ((mean - mirror(mean)) / 2).square()
            set_statistics(normalizer, (mean + mirror(mean)) / 2, variance)

    def _add_affine(self, weight: torch.Tensor, bias: torch.Tensor, inputs: Mirror, outputs: Mirror) -> None:
        self.add_parameter(weight, outputs, inputs)
        self.add_parameter(bias, outputs)
        # Averaging two independent weights divides their standard deviation by this factor.
        weight.data *= 2**0.5

    def _symmetrize_tensors(self, get_tensor: Callable[[torch.Tensor], torch.Tensor | None]) -> None:
        for parameter, sources, signs in self._tied_parameters:
            if (values := get_tensor(parameter)) is not None:
                values.addcmul_(values.take(sources), signs).mul_(0.5)
