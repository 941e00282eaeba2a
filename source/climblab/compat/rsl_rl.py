"""Private names of rsl_rl."""

import torch
from rsl_rl.modules import EmpiricalNormalization

PRIVATE_NAMES = {
    "rsl_rl.models:MLPModel": ("_get_latent_dim", "_get_obs_dim"),
    "rsl_rl.modules:EmpiricalNormalization": ("_mean", "_std", "_var"),
}


def get_statistics(normalizer: EmpiricalNormalization) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the running mean and variance."""
    return normalizer._mean, normalizer._var


def set_statistics(normalizer: EmpiricalNormalization, mean: torch.Tensor, variance: torch.Tensor) -> None:
    """Replaces the running mean and variance."""
    normalizer._mean.copy_(mean)
    normalizer._var.copy_(variance)
    normalizer._std = normalizer._var.sqrt()
