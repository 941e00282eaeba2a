"""The swing schedule of the legs. Tensors have shape (num_envs, 2): left, then right."""

from __future__ import annotations

import math

import torch

PUSH_OFF_FRACTION = 1 / 3
"""The duration of a hop's push-off, relative to its swing."""
PUSH_OFF_AMPLITUDE = 2.0
"""The peak extension of the joint targets in a push-off, relative to their retraction in a swing."""


def select_leading_leg(has_stable_contact: torch.Tensor, force: torch.Tensor) -> torch.Tensor:
    """Returns the mask of the leg in stable contact or, if both are, of the one with the larger ``force``."""
    left_force, right_force = (force * has_stable_contact).T
    return has_stable_contact & torch.stack([left_force >= right_force, left_force < right_force], dim=1)


class Gait:
    """The leading leg swings for ``swing_steps`` policy steps, then the other leg does. No swing is interrupted.

    A leg may start ``overlap_steps`` before the other leg's swing ends.
    """

    swinging: torch.Tensor
    """Whether each leg is in its swing."""
    phase: torch.Tensor
    """The completed fraction of each swing, or 0 in stance."""
    pulse: torch.Tensor
    """The paper's raised cosine of ``phase``, which is 1 in mid-swing."""

    def __init__(self, num_envs: int, swing_steps: int, device: str, overlap_steps: int = 0) -> None:
        self._swing_steps = swing_steps
        self._overlap_steps = overlap_steps
        self._elapsed_steps = torch.zeros(num_envs, 2, device=device)
        self.queued = torch.zeros(num_envs, 2, dtype=torch.bool, device=device)
        """Whether each leg is waiting to follow the leading leg."""
        self._update_phase()

    def step(self, is_triggered: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Advances one policy step. Returns the masks of the legs that start to lead, and that start to swing."""
        is_continuing = self.swinging & (self._elapsed_steps < self._swing_steps)
        blocks_other_leg = self.swinging & (self._elapsed_steps < self._swing_steps - self._overlap_steps)
        can_start = ~(is_continuing | blocks_other_leg.flip(1))
        is_leading = is_triggered & can_start & ~self.queued.any(dim=1, keepdim=True)
        is_starting = is_leading | (self.queued & can_start)
        self.queued = (self.queued & ~can_start) | is_leading.flip(1)
        self._elapsed_steps = (self._elapsed_steps + 1) * is_continuing + is_starting
        self._update_phase()
        return is_leading, is_starting

    def reset(self, env_ids: torch.Tensor | slice) -> None:
        """Puts both legs of ``env_ids`` in stance."""
        self._elapsed_steps[env_ids] = 0.0
        self.queued[env_ids] = False
        self._update_phase()

    def _update_phase(self) -> None:
        self.swinging = self._elapsed_steps > 0
        self.phase = self._elapsed_steps / self._swing_steps
        self.pulse = _compute_raised_cosine(self.phase)


class HopGait(Gait):
    """A trigger of either leg makes both push off, and then swing together.

    During the push-off both legs are ``queued`` and their ``pulse`` is negative, so the swing rewards ignore it.
    """

    def __init__(self, num_envs: int, swing_steps: int, device: str) -> None:
        self._push_off_steps = round(PUSH_OFF_FRACTION * swing_steps)
        super().__init__(num_envs, swing_steps, device)

    def step(self, is_triggered: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Advances one policy step. Returns the masks of the legs that trigger a hop, and that start to push off."""
        is_continuing = (self._elapsed_steps > 0) & (self._elapsed_steps < self._push_off_steps + self._swing_steps)
        is_leading = is_triggered & ~is_continuing
        is_starting = is_leading | is_leading.flip(1)
        self._elapsed_steps = (self._elapsed_steps + 1) * is_continuing + is_starting
        self._update_phase()
        return is_leading, is_starting

    def _update_phase(self) -> None:
        self.swinging = self._elapsed_steps > self._push_off_steps
        self.queued = (self._elapsed_steps > 0) & ~self.swinging
        self.phase = (self._elapsed_steps - self._push_off_steps) * self.swinging / self._swing_steps
        push_off = torch.sin(math.pi * self._elapsed_steps / (self._push_off_steps + 1)) * self.queued
        self.pulse = _compute_raised_cosine(self.phase) - PUSH_OFF_AMPLITUDE * push_off


def _compute_raised_cosine(phase: torch.Tensor) -> torch.Tensor:
    return 0.5 * (1 - torch.cos(2 * math.pi * phase))
