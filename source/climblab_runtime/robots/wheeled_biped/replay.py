"""Verifies a wheeled biped's bundle against its test vectors, or against a log."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from climblab_runtime.io.log import Recording
from climblab_runtime.readings import Readings
from climblab_runtime.replay import verify_test_vectors

from .bundle import Bundle
from .controller import Controller
from .params import Mode


def load_verified_bundle(directory: Path, mode: Mode = "isaacgym") -> Bundle:
    """Loads the bundle in ``directory``, and verifies its hashes and test vectors."""
    bundle = Bundle.load(directory, mode)
    # Users calibrate the IMU's offsets, and the test vectors were recorded with none.
    verify_test_vectors(Controller(bundle.copy_without_imu_offsets()), directory)
    return bundle


def replay_log(bundle: Bundle, recording: Recording) -> np.ndarray:
    """Returns each step's largest difference between the recomputed and the logged targets."""
    controller = Controller(bundle, recording.metadata["torque_share"])
    steps = recording.steps
    errors = []
    for index, logged_targets in enumerate(steps["targets"]):
        readings = Readings(**{name: steps[name][index] for name in Readings._fields if name in steps})
        motors = controller.replay_step(readings, steps["command"][index], steps["last_action"][index])
        errors.append(np.abs(motors.targets - logged_targets).max())
    return np.array(errors)
