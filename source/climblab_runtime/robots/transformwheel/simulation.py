"""The transformable-wheel robot in MuJoCo: its motors, its sensors and its domain randomization."""

from __future__ import annotations

from dataclasses import dataclass

import mujoco
import numpy as np

from climblab_runtime.readings import compute_projected_gravity
from climblab_runtime.sim.robot import SensorNoise, SimulatedRobot

from . import constants
from .bundle import Bundle
from .scoring import Sample

SENSOR_NOISE = SensorNoise(
    gyro=constants.GYRO_NOISE_RAD_S,
    gravity=constants.GRAVITY_NOISE,
    angles=constants.JOINT_POS_NOISE_RAD,
    speeds=constants.JOINT_VEL_NOISE_RAD_S,
)


@dataclass(frozen=True)
class Conditions:
    """The parameters in which one episode differs from the robot's model."""

    friction: float = 1.2
    has_noise: bool = False
    mass_scale: np.ndarray | float = 1.0
    strength_scale: np.ndarray | float = 1.0

    @classmethod
    def sample_randomization(cls, rng: np.random.Generator, body_count: int, motor_count: int) -> Conditions:
        """Samples the ranges of training."""
        return cls(
            friction=rng.uniform(*constants.FRICTION_RANGE),
            has_noise=True,
            mass_scale=rng.uniform(*constants.SCALE_RANGE, body_count),
            strength_scale=rng.uniform(*constants.SCALE_RANGE, motor_count),
        )


class SimulatedTransformWheel(SimulatedRobot[np.ndarray]):
    """Its command is the torque of each motor [N m]."""

    def __init__(self, model: mujoco.MjModel, bundle: Bundle, conditions: Conditions, rng: np.random.Generator) -> None:
        """Applies ``conditions`` to ``model``."""
        noise = SENSOR_NOISE if conditions.has_noise else None
        super().__init__(model, bundle.interface.joint_names, bundle.interface.period, bundle.network_spec, noise, rng)
        self.wheel_motors = slice(None, bundle.interface.module_count)
        self.leg_motors = slice(bundle.interface.module_count, None)
        self.motor_strength = np.full(len(self.dof_ids), conditions.strength_scale, float)
        """A scale factor on each motor's torque."""
        self._wheel_body_ids = self.body_ids[1:][self.wheel_motors]
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ACTUATION
        is_terrain = model.geom_bodyid == 0
        model.geom_friction[is_terrain, 0] = conditions.friction
        model.geom_solref[is_terrain, 0] = constants.CONTACT_TIME_CONSTANT_S
        model.body_mass[:] *= conditions.mass_scale
        model.body_inertia[:] *= np.reshape(conditions.mass_scale, (-1, 1))
        mujoco.mj_setConst(model, self.data)

    def reset_pose(self, y: float, yaw: float) -> None:
        """Stands the robot at x = 0 and height zero, with stowed legs and random wheel angles."""
        qpos = self.data.qpos
        qpos[7:] = constants.STOWED_ANGLE_RAD
        qpos[self._qpos_ids[self.wheel_motors]] = self._rng.uniform(-np.pi, np.pi, len(self._wheel_body_ids))
        self._set_base_pose(y, yaw)
        qpos[2] = constants.WHEEL_RADIUS_M - self.data.xpos[self._wheel_body_ids, 2].min()
        mujoco.mj_forward(self.model, self.data)

    def apply_command(self, command: np.ndarray) -> None:
        """Simulates one policy step under the torques ``command``."""
        self.data.qfrc_applied[self.dof_ids] = command * self.motor_strength
        mujoco.mj_step(self.model, self.data, self._substep_count)

    def get_sample(self) -> Sample:
        """Returns the true state, as a batch of one robot."""
        data = self.data
        gravity = compute_projected_gravity(data.qpos[3:7])
        sample = Sample(
            wheel_positions=data.xpos[self._wheel_body_ids, :2],
            tilt_cosine=-gravity[2],
            pitch=np.arcsin(gravity[0].clip(-1, 1)),
            speed=data.qvel[:3] @ data.xmat[self.body_ids[0], ::3],
            vertical_speed=data.qvel[2],
            yaw_rate=data.qvel[5],
            torques=data.qfrc_applied[self.dof_ids],
            joint_speeds=data.qvel[self.dof_ids],
            leg_angles=data.qpos[self._qpos_ids[self.leg_motors]],
        )
        return Sample._make([np.array(value)[None] for value in sample])
