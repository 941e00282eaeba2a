"""The controller's ``params.yaml`` for a trained policy."""

from __future__ import annotations

import numpy as np
import yaml

from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped.bundle import Interface
from climblab_runtime.robots.wheeled_biped.joints import get_leg_joint_ids, get_wheel_joint_ids
from climblab_runtime.robots.wheeled_biped.params import (
    IMU_OFFSET_AXES,
    STICK_GAIN,
    ClipScales,
    Control,
    InitState,
    Normalization,
    Params,
    ParamsFile,
    Size,
    StickScales,
    compute_frame_size,
)

LOOP_FREQUENCY_HZ = 500
STOCK_HISTORY_LENGTH = 10
STOCK_ESTIMATE_SIZE = 3


def create_params(interface: Interface, estimate_size: int = STOCK_ESTIMATE_SIZE) -> Params:
    """Returns the settings for ``interface``. Scales keep their stock values, and the networks convert from those."""
    speed, yaw_rate = (max(map(abs, bounds)) for bounds in (interface.speed_range, interface.yaw_rate_range))
    joint_count = len(interface.joint_names)
    return Params(
        loop_frequency=LOOP_FREQUENCY_HZ,
        joint_names=interface.joint_names,
        init_state=InitState(default_joint_angle=dict.fromkeys(interface.joint_names, 0.0)),
        control=create_control(interface),
        normalization=Normalization(clip_scales=ClipScales(clip_actions=interface.max_action)),
        size=Size(
            actions_size=joint_count,
            observations_size=compute_frame_size(joint_count),
            jointpos_idxs=get_leg_joint_ids(joint_count),
            obs_history_length=max(interface.history, STOCK_HISTORY_LENGTH),
            encoder_output_size=estimate_size,
        ),
        user_cmd_scales=StickScales(lin_vel_x=speed / STICK_GAIN, lin_vel_y=0.0, ang_vel_yaw=yaw_rate / STICK_GAIN),
    )


def create_control(interface: Interface) -> Control:
    """Returns the gains, limits and decimation of ``interface``, or raises ``InputError`` if the file cannot."""
    decimation = interface.period * LOOP_FREQUENCY_HZ
    if not np.isclose(decimation, round(decimation)):
        raise InputError(
            f"A policy period of {interface.period:g} s is not a whole number of the controller's 2 ms ticks."
        )
    wheel_ids = get_wheel_joint_ids(len(interface.joint_names))
    if any(interface.stiffness[index] for index in wheel_ids):
        raise InputError("The controller drives wheels by speed only, and these were trained with a stiffness.")
    if len({interface.damping[index] for index in wheel_ids}) > 1:
        raise InputError("The controller has one damping for both wheels, and these were trained with two.")
    values, factors = interface.compute_control_values()
    return Control(**values, joint_factors=factors, decimation=round(decimation))


def format_params(params: Params) -> str:
    """Returns the file's text, with each IMU offset labeled by the axis that its index selects."""
    text = yaml.safe_dump(ParamsFile(PointfootCfg=params).model_dump(exclude_none=True), sort_keys=False)
    for (key, angle), axis in zip(params.imu_orientation_offset.items(), IMU_OFFSET_AXES, strict=True):
        line = f"    {key}: {angle}"
        text = text.replace(f"{line}\n", f"{line}  # rad about {axis}: the order of these lines counts, not the key\n")
    return text
