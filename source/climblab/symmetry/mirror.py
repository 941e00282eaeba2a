"""Left-right symmetry of a vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Mirror:
    """Element ``i`` of the mirror image is ``signs[i]`` times element ``sources[i]``. ``+`` concatenates."""

    sources: tuple[int, ...] = ()
    signs: tuple[float, ...] = ()

    @classmethod
    def from_unpaired_signs(cls, signs: Sequence[float]) -> Mirror:
        """Returns the mirror of values that belong to neither side."""
        return cls(tuple(range(len(signs))), tuple(signs))

    @classmethod
    def from_paired_signs(cls, signs: Sequence[float]) -> Mirror:
        """Returns the mirror of the left side's values followed by the right side's."""
        half = len(signs)
        return cls((*range(half, 2 * half), *range(half)), (*signs, *signs))

    def __len__(self) -> int:
        return len(self.sources)

    def __add__(self, other: Mirror) -> Mirror:
        return Mirror((*self.sources, *(len(self) + source for source in other.sources)), self.signs + other.signs)

    def __mul__(self, count: int) -> Mirror:
        return sum([self] * count, Mirror())

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return values[..., list(self.sources)] * values.new_tensor(self.signs)

    def drop_signs(self) -> Mirror:
        """Returns the mirror with every sign positive, which applies to variances."""
        return Mirror(self.sources, (1.0,) * len(self))


VECTOR_MIRROR = Mirror.from_unpaired_signs((1.0, -1.0, 1.0))
PSEUDOVECTOR_MIRROR = Mirror.from_unpaired_signs((-1.0, 1.0, -1.0))
