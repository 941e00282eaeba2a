"""The networks' inputs and outputs in the layout of LimX's controller: an encoder of the history, and a policy."""

from __future__ import annotations

import numpy as np

from .bundle import Bundle
from .params import JOINT_ORDER, WHEEL_JOINT_IDS


class VendorPolicy:
    """One episode's calls of the two networks. Arguments and results are in hardware order."""

    def __init__(self, bundle: Bundle) -> None:
        assert bundle.encoder
        self._encoder = bundle.encoder
        self._policy = bundle.policy
        self._params = bundle.params
        self._joint_order = np.array(JOINT_ORDER[bundle.mode])
        self._inverse_order = self._joint_order.argsort()
        self._leg_order = self._joint_order[~np.isin(self._joint_order, WHEEL_JOINT_IDS)]
        self._history: np.ndarray | None = None
        self.estimate = np.zeros(bundle.encoder.output_size)
        """The encoder's last output."""

    def compute_action(self, *inputs: np.ndarray) -> np.ndarray:
        """Runs one step on the values of ``get_onboard_inputs``, followed by an empty privileged input."""
        gyro, gravity, angles, speeds, last_action, command, _ = inputs
        scales = self._params.normalization.obs_scales
        frame = np.concatenate(
            [
                gyro * scales.ang_vel,
                gravity,
                angles[self._leg_order] * scales.dof_pos,
                speeds[self._joint_order] * scales.dof_vel,
                last_action[self._joint_order],
            ]
        )
        if self._history is None:
            self._history = np.tile(frame, self._params.size.obs_history_length)
        self._history = np.concatenate([self._history[len(frame) :], frame])
        self.estimate = self._encoder(self._history)
        limit = self._params.normalization.clip_scales.clip_observations
        return self._policy(np.concatenate([self.estimate, frame.clip(-limit, limit), command]))[self._inverse_order]

    def set_last_raw_action(self, raw_action: np.ndarray) -> None:
        """Does nothing: this layout has no input for the raw action."""
