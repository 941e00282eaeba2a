"""Planar odometry of a wheeled biped, from its wheels, its legs' kinematics and its IMU."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from climblab_runtime.readings import Readings, compute_heading_rate
from climblab_runtime.robots.wheeled_biped.joints import get_wheel_joint_ids
from climblab_runtime.robots.wheeled_biped.params import Params
from climblab_runtime.sim.world import find_joints

from .client import Motion


class WheelOdometry:
    """Assumes that both wheels roll on level ground without slipping. The heading is the gyro's integral."""

    def __init__(self, model: mujoco.MjModel, params: Params) -> None:
        """``model`` is the robot alone, with its base's free joint first."""
        self._model = model
        self._data = mujoco.MjData(model)
        self._data.qpos[:3] = 0.0
        self._joint_names = params.joint_names
        joint_ids = np.array(find_joints(model, params.joint_names))
        self._qpos_ids = model.jnt_qposadr[joint_ids]
        self._dof_ids = model.jnt_dofadr[joint_ids]
        self._wheel_body_ids = model.jnt_bodyid[joint_ids[get_wheel_joint_ids(len(joint_ids))]]
        is_tire = np.isin(model.geom_bodyid, self._wheel_body_ids) & (model.geom_contype != 0)
        self._wheel_radius = model.geom_size[is_tire, 0].max()
        self._imu_rotation = params.imu_rotation
        self._heading = 0.0
        self._axle_position = np.array([0.0, 0.0, self._wheel_radius])
        self._previous_time: float | None = None
        self._previous_wheel_quats: np.ndarray | None = None

    def update(self, readings: Readings, now: float) -> Motion:
        """Integrates up to time ``now``. A wheel must turn by less than half a revolution between calls."""
        data = self._data
        gyro = self._imu_rotation @ readings.gyro
        gravity = self._imu_rotation @ readings.gravity
        x, y, z = gravity.tolist()
        roll = math.atan2(-y, -z)
        pitch = math.atan2(x, math.hypot(y, z))
        dt = 0.0 if self._previous_time is None else now - self._previous_time
        self._previous_time = now
        self._heading += dt * float(compute_heading_rate(gyro, gravity))

        forward = np.array([math.cos(self._heading), math.sin(self._heading), 0.0])
        # From a wheel's rotation vector, which includes the leg's rotation, to its displacement.
        rolling_matrix = self._wheel_radius * np.outer((-forward[1], forward[0], 0.0), forward)

        # The model's base stays at the origin, without linear velocity.
        mujoco.mju_euler2Quat(data.qpos[3:7], np.array([roll, pitch, self._heading]), "XYZ")
        data.qpos[self._qpos_ids] = readings.angles
        data.qvel[3:6] = gyro
        data.qvel[self._dof_ids] = readings.speeds
        mujoco.mj_kinematics(self._model, data)
        self._axle_position += self._measure_wheel_rotation() @ rolling_matrix
        position = self._axle_position - data.xpos[self._wheel_body_ids].mean(axis=0)
        wheel_angular_velocity, wheel_linear_velocity = self._compute_wheel_velocity()
        velocity = wheel_angular_velocity @ rolling_matrix - wheel_linear_velocity
        return Motion(
            position=position.tolist(),
            orientation=data.qpos[3:7].tolist(),
            linear_velocity=(velocity @ data.xmat[self._model.jnt_bodyid[0]].reshape(3, 3)).tolist(),
            angular_velocity=gyro.tolist(),
            joint_names=self._joint_names,
            joint_angles=readings.angles.tolist(),
            joint_speeds=readings.speeds.tolist(),
        )

    def _measure_wheel_rotation(self) -> np.ndarray:
        """Returns the wheels' mean rotation vector since the previous call, in the odometry frame."""
        quats = self._data.xquat[self._wheel_body_ids]
        previous_quats = quats if self._previous_wheel_quats is None else self._previous_wheel_quats
        self._previous_wheel_quats = quats
        local_rotation = np.empty(3)
        rotations = np.empty((len(quats), 3))
        for rotation, previous_quat, quat in zip(rotations, previous_quats, quats, strict=True):
            mujoco.mju_subQuat(local_rotation, quat, previous_quat)
            mujoco.mju_rotVecQuat(rotation, local_rotation, quat)
        return rotations.mean(axis=0)

    def _compute_wheel_velocity(self) -> np.ndarray:
        """Returns the wheels' mean angular and linear velocity in the model, shape (2, 3)."""
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_comVel(self._model, self._data)
        velocities = np.empty((len(self._wheel_body_ids), 6))
        for velocity, body_id in zip(velocities, self._wheel_body_ids, strict=True):
            mujoco.mj_objectVelocity(self._model, self._data, mujoco.mjtObj.mjOBJ_XBODY, body_id, velocity, False)
        return velocities.mean(axis=0).reshape(2, 3)
