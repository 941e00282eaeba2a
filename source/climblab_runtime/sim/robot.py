"""The state and sensors of any family's robot in MuJoCo."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import mujoco
import numpy as np

from climblab_runtime.evaluation.outcomes import MotionSample
from climblab_runtime.io.manifest import BASE_LIN_VEL, NetworkSpec
from climblab_runtime.readings import Readings, compute_projected_gravity

from .ray_caster import RayCaster
from .world import compute_substep_count, find_joints

CommandT = TypeVar("CommandT")


class SensorNoise(NamedTuple):
    """The half-width of the uniform noise on each kind of reading."""

    gyro: float
    gravity: float
    angles: float
    speeds: float


class SimulatedRobot(ABC, Generic[CommandT]):
    """A floating-base robot whose motors take a ``CommandT``. It owns ``model``, which subclasses modify."""

    def __init__(
        self,
        model: mujoco.MjModel,
        joint_names: Sequence[str],
        period: float,
        network_spec: NetworkSpec,
        noise: SensorNoise | None,
        rng: np.random.Generator,
    ) -> None:
        """Creates the robot's ``data``.

        Args:
            model: The robot and its terrain.
            joint_names: The motors' joints, in the controller's order.
            period: The duration of one command [s].
            network_spec: Lists the privileged inputs to include in the readings.
            noise: None for exact readings.
            rng: Samples the noise and any disturbances.
        """
        self.model = model
        self.data = mujoco.MjData(model)
        joint_ids = find_joints(model, joint_names)
        self.dof_ids = model.jnt_dofadr[joint_ids]
        self.body_ids = np.array([model.jnt_bodyid[0], *model.jnt_bodyid[joint_ids]])
        """The base, then the link that each joint moves."""
        self._qpos_ids = model.jnt_qposadr[joint_ids]
        self._substep_count = compute_substep_count(model, period)
        self._noise = noise and np.repeat(noise, [3, 3, len(joint_ids), len(joint_ids)])
        self._rng = rng
        self._privileged_names = list(network_spec.privileged_inputs)
        self._ray_casters = {name: RayCaster(model, spec) for name, spec in network_spec.ray_casters.items()}

    @property
    def mass(self) -> float:
        """The total mass [kg]."""
        return self.model.body_subtreemass[self.body_ids[0]]

    @abstractmethod
    def apply_command(self, command: CommandT) -> None:
        """Simulates one ``period`` under ``command``."""

    @abstractmethod
    def get_sample(self) -> MotionSample:
        """Returns the true state for the family's scorer, as a batch of one robot."""

    def read_joints(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the joints' angles and speeds, without noise."""
        return self.data.qpos.take(self._qpos_ids), self.data.qvel.take(self.dof_ids)

    def read_imu(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the angular velocity and the projected gravity, without noise."""
        return self.data.qvel[3:6].copy(), compute_projected_gravity(self.data.qpos[3:7].tolist())

    def read_sensors(self) -> Readings:
        """Returns the controller's inputs. The privileged ones have no noise."""
        gyro, gravity = self.read_imu()
        angles, speeds = self.read_joints()
        if self._noise is not None:
            noise = self._noise * self._rng.uniform(-1, 1, len(self._noise))
            gyro += noise[:3]
            gravity += noise[3:6]
            angles += noise[6 : -len(speeds)]
            speeds += noise[-len(speeds) :]
        if not self._privileged_names:
            return Readings(gyro, gravity, angles, speeds)
        privileged = np.concatenate([self._read_privileged_input(name) for name in self._privileged_names])
        return Readings(gyro, gravity, angles, speeds, privileged)

    def _read_privileged_input(self, name: str) -> np.ndarray:
        qpos = self.data.qpos
        qvel = self.data.qvel
        if name != BASE_LIN_VEL:
            return self._ray_casters[name].scan_heights(qpos[:3], qpos[3:7])
        origin_velocity = np.empty(3)
        mujoco.mju_rotVecQuat(origin_velocity, qvel[:3], qpos[3:7] * (1, -1, -1, -1))
        return origin_velocity + np.cross(qvel[3:6], self.model.body_ipos[self.body_ids[0]])

    def _set_base_pose(self, y: float, yaw: float) -> None:
        """Puts the base at (0, ``y``, 0), and updates the links' positions."""
        self.data.qpos[:7] = 0.0, y, 0.0, np.cos(yaw / 2), 0.0, 0.0, np.sin(yaw / 2)
        mujoco.mj_kinematics(self.model, self.data)
