"""Contact classification. Training runs it on torch tensors, and evaluation on NumPy arrays."""

from __future__ import annotations

from climblab_runtime.evaluation.steering import ArrayT

CONTACT_FORCE_N = 1.0
"""The smallest force that counts as a contact."""
MIN_SUPPORT_FRACTION = 0.2
"""A force is from a floor or tread, and not from a wall, if more than this fraction of it is upward."""


def is_supported(force: ArrayT, min_support_fraction: float = MIN_SUPPORT_FRACTION) -> ArrayT:
    """Returns whether a contact ``force``, shape (..., 3), is from a floor or tread, and not from a wall."""
    upward_force = force[..., 2]
    return (upward_force > CONTACT_FORCE_N) & (upward_force > min_support_fraction * (force**2).sum(-1) ** 0.5)
