"""ONNX networks that map one flat vector to another."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnxruntime
from onnx import load_from_string, numpy_helper

from climblab_runtime.errors import InputError

from .manifest import NetworkSpec, read_bundle_file

POLICY_FILE = "policy.onnx"
"""The network of a bundle that is not in a vendor's layout."""


class OnnxNetwork:
    """A stateless network, whose input size and weights are validated on loading."""

    def __init__(self, path: Path, input_size: int, output_size: int | None = None) -> None:
        """Loads ``path``. If ``output_size`` is None, any size is accepted."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        content = read_bundle_file(path)
        try:
            model = load_from_string(content)
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception:  # the errors of onnx and onnxruntime have no other common base
            raise InputError(f"{path} is not a valid ONNX network.") from None
        inputs = self._session.get_inputs()
        if [(tensor.shape, tensor.type) for tensor in inputs] != [([input_size], "tensor(float)")]:
            raise InputError(f"{path} must take one flat vector of {input_size} float32 values.")
        self._input_name = inputs[0].name
        # The graph replaces non-finite outputs by zero, so its outputs would not reveal such weights.
        if not all(np.isfinite(numpy_helper.to_array(weights)).all() for weights in model.graph.initializer):
            raise InputError(f"{path} has weights that are not finite.")
        self.output_size = self(np.zeros(input_size)).size
        if output_size not in (None, self.output_size):
            raise InputError(f"{path} must return {output_size} values, and returns {self.output_size}.")

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Returns the network's output for ``inputs``."""
        return self._session.run(None, {self._input_name: inputs.astype(np.float32)})[0].ravel()

    def __deepcopy__(self, memo: dict[int, object]) -> OnnxNetwork:
        """Returns this network, which is immutable. An inference session cannot be copied."""
        return self


def load_policy_network(directory: Path, spec: NetworkSpec, onboard_input_size: int, action_size: int) -> OnnxNetwork:
    """Loads the ``POLICY_FILE`` of the bundle in ``directory``, for :class:`StatefulPolicy`."""
    input_size = onboard_input_size + sum(spec.privileged_inputs.values()) + spec.state_size
    return OnnxNetwork(directory / POLICY_FILE, input_size, action_size + spec.state_size)


class StatefulPolicy:
    """One episode's calls of a network from (onboard inputs, privileged inputs, state) to (action, next state)."""

    def __init__(self, network: OnnxNetwork, spec: NetworkSpec) -> None:
        self._network = network
        self._spec = spec
        self._state = np.zeros(spec.state_size)

    def compute_action(self, *inputs: np.ndarray) -> np.ndarray:
        """Runs one step on the concatenation of ``inputs`` and the state."""
        outputs = self._network(np.concatenate([*inputs, self._state]))
        action_size = len(outputs) - len(self._state)
        self._state = outputs[action_size:]
        return outputs[:action_size]

    def set_last_raw_action(self, raw_action: np.ndarray) -> None:
        """Replaces the actor's last output in the state by a recorded one, if the actor observes it."""
        self._state[: self._spec.raw_action_size] = raw_action[: self._spec.raw_action_size]
