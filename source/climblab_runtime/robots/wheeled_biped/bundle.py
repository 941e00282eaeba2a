"""Loads and validates a wheeled biped's bundle, in the vendor's layout or with a single ``policy.onnx``."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
from pydantic import BaseModel, model_validator

from climblab_runtime.errors import InputError
from climblab_runtime.io.manifest import MANIFEST_FILE, Manifest, NetworkSpec, require_file
from climblab_runtime.io.network import POLICY_FILE, OnnxNetwork, load_policy_network
from climblab_runtime.io.schemas import parse_file

from .joints import get_wheel_joint_ids
from .params import FRAME_SIZE, JOINT_COUNT, JOINT_ORDER, ClipScales, JointFactors, Mode, Params, ParamsFile
from .position_hold import PositionHoldSettings
from .scaling import TRON1_SCALE, TaskScale

PARAMS_FILE = "params.yaml"


class Interface(BaseModel):
    """The manifest's ``interface``: how the policy controlled the robot in training. Lists are in hardware order."""

    joint_names: list[str]
    default_angles: list[float]
    action_scales: list[float]
    """From an action to a leg joint's angle or a wheel's speed."""
    stiffness: list[float]
    damping: list[float]
    max_torque: list[float]
    max_action: float = ClipScales().clip_actions
    """The limit of the controller's actions."""
    has_tron1_layout: bool = True
    """Whether the robot has the Tron1's joints, and stands at zero angles."""
    task_scale: TaskScale = TRON1_SCALE
    """The size of the robot's evaluation trials."""
    k_fb: float
    period: float
    """Of a policy step [s]."""
    speed_range: tuple[float, float]
    yaw_rate_range: tuple[float, float]
    frame_scales: list[float] = []
    """In the vendor's layout, the scale of each value in a frame of observations."""
    history: int = 1
    """In the vendor's layout, the number of frames that the encoder uses."""
    position_hold: PositionHoldSettings | None = None
    """None if the policy was trained without it."""
    vendor_incompatibility: str | None = None
    """Why the vendor's controller cannot run this policy. None if the bundle is in the vendor's layout."""

    @model_validator(mode="after")
    def _check_leg_radii(self) -> Interface:
        hold = self.position_hold
        leg_joint_count = len(self.joint_names) - 2
        if hold and hold.includes_legs and len(hold.leg_radii) != leg_joint_count:
            raise ValueError(f"position_hold.leg_radii must have {leg_joint_count} values, not {len(hold.leg_radii)}")
        return self

    def compute_control_values(self) -> tuple[dict[str, float], JointFactors | None]:
        """Returns the largest gains and limits by their keys in ``Control``, and the factors if joints differ."""
        wheel_ids = get_wheel_joint_ids(len(self.joint_names))
        is_wheel = np.isin(np.arange(len(self.joint_names)), wheel_ids)
        values = np.array([self.stiffness, self.damping, self.max_torque])
        leg_values, wheel_values = (values[:, mask].max(axis=1, keepdims=True) for mask in (~is_wheel, is_wheel))
        keys = ("stiffness", "damping", "user_torque_limit", "wheel_joint_damping", "wheel_joint_torque_limit")
        largest_values = dict(zip(keys, np.append(leg_values, wheel_values[1:]).tolist(), strict=True))
        references = np.where(is_wheel, wheel_values, leg_values)
        if (values == references).all():
            return largest_values, None
        factors = np.divide(values, references, out=np.ones_like(values), where=references > 0)
        stiffness, damping, torque_limit = factors.round(7).tolist()
        return largest_values, JointFactors(stiffness=stiffness, damping=damping, torque_limit=torque_limit)


