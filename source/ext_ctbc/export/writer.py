"""Writes a wheeled biped's networks and ``params.yaml``, and verifies them against recorded episodes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from climblab.export.episodes import verify_controller
from climblab.export.network import PolicyNetwork
from climblab.export.onnx_utils import write_network
from climblab.rl.models.actor_critic import EstimatorActor
from climblab_runtime.replay import RecordedEpisode
from climblab_runtime.robots.wheeled_biped.bundle import PARAMS_FILE, Bundle, Interface, get_network_files
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.joints import get_leg_joint_ids, get_wheel_joint_ids
from climblab_runtime.robots.wheeled_biped.params import FRAME_SIZE, JOINT_ORDER

from .params import create_params, format_params
from .vendor_networks import COMMAND_SIZE, VendorEncoder, VendorIoAdapter, VendorPolicyHead

VENDOR_CONTROLLER = "limxdynamics/tron1-rl-deploy-python 08b1f11"


def write_vendor_layout(
    directory: Path, actor: EstimatorActor, interface: Interface, episodes: Sequence[RecordedEpisode]
) -> dict[str, Any]:
    """Writes the files of the vendor's controller for both of its modes, and returns their manifest entries."""
    params = create_params(interface, actor.estimate_size)
    history_size = FRAME_SIZE * params.size.obs_history_length
    policy_input_size = actor.estimate_size + FRAME_SIZE + COMMAND_SIZE
    for mode in JOINT_ORDER:
        adapter = VendorIoAdapter(interface, params, mode)
        encoder_file, policy_file = get_network_files(mode)
        write_network(VendorEncoder(actor, interface, adapter).eval(), history_size, directory / encoder_file)
        write_network(VendorPolicyHead(actor, interface, adapter).eval(), policy_input_size, directory / policy_file)
    (directory / PARAMS_FILE).write_text(format_params(params))
    bundles = [Bundle.load_vendor_layout(directory, mode) for mode in JOINT_ORDER]
    return {"controller": VENDOR_CONTROLLER, **_verify_bundles(bundles, interface, episodes)}


def write_single_network(
    directory: Path, network: PolicyNetwork, interface: Interface, episodes: Sequence[RecordedEpisode]
) -> dict[str, Any]:
    """Writes the files of a policy that only our runtime can run, and returns their manifest entries."""
    network.write_file(directory)
    notice = f"LimX's controller cannot run this bundle, because {interface.vendor_incompatibility}."
    (directory / PARAMS_FILE).write_text(f"# {notice}\n{format_params(create_params(interface))}")
    entries = _verify_bundles([Bundle.load_single_network(directory, network.spec)], interface, episodes)
    logging.warning("%s Use climblab's runtime.", notice)
    return {"controller": Controller.__module__, "network": network.spec, **entries}


def _verify_bundles(
    bundles: Sequence[Bundle], interface: Interface, episodes: Sequence[RecordedEpisode]
) -> dict[str, Any]:
    """Replays ``episodes`` through each bundle, and returns the manifest's ``interface`` and ``replay``."""
    errors = np.max([verify_controller(Controller(bundle), episodes) for bundle in bundles], axis=0)
    step_count, joint_count = errors.shape
    return {
        "interface": interface.model_dump() | {"bundle_wheel_scale": bundles[0].params.control.wheel_joint_damping},
        "replay": {
            "steps": step_count,
            "max_leg_error_rad": float(errors[:, get_leg_joint_ids(joint_count)].max()),
            "max_wheel_error_rad_s": float(errors[:, get_wheel_joint_ids(joint_count)].max()),
        },
    }
