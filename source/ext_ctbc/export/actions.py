"""Conversion between the actions of training and those of the controller."""

from __future__ import annotations

import numpy as np
import torch

from climblab.export.onnx_utils import to_float_tensor
from climblab_runtime.robots.wheeled_biped.bundle import Interface
from climblab_runtime.robots.wheeled_biped.joints import get_wheel_joint_ids

from .params import create_control


class ActionConverter:
    """The controller's actions have fixed scales, and are relative to zero angles. Joints are in hardware order."""

    def __init__(self, interface: Interface) -> None:
        control = create_control(interface)
        joint_count = len(interface.joint_names)
        is_wheel = np.isin(np.arange(joint_count), get_wheel_joint_ids(joint_count))
        controller_scales = np.where(is_wheel, control.wheel_joint_damping, control.action_scale_pos)
        self._k_fb = interface.k_fb
        self._scale = to_float_tensor(interface.action_scales / controller_scales)
        self._offset = to_float_tensor(np.where(is_wheel, 0.0, interface.default_angles) / controller_scales)

    def convert_to_controller(self, raw_action: torch.Tensor) -> torch.Tensor:
        """Returns the controller's action for the actor's output."""
        return raw_action * (self._k_fb * self._scale) + self._offset

    def convert_to_training(self, last_action: torch.Tensor) -> torch.Tensor:
        """Returns training's processed action for the controller's ``last_action``, shape (..., joint_count)."""
        # Before the first action both are zero, whatever the default pose.
        has_acted = last_action.abs().sum(dim=-1, keepdim=True).sign()
        return (last_action - has_acted * self._offset) / self._scale
