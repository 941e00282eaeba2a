"""A wheeled biped in MuJoCo: its drives, its sensors and its domain randomization."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from climblab_runtime.interfaces import MotorCommand
from climblab_runtime.readings import compute_projected_gravity
from climblab_runtime.sim.inertia import add_point_mass
from climblab_runtime.sim.robot import SensorNoise, SimulatedRobot
from climblab_runtime.sim.world import find_joints

from . import randomization
from .bundle import Bundle
from .controller import Controller
from .joints import get_leg_joint_ids, get_wheel_joint_ids
from .params import JOINT_COUNT
from .scoring import Sample
from .trials import CARGO_POSITION_M, StairTrial

SENSOR_NOISE = SensorNoise(
    gyro=randomization.GYRO_NOISE_RAD_S,
    gravity=randomization.GRAVITY_NOISE,
    angles=randomization.JOINT_POS_NOISE_RAD,
    speeds=randomization.JOINT_VEL_NOISE_RAD_S,
)
MIN_OBSTACLE_GAP_M = 0.005
"""Between a tire and the first obstacle, at the start."""
GROUND_GAP_M = 0.002
"""Between the tires and the ground, at the start."""


@dataclass(frozen=True)
class Conditions:
    """The parameters in which one episode differs from the robot's model."""

    friction: float = 0.6
    delay: float = 0.0
    """From the controller to the motors [s]."""
    push: float = 0.0
    """The largest change of velocity in a push, on each horizontal axis [m/s]."""
    has_noise: bool = False
    payload: float = 0.0
    """Added to the base's mass [kg]."""
    com_shift: np.ndarray | float = 0.0
    """Of the base's center of mass [m]."""
    inertia_scale: np.ndarray | float = 1.0
    kp_scale: np.ndarray | float = 1.0
    kd_scale: np.ndarray | float = 1.0
    joint_offsets: np.ndarray | float = 0.0
    """The true angles at which the encoders read zero [rad]."""
    imu_rotation: np.ndarray = field(default_factory=lambda: np.eye(3))
    """From the base's frame to the IMU's."""
    cargo: float = 0.0
    """A point mass [kg]."""
    cargo_position: tuple[float, float, float] = CARGO_POSITION_M
    """In the base's frame [m]."""
    leg_torque_limit: float = np.inf
    """Of the leg drives, if it is below the bundle's [N m]."""

    @classmethod
    def get_nominal(cls, trial: StairTrial) -> Conditions:
        """Returns the trial's conditions without randomization."""
        friction = trial.friction or float(np.clip(cls.friction, *trial.friction_range or (0.0, np.inf)))
        return cls(friction=friction, push=trial.push_speed if trial.pushes else 0.0)

    @classmethod
    def sample_randomization(
        cls, rng: np.random.Generator, body_count: int, trial: StairTrial, joint_count: int = JOINT_COUNT
    ) -> Conditions:
        """Samples the paper's Table III, except restitution: contacts keep the MJCF's parameters."""
        kp_scale, kd_scale, strength = rng.uniform(*randomization.SCALE_RANGE, (3, joint_count))
        return cls(
            friction=trial.friction or rng.uniform(*trial.friction_range or randomization.EFFECTIVE_FRICTION_RANGE),
            delay=rng.uniform(*randomization.DELAY_RANGE_S),
            push=trial.push_speed if trial.has_pushes else 0.0,
            has_noise=True,
            payload=trial.payload + (0.0 if trial.cargo else rng.uniform(*trial.payload_range)),
            com_shift=rng.uniform(-1, 1, 3) * randomization.MAX_COM_SHIFT_M * trial.scale.length,
            inertia_scale=rng.uniform(*randomization.SCALE_RANGE, (body_count, 1)),
            kp_scale=kp_scale * strength,
            kd_scale=kd_scale * strength,
            joint_offsets=rng.uniform(-1, 1, joint_count) * randomization.MAX_JOINT_OFFSET_RAD,
            imu_rotation=Rotation.from_euler(
                "xyz", rng.uniform(-1, 1, 3) * randomization.MAX_IMU_OFFSET_DEG, degrees=True
            ).as_matrix(),
        )


