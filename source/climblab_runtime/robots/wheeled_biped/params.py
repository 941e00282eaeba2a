"""``params.yaml`` of LimX's Python controller for the WF_TRON1: its schema, with the vendor's key names."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, model_validator

from .joints import get_leg_joint_ids, get_wheel_joint_ids

Positive = Annotated[float, Field(gt=0.0, allow_inf_nan=False)]
Mode = Literal["isaacgym", "isaaclab"]

SUPPORTED_JOINT_COUNTS = (6, 8, 10)
JOINT_COUNT = 8
"""The Tron1's, and the only one in the vendor's layout."""
JOINT_ORDER: dict[Mode, tuple[int, ...]] = {"isaacgym": (0, 1, 2, 3, 4, 5, 6, 7), "isaaclab": (0, 4, 1, 5, 2, 6, 3, 7)}
"""For each of the controller's modes, the hardware index of each joint in the networks' order."""
LEG_JOINT_IDS = get_leg_joint_ids(JOINT_COUNT)
WHEEL_JOINT_IDS = get_wheel_joint_ids(JOINT_COUNT)
HIP_JOINT_IDS = [1, 5]
FRAME_SIZE = 28
"""The number of observations per policy step."""
STICK_GAIN = 0.5
"""The controller multiplies a stick position by this, and then by ``user_cmd_scales``."""
IMU_OFFSET_AXES = ("z (yaw)", "y (pitch)", "x (roll)")
"""The axis of each ``imu_orientation_offset`` entry. The vendor's controller reads them by index, not by key."""


def compute_frame_size(joint_count: int) -> int:
    """Returns the total size of the gyro, gravity, leg angle, joint speed and last action observations."""
    return 3 + 3 + len(get_leg_joint_ids(joint_count)) + 2 * joint_count


class Section(BaseModel):
    """A mapping in the file. An unknown key is refused, since a misspelled one would silently select a default."""

    model_config = ConfigDict(extra="forbid")


class InitState(Section):
    """The default pose."""

    default_joint_angle: dict[str, FiniteFloat]


class JointFactors(Section):
    """Each joint's factor on its value in ``Control``, in hardware order. Only climblab's runtime reads them."""

    stiffness: list[Positive]
    damping: list[Positive]
    torque_limit: list[Annotated[float, Field(gt=0.0, le=1.0)]]


class Control(Section):
    """The motors' gains and limits, and the ticks per policy step."""

    stiffness: Positive
    damping: Positive
    wheel_joint_damping: Positive
    """Also the wheels' action scale."""
    wheel_joint_torque_limit: Positive
    action_scale_pos: Positive = 0.25
    decimation: PositiveInt
    user_torque_limit: Positive
    joint_factors: JointFactors | None = None


class ClipScales(Section):
    """The limits of the networks' inputs and outputs."""

    clip_observations: Positive = 100.0
    clip_actions: Positive = 100.0


class ObsScales(Section):
    """The factors from SI units to the networks' inputs."""

    lin_vel: Positive = 2.0
    ang_vel: Positive = 0.25
    dof_pos: Positive = 1.0
    dof_vel: Positive = 0.05


class Normalization(Section):
    """The clipping and scaling of observations and actions."""

    clip_scales: ClipScales = ClipScales()
    obs_scales: ObsScales = ObsScales()


class Size(Section):
    """The sizes of the networks' inputs and outputs."""

    actions_size: PositiveInt = JOINT_COUNT
    observations_size: PositiveInt = FRAME_SIZE
    commands_size: Literal[3] = 3
    obs_history_length: Annotated[int, Field(ge=1, le=1000)]
    jointpos_idxs: list[int] = LEG_JOINT_IDS
    encoder_output_size: PositiveInt


class StickScales(Section):
    """The factors from the gamepad's sticks to the velocity command."""

    lin_vel_x: FiniteFloat
    lin_vel_y: FiniteFloat
    ang_vel_yaw: FiniteFloat

    @property
    def full_stick_command(self) -> tuple[float, float, float]:
        """Forward speed, sideways speed and yaw rate at full stick. No policy is trained to move sideways."""
        return STICK_GAIN * self.lin_vel_x, 0.0, STICK_GAIN * self.ang_vel_yaw


class Params(Section):
    """All of the controller's settings."""

    loop_frequency: PositiveInt = 500
    joint_names: list[str]
    init_state: InitState
    control: Control
    normalization: Normalization = Normalization()
    size: Size
    stand_mode: dict[str, Positive] = {"stand_duration": 1.0}
    imu_orientation_offset: dict[str, Annotated[float, Field(ge=-0.3, le=0.3)]] = {
        "roll": 0.0,
        "pitch": 0.0,
        "yaw": 0.0,
    }
    """In radians, about ``IMU_OFFSET_AXES`` in file order."""
    user_cmd_scales: StickScales

    @property
    def imu_rotation(self) -> np.ndarray:
        """The matrix that corrects the IMU's vectors by ``imu_orientation_offset``."""
        # Imported here because task configs import this module, and Isaac Lab forbids SciPy in them.
        from scipy.spatial.transform import Rotation

        return Rotation.from_euler("zyx", list(self.imu_orientation_offset.values())).as_matrix()

    @property
    def default_angles(self) -> list[float]:
        """Each joint's default angle, in hardware order. The vendor's controller ignores those of the hips."""
        angles = [self.init_state.default_joint_angle[name] for name in self.joint_names]
        return [0.0 if index in HIP_JOINT_IDS else angle for index, angle in enumerate(angles)]

    def compute_joint_values(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns each joint's kp, kd and torque limit, in hardware order."""
        control = self.control
        values = np.tile([[control.stiffness], [control.damping], [control.user_torque_limit]], len(self.joint_names))
        wheel_values = [[0.0], [control.wheel_joint_damping], [control.wheel_joint_torque_limit]]
        values[:, get_wheel_joint_ids(len(self.joint_names))] = wheel_values
        if factors := control.joint_factors:
            values *= [factors.stiffness, factors.damping, factors.torque_limit]
        return values[0], values[1], values[2]

    @model_validator(mode="after")
    def _check_keys(self) -> Params:
        joint_count = len(self.joint_names)
        if joint_count not in SUPPORTED_JOINT_COUNTS or joint_count != self.size.actions_size:
            raise ValueError(f"joint_names has {joint_count} names, and must have size.actions_size: 6, 8 or 10")
        if self.size.observations_size != compute_frame_size(joint_count):
            raise ValueError(f"size.observations_size must be {compute_frame_size(joint_count)}")
        if any(len(factors) != joint_count for _, factors in self.control.joint_factors or ()):
            raise ValueError(f"each list in control.joint_factors must have {joint_count} values")
        if missing := set(self.joint_names) - set(self.init_state.default_joint_angle):
            raise ValueError(f"default_joint_angle lacks {', '.join(sorted(missing))}")
        if set(self.imu_orientation_offset) != {"roll", "pitch", "yaw"}:
            keys = ", ".join(self.imu_orientation_offset)
            raise ValueError(f"imu_orientation_offset needs the keys roll, pitch and yaw, and has: {keys}")
        return self


class ParamsFile(Section):
    """The file's top level."""

    PointfootCfg: Params
