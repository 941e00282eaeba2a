"""An ``EstimatorActor`` as the two networks of LimX's controller, which convert its inputs and outputs."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from climblab.export.onnx_utils import clamp_command, to_float_tensor, zero_non_finite
from climblab.rl.models.actor_critic import EstimatorActor
from climblab_runtime.robots.wheeled_biped.bundle import Interface
from climblab_runtime.robots.wheeled_biped.params import (
    FRAME_SIZE,
    JOINT_COUNT,
    JOINT_ORDER,
    LEG_JOINT_IDS,
    Mode,
    Params,
)

from .actions import ActionConverter

IMU_SIZE = 6
"""The number of values before the joints' in a frame."""
COMMAND_SIZE = 3


class VendorIoAdapter:
    """Converts between the controller's frames and actions, in one of its modes, and those of training."""

    def __init__(self, interface: Interface, params: Params, mode: Mode) -> None:
        joint_order = np.array(JOINT_ORDER[mode])
        leg_indices = joint_order[np.isin(joint_order, LEG_JOINT_IDS)].argsort()
        joint_indices = joint_order.argsort()
        speed_start = IMU_SIZE + len(LEG_JOINT_IDS)
        self._sensor_indices = torch.tensor([*range(IMU_SIZE), *IMU_SIZE + leg_indices, *speed_start + joint_indices])
        self._action_indices = torch.from_numpy(FRAME_SIZE - JOINT_COUNT + joint_indices)
        self._joint_order = torch.from_numpy(joint_order)

        scales = params.normalization.obs_scales
        sizes = [3, 3, len(LEG_JOINT_IDS), JOINT_COUNT]
        self._sensor_scales = to_float_tensor(np.repeat([scales.ang_vel, 1.0, scales.dof_pos, scales.dof_vel], sizes))
        default_leg_angles = np.take(interface.default_angles, LEG_JOINT_IDS)
        self._sensor_offsets = to_float_tensor(np.pad(default_leg_angles, (IMU_SIZE, JOINT_COUNT)))
        self._frame_scales = to_float_tensor(interface.frame_scales)
        self._actions = ActionConverter(interface)

    def convert_frames(self, frames: torch.Tensor) -> torch.Tensor:
        """Returns training's observations for the controller's ``frames``, shape (frame_count, ``FRAME_SIZE``)."""
        sensors = frames.index_select(1, self._sensor_indices) / self._sensor_scales - self._sensor_offsets
        last_actions = self._actions.convert_to_training(frames.index_select(1, self._action_indices))
        return torch.cat([sensors, last_actions], dim=1) * self._frame_scales

    def convert_action(self, raw_action: torch.Tensor) -> torch.Tensor:
        """Returns the controller's action for the actor's output."""
        return self._actions.convert_to_controller(raw_action).index_select(0, self._joint_order)


class VendorNetwork(nn.Module):
    """The attributes that both networks share."""

    def __init__(self, actor: EstimatorActor, interface: Interface, adapter: VendorIoAdapter) -> None:
        super().__init__()
        self.actor = actor
        self._interface = interface
        self._adapter = adapter


class VendorEncoder(VendorNetwork):
    """The module behind ``encoder.onnx``."""

    def forward(self, history: torch.Tensor) -> torch.Tensor:
        """Returns the estimate from the newest frames of ``history``."""
        frames = zero_non_finite(history).view(-1, FRAME_SIZE)[-self._interface.history :]
        return zero_non_finite(self.actor.encode(self._adapter.convert_frames(frames).view(1, -1)).flatten())


class VendorPolicyHead(VendorNetwork):
    """The module behind the vendor's ``policy.onnx``."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """Returns the action for the concatenated estimate, newest frame and command."""
        sizes = [self.actor.estimate_size, FRAME_SIZE, COMMAND_SIZE]
        estimate, frame, command = zero_non_finite(inputs)[None].split(sizes, dim=1)
        command = clamp_command(command, self._interface.speed_range, self._interface.yaw_rate_range)
        raw_action = self.actor.decode(estimate, self._adapter.convert_frames(frame), command).flatten()
        return zero_non_finite(self._adapter.convert_action(raw_action))
