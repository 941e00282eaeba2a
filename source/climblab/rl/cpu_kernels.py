"""Faster replacements for the torch kernels that dominate a CPU update. All keep float32 accuracy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import nn

MAX_SILU_THREADS = 3
"""With more threads than this, torch's parallel SiLU is faster than the serial one here."""
_EXP2_COEFFICIENTS = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(6, -1, -1))
"""The Taylor series of 2^x, highest power first. Its relative error is under 2e-7 for x from -0.5 to 0.5."""


@contextmanager
def use_onednn_matmul() -> Iterator[None]:
    """Multiplies matrices with oneDNN, which is twice as fast as MKL on AMD's AVX-512 cores.

    torch calls oneDNN only if it may round to bfloat16, and on x86 oneDNN does that only with AMX.
    """
    cpu = torch.cpu.get_capabilities()
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    previous_precision = matmul.fp32_precision
    if cpu.get("avx512_bf16") and not cpu["amx_tile"]:
        matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = previous_precision


class _EluByExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        y = x.clamp(max=0).exp_().sub_(1).clamp_(min=x)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return ctx.saved_tensors[0].clamp(max=0).add_(1).mul_(gradient)


class FastElu(nn.Module):
    """ELU through ``exp``, which is up to 15 times as fast as torch's ``expm1``. It applies only in CPU training."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting() and self.training and x.is_cpu:
            return _EluByExp.apply(x)
        return nn.functional.elu(x)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _compute_silu(inputs: np.ndarray, outputs: np.ndarray, derivatives: np.ndarray) -> None:
    """Fills the flat ``outputs`` and ``derivatives``. The exponential is inline, because a call would not vectorize."""
    one = np.float32(1)
    max_exponent = np.float32(60)
    for i in range(len(inputs)):
        exponent = min(max(inputs[i] * np.float32(-math.log2(math.e)), -max_exponent), max_exponent)
        integer_part = np.rint(exponent)
        power = np.float32(0)
        for coefficient in _EXP2_COEFFICIENTS:
            power = power * (exponent - integer_part) + coefficient
        sigmoid = one / (one + power * np.int32((np.int32(integer_part) + 127) << 23).view(np.float32))
        output = inputs[i] * sigmoid
        outputs[i] = output
        derivatives[i] = sigmoid + output * (one - sigmoid)


class _SiluWithDerivative(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        y, derivative = x.new_empty(x.shape), x.new_empty(x.shape)
        _compute_silu(*(tensor.detach().numpy().ravel() for tensor in (x, y, derivative)))
        ctx.save_for_backward(derivative)
        return y

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return gradient * ctx.saved_tensors[0]


class FastSilu(nn.Module):
    """SiLU with one exponential for both passes, where torch has two. It applies only in CPU training."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting():
            return nn.functional.silu(x)
        if self.training and x.is_cpu and x.dtype == torch.float32 and torch.get_num_threads() <= MAX_SILU_THREADS:
            return _SiluWithDerivative.apply(x)
        return nn.functional.silu(x)


def use_fast_activations(network: nn.Module) -> None:
    """Replaces each ``nn.ELU`` and ``nn.SiLU`` in ``network`` with a :class:`FastElu` or :class:`FastSilu`."""
    replacements = {nn.ELU: FastElu, nn.SiLU: FastSilu}
    for name, layer in list(network.named_modules(remove_duplicate=False)):
        if type(layer) in replacements:
            network.set_submodule(name, replacements[type(layer)]())
