"""Loads the transformable-wheel robot's bundle."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, model_validator

from climblab_runtime.io.manifest import MANIFEST_FILE, Manifest, NetworkSpec
from climblab_runtime.io.network import POLICY_FILE, OnnxNetwork, load_policy_network
from climblab_runtime.io.schemas import parse_file


class Interface(BaseModel):
    """The manifest's ``interface``."""

    joint_names: list[str]
    """The wheel joints, and then the driven leg joints."""
    max_torque: list[float]
    period: Annotated[float, Field(gt=0.0, allow_inf_nan=False)]
    """Of a policy step [s]."""

    @property
    def module_count(self) -> int:
        """The number of wheels, each of which has two motors."""
        return len(self.joint_names) // 2

    @property
    def inputs(self) -> dict[str, int]:
        """The name and size of each input that the controller provides, in order and in SI units."""
        return {
            "gyro": 3,
            "gravity": 3,
            "leg_angles": self.module_count,
            "motor_speeds": len(self.joint_names),
            "last_torques": len(self.joint_names),
            "command": 3,
        }

    @model_validator(mode="after")
    def _check_motor_count(self) -> Interface:
        if not self.joint_names or len(self.joint_names) % 4 or len(self.max_torque) != len(self.joint_names):
            raise ValueError("joint_names and max_torque must each have 4 entries per axle")
        return self


@dataclass(frozen=True)
class Bundle:
    """A bundle's settings and network."""

    interface: Interface
    network_spec: NetworkSpec
    policy: OnnxNetwork

    @classmethod
    def load(cls, directory: Path) -> Bundle:
        """Loads an exported bundle, whose files must match its manifest."""
        manifest = Manifest.load(directory)
        manifest.verify_hashes(directory, [POLICY_FILE])
        interface = parse_file(directory / MANIFEST_FILE, Interface, "interface")
        return cls.load_network(directory, interface, manifest.network)

    @classmethod
    def load_network(cls, directory: Path, interface: Interface, network_spec: NetworkSpec) -> Bundle:
        """Loads only ``POLICY_FILE`` from ``directory``."""
        policy = load_policy_network(
            directory, network_spec, sum(interface.inputs.values()), len(interface.joint_names)
        )
        return cls(interface, network_spec, policy)
