"""Loads and verifies a navigation bundle: the high-level network, and the low-level policy's bundle inside it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import MANIFEST_FILE, TEST_VECTORS_FILE, Manifest, NetworkSpec
from climblab_runtime.io.network import POLICY_FILE, OnnxNetwork, StatefulPolicy, load_policy_network
from climblab_runtime.replay import REPLAY_TOLERANCE
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle

from .policy_io import INPUT_SIZE, OUTPUT_SCALES

LOW_LEVEL_DIRECTORY = "low_level"


@dataclass(frozen=True)
class NavigationBundle:
    """The networks of both levels."""

    low_level: Bundle
    network: OnnxNetwork
    network_spec: NetworkSpec

    @classmethod
    def load(cls, directory: Path) -> NavigationBundle:
        """Loads the bundle in ``directory``, and verifies the hashes and test vectors of both levels."""
        manifest = Manifest.load(directory)
        manifest.verify_hashes(directory, [POLICY_FILE, f"{LOW_LEVEL_DIRECTORY}/{MANIFEST_FILE}"])
        bundle = cls.load_networks(directory, manifest.network)
        with np.load(directory / TEST_VECTORS_FILE, allow_pickle=False) as episode:
            bundle.verify_episode(episode)
        return bundle

    @classmethod
    def load_networks(cls, directory: Path, network_spec: NetworkSpec) -> NavigationBundle:
        """Loads a bundle that may have no manifest of its own yet."""
        network = load_policy_network(directory, network_spec, INPUT_SIZE, len(OUTPUT_SCALES))
        return cls(load_verified_bundle(directory / LOW_LEVEL_DIRECTORY), network, network_spec)

    def create_policy(self) -> StatefulPolicy:
        """Returns the high-level policy, with a cleared state."""
        return StatefulPolicy(self.network, self.network_spec)

    def verify_episode(self, episode: Mapping[str, np.ndarray]) -> float:
        """Returns the largest error in the ``targets`` for an episode's ``inputs``, or raises ``InputError``."""
        policy = self.create_policy()
        error = np.abs([policy.compute_action(inputs) for inputs in episode["inputs"]] - episode["targets"]).max()
        if not error <= REPLAY_TOLERANCE:
            raise InputError(f"The navigation network's outputs differ from training's by {error:.2g}.")
        return float(error)
