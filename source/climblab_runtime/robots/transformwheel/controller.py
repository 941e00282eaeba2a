"""From the transformable-wheel robot's sensor readings to its motors' torques."""

from __future__ import annotations

import numpy as np

from climblab_runtime.interfaces import PolicyController
from climblab_runtime.io.network import StatefulPolicy
from climblab_runtime.readings import Readings

from .bundle import Bundle


class Controller(PolicyController[np.ndarray]):
    """Call :meth:`step_policy` once per period. Readings are of all motors, and the wheels' angles are unused."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.error_weights = np.ones(len(bundle.interface.joint_names))
        """A replay compares torques in N m."""
        self.reset()

    def reset(self) -> None:
        """Clears the last torques, and any history or recurrent state."""
        self._policy = StatefulPolicy(self._bundle.policy, self._bundle.network_spec)
        self._torques = np.zeros_like(self.error_weights)

    def step_policy(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Returns the torques [N m]. The next step observes this array, including any changes to it."""
        gyro, gravity, angles, speeds, privileged = readings
        leg_angles = angles[self._bundle.interface.module_count :]
        inputs = (gyro, gravity, leg_angles, speeds, self._torques, command, privileged)
        self._torques = self._policy.compute_action(*inputs)
        return self._torques

    def compute_targets(self, readings: Readings, command: np.ndarray) -> np.ndarray:
        """Runs one policy step, and returns the torques."""
        return self.step_policy(readings, command)

    def set_last_action(self, targets: np.ndarray, raw_action: np.ndarray) -> None:
        """Makes the next step observe the torques ``targets``."""
        self._torques = targets
        self._policy.set_last_raw_action(raw_action)