class SimulatedBiped(SimulatedRobot[MotorCommand]):
    """As in the vendor's simulator, the drives have a torque limit and no speed limit."""

    def __init__(
        self, model: mujoco.MjModel, controller: Controller, conditions: Conditions, rng: np.random.Generator
    ) -> None:
        """Applies ``conditions`` to ``model``, whose robot is from ``load_robot``."""
        bundle = controller.bundle
        joint_names = bundle.params.joint_names
        noise = SENSOR_NOISE if conditions.has_noise else None
        super().__init__(model, joint_names, controller.period, bundle.network_spec, noise, rng)
        self.wheel_body_ids = self.body_ids[1:][get_wheel_joint_ids(len(joint_names))]
        self._conditions = conditions
        self._standing_angles = bundle.standing_angles
        self._delayed_commands = deque[MotorCommand](maxlen=1 + round(conditions.delay / model.opt.timestep))
        self._active_command: MotorCommand | None = None

        self._actuator_ids = np.array([model.actuator(name).id for name in joint_names])
        max_torque = controller.max_torque / controller.torque_fraction
        leg_ids = get_leg_joint_ids(len(joint_names))
        max_torque[leg_ids] = max_torque[leg_ids].clip(max=conditions.leg_torque_limit)
        model.actuator_forcelimited[self._actuator_ids] = True
        model.actuator_forcerange[self._actuator_ids] = np.outer(max_torque, (-1, 1))

        base_id = self.body_ids[0]
        model.geom_friction[model.geom_bodyid == 0, 0] = conditions.friction
        model.body_mass[base_id] += conditions.payload
        model.body_ipos[base_id] += conditions.com_shift
        model.body_inertia[:] *= conditions.inertia_scale
        if conditions.cargo:
            _add_cargo(model, base_id, conditions.cargo, conditions.cargo_position)
        mujoco.mj_setConst(model, self.data)

    @property
    def heading(self) -> float:
        """The base's yaw [rad]."""
        w, x, y, z = self.data.qpos[3:7].tolist()
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    def reset_pose(self, obstacle_x: float, distance: float, y: float, yaw: float) -> None:
        """Stands the robot at height zero, with the leading wheel's center ``distance`` before ``obstacle_x``."""
        self.data.qpos[self._qpos_ids] = self._standing_angles
        self._set_base_pose(y, yaw)
        wheel_positions = self.data.xpos[self.wheel_body_ids]
        is_tire = np.isin(self.model.geom_bodyid, self.wheel_body_ids) & (self.model.geom_contype != 0)
        radius = self.model.geom_size[is_tire, 0].max()
        if np.isfinite(obstacle_x):
            self.data.qpos[0] = obstacle_x - max(distance, radius + MIN_OBSTACLE_GAP_M) - wheel_positions[:, 0].max()
        self.data.qpos[2] = radius + GROUND_GAP_M - wheel_positions[:, 2].min()
        mujoco.mj_forward(self.model, self.data)

    def read_joints(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the joints' angles and speeds, with the encoders' offsets and without noise."""
        angles, speeds = super().read_joints()
        return angles - self._conditions.joint_offsets, speeds

    def read_imu(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the angular velocity and the projected gravity, with the mounting error and without noise."""
        gyro, gravity = super().read_imu()
        return self._conditions.imu_rotation @ gyro, self._conditions.imu_rotation @ gravity

    def apply_command(self, command: MotorCommand) -> None:
        """Simulates one tick. ``command`` reaches the drives after the delay, so the caller must not modify it."""
        commands = self._delayed_commands
        for _ in range(self._substep_count):
            commands.append(command)
            if commands[0] is not self._active_command:
                self._activate_command(commands[0])
            mujoco.mj_step(self.model, self.data)

    def apply_push(self) -> None:
        """Adds a random horizontal velocity to the base."""
        self.data.qvel[:2] += self._rng.uniform(-1, 1, 2) * self._conditions.push

    def get_sample(self) -> Sample:
        """Returns the true state, as a batch of one robot."""
        data = self.data
        base_id = self.body_ids[0]
        forces, ground_forces = self._sum_normal_forces()
        velocity = np.empty(6)
        mujoco.mj_objectVelocity(self.model, data, mujoco.mjtObj.mjOBJ_BODY, base_id, velocity, False)
        wheels = data.xpos[self.wheel_body_ids, :2]
        heading = self.heading
        sample = Sample(
            wheel_positions=wheels,
            track_width=(wheels[0] - wheels[1]) @ (-math.sin(heading), math.cos(heading)),
            tilt_cosine=-compute_projected_gravity(data.qpos[3:7].tolist())[2],
            speed=velocity[3:] @ data.xmat[base_id, ::3],
            yaw_rate=data.qvel[5],
            torques=data.actuator_force.take(self._actuator_ids),
            joint_speeds=data.qvel.take(self.dof_ids),
            forces=np.sqrt(np.square(forces).sum(axis=1)),
            position=data.qpos[:3],
            heading=np.array(heading),
            ground_forces=ground_forces,
        )
        return Sample._make([np.array(value)[None] for value in sample])

    def _activate_command(self, command: MotorCommand) -> None:
        """Writes the actuators' bias, so that MuJoCo evaluates the PD law and the torque limit on each physics step."""
        conditions = self._conditions
        kp = command.kp * conditions.kp_scale
        kd = command.kd * conditions.kd_scale
        torque_offset = command.torque + kp * (command.angle + conditions.joint_offsets) + kd * command.speed
        self.model.actuator_biasprm[self._actuator_ids, :3] = np.array([torque_offset, -kp, -kd]).T
        self._active_command = command

    def _sum_normal_forces(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the normal force on each of ``body_ids``: from all contacts, and from those with the terrain."""
        model = self.model
        data = self.data
        contacts = data.contact
        wrenches = np.empty((data.ncon, 6))
        for index, wrench in enumerate(wrenches):
            mujoco.mj_contactForce(model, data, index, wrench)
        contact_forces = wrenches[:, :1] * contacts.frame[:, :3]
        # A contact's normal points from its first body to its second. Body 0 is the terrain.
        first_ids, second_ids = model.geom_bodyid[contacts.geom].T
        signs = 1.0 * (self.body_ids[:, None] == second_ids) - (self.body_ids[:, None] == first_ids)
        return signs @ contact_forces, (signs * (first_ids * second_ids == 0)) @ contact_forces


def measure_hip_height(model: mujoco.MjModel, bundle: Bundle) -> float:
    """Returns the height above the ground of a leg's first joint, in the standing pose [m]."""
    joint_ids = find_joints(model, bundle.params.joint_names)
    hip_id, *_, wheel_id = joint_ids[: len(joint_ids) // 2]
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[joint_ids]] = bundle.standing_angles
    mujoco.mj_kinematics(model, data)
    wheel_radius = model.geom_size[model.geom_bodyid == model.jnt_bodyid[wheel_id], 0].max()
    return float(data.xanchor[hip_id, 2] - data.xanchor[wheel_id, 2] + wheel_radius)


def _add_cargo(model: mujoco.MjModel, body_id: int, cargo_kg: float, position: tuple[float, float, float]) -> None:
    axes = Rotation.from_quat(model.body_iquat[body_id], scalar_first=True).as_matrix()
    inertia = axes * model.body_inertia[body_id] @ axes.T
    mass, center, inertia = add_point_mass(
        model.body_mass[body_id], model.body_ipos[body_id], inertia, cargo_kg, position
    )
    moments, axes = np.linalg.eigh(inertia)
    model.body_mass[body_id] = mass
    model.body_ipos[body_id] = center
    model.body_inertia[body_id] = moments
    model.body_iquat[body_id] = Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(scalar_first=True)