@dataclass(frozen=True)
class Bundle:
    """A bundle's settings and networks."""

    mode: Mode
    params: Params
    encoder: OnnxNetwork | None
    """None unless the bundle is in the vendor's layout."""
    policy: OnnxNetwork
    position_hold: PositionHoldSettings | None = None
    network_spec: NetworkSpec = field(default_factory=NetworkSpec)
    standing_angles: np.ndarray | float = 0.0
    """The default angles of training, in hardware order. The networks add them to their actions."""
    has_tron1_layout: bool = True
    task_scale: TaskScale = TRON1_SCALE

    @classmethod
    def load(cls, directory: Path, mode: Mode = "isaacgym") -> Bundle:
        """Loads an exported bundle, whose files must match its manifest."""
        manifest = Manifest.load(directory)
        interface = load_interface(directory)
        if interface.vendor_incompatibility:
            manifest.verify_hashes(directory, [POLICY_FILE])
            bundle = cls.load_single_network(directory, manifest.network)
        else:
            manifest.verify_hashes(directory, chain.from_iterable(map(get_network_files, JOINT_ORDER)))
            bundle = cls.load_vendor_layout(directory, mode)
        # Users edit params.yaml, so its values are checked instead of its hash.
        _check_params(directory / PARAMS_FILE, bundle.params, interface)
        return replace(
            bundle,
            position_hold=interface.position_hold,
            has_tron1_layout=interface.has_tron1_layout,
            task_scale=interface.task_scale,
            standing_angles=np.array(interface.default_angles),
        )

    @classmethod
    def load_vendor_layout(cls, directory: Path, mode: Mode) -> Bundle:
        """Loads the files that the vendor's controller reads in ``mode``. They need no manifest."""
        params = _load_params(directory)
        if len(params.joint_names) != JOINT_COUNT or params.control.joint_factors:
            raise InputError(
                f"{directory / PARAMS_FILE}: the vendor's layout has {JOINT_COUNT} joints, and no joint_factors."
            )
        sizes = params.size
        encoder_file, policy_file = get_network_files(mode)
        encoder = OnnxNetwork(directory / encoder_file, FRAME_SIZE * sizes.obs_history_length)
        input_size = encoder.output_size + FRAME_SIZE + sizes.commands_size
        return cls(mode, params, encoder, OnnxNetwork(directory / policy_file, input_size, sizes.actions_size))

    @classmethod
    def load_single_network(cls, directory: Path, network_spec: NetworkSpec) -> Bundle:
        """Loads ``PARAMS_FILE`` and the ``POLICY_FILE`` that ``network_spec`` describes."""
        params = _load_params(directory)
        joint_count = len(params.joint_names)
        input_size = sum(get_onboard_inputs(joint_count).values())
        policy = load_policy_network(directory, network_spec, input_size, joint_count)
        return cls("isaacgym", params, None, policy, network_spec=network_spec)

    def copy_without_imu_offsets(self) -> Bundle:
        """Returns a copy for an IMU that is mounted exactly, as a simulated one is."""
        offsets = dict.fromkeys(self.params.imu_orientation_offset, 0.0)
        return replace(self, params=self.params.model_copy(update={"imu_orientation_offset": offsets}))


def load_interface(directory: Path) -> Interface:
    """Reads the ``interface`` of the manifest in ``directory``."""
    return parse_file(directory / MANIFEST_FILE, Interface, "interface")


def get_onboard_inputs(joint_count: int) -> dict[str, int]:
    """Returns the name and size of each input that the controller provides to a policy, in order."""
    per_joint_inputs = dict.fromkeys(("angles", "speeds", "last_action"), joint_count)
    return {"gyro": 3, "gravity": 3, **per_joint_inputs, "command": 3}


def get_network_files(mode: Mode) -> tuple[str, str]:
    """Returns the relative paths of the encoder and the policy in the vendor's layout."""
    return f"policy/{mode}/encoder.onnx", f"policy/{mode}/policy.onnx"


def _load_params(directory: Path) -> Params:
    return parse_file(require_file(directory / PARAMS_FILE), ParamsFile).PointfootCfg


def _check_params(path: Path, params: Params, interface: Interface) -> None:
    """Refuses a period, gain or torque limit that differs from training. The test vectors do not depend on these."""
    period = params.control.decimation / params.loop_frequency
    if not np.isclose(period, interface.period):
        raise InputError(f"{path} runs the policy every {period:g} s, and it was trained for {interface.period!r} s.")
    if len(params.joint_names) != len(interface.joint_names):
        raise InputError(f"{path} has {len(params.joint_names)} joints, and training had {len(interface.joint_names)}.")
    trained_values, trained_factors = interface.compute_control_values()
    if params.control.joint_factors != trained_factors:
        raise InputError(f"{path}: control.joint_factors differs from training.")
    for key, trained_value in trained_values.items():
        value = getattr(params.control, key)
        is_reduced_limit = key.endswith("torque_limit") and value < trained_value
        if not (np.isclose(value, trained_value) or is_reduced_limit):
            raise InputError(f"{path}: control.{key} is {value:g}, and was {trained_value:g} in training.")
