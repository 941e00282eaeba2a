"""Tensor operations for exported networks, and the ONNX writer."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import ArrayLike
from torch import nn

# The versions of LimX's own files, since a robot's onnxruntime may be old.
IR_VERSION = 7
OPSET_VERSION = 13
MAX_MAGNITUDE = 1e6
"""Networks treat a larger value as not finite, so that it cannot overflow later."""


def zero_non_finite(values: torch.Tensor) -> torch.Tensor:
    """Replaces NaN and overflowing ``values`` by zero. The vendor's controller can turn a NaN into full torque."""
    return torch.where(values.abs() < MAX_MAGNITUDE, values, torch.zeros_like(values))


def clamp_command(command: torch.Tensor, speed_range: Sequence[float], yaw_rate_range: Sequence[float]) -> torch.Tensor:
    """Clamps a velocity ``command`` to the trained ranges. Its sideways speed becomes zero."""
    lower, upper = map(to_float_tensor, zip(speed_range, (0.0, 0.0), yaw_rate_range, strict=True))
    return command.maximum(lower).minimum(upper)


def to_float_tensor(values: ArrayLike) -> torch.Tensor:
    """Returns ``values`` as a float32 tensor on the CPU."""
    return torch.from_numpy(np.array(values, np.float32))


def write_network(module: nn.Module, input_size: int, path: Path) -> None:
    """Traces ``module``, which maps one flat vector to another, and writes it to ``path``."""
    buffer = io.BytesIO()
    options = {"input_names": ["mlp_input"], "output_names": ["mlp_output"], "opset_version": OPSET_VERSION}
    # Only the deprecated tracing exporter supports this opset. It also warns that sizes are fixed, as intended.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (torch.zeros(input_size),), buffer, dynamo=False, **options)  # type: ignore[arg-type]
    model = onnx.load_from_string(buffer.getvalue())
    model.ir_version = IR_VERSION
    onnx.checker.check_model(model, full_check=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
