"""The baseline: the same robots on the same tiles in ``mujoco.rollout``, without Isaac Lab."""

from __future__ import annotations

import os
import time

import mujoco
import numpy as np
from mujoco.rollout import Rollout
from scipy.spatial.transform import Rotation

from climblab.envs.base import ClimbEnv
from climblab_runtime.sim.world import build_world

FREE_JOINT_DOF_COUNT = 6


class MujocoBaseline:
    """Robots on one tile share a model, which holds only that tile and has the options of ``mujoco_cpu``."""

    MAX_NUM_ENVS = 4096

    def __init__(self, env: ClimbEnv) -> None:
        self._env = env
        spec = env.sim.physics_manager.get_robot_spec()
        spec.option.timestep = env.physics_dt
        for geom in spec.geoms:
            geom.contype = 1
            geom.conaffinity = 0
        self._models = [[build_world(spec, tile) for tile in row] for row in env.scene.terrain.tiles]
        largest_model = max((model for row in self._models for model in row), key=lambda model: model.ngeom)
        thread_count = len(os.sched_getaffinity(0))
        self._data = [mujoco.MjData(largest_model) for _ in range(thread_count)]
        self._rollout = Rollout(nthread=thread_count)

    def measure_step_duration(self) -> float:
        """Returns the duration [s] of one policy step, from the environment's current state and torques."""
        env = self._env
        robot = env.scene["robot"]
        terrain = env.scene.terrain
        step_count = env.cfg.decimation
        initial_states = self._get_states()
        forces = np.zeros((env.num_envs, step_count, FREE_JOINT_DOF_COUNT + robot.num_joints))
        forces[..., FREE_JOINT_DOF_COUNT:] = robot.actuators.applied_effort.torch.numpy()[:, None]
        tiles = zip(terrain.terrain_levels.tolist(), terrain.terrain_types.tolist(), strict=True)
        models = [self._models[level][column] for level, column in tiles]
        states = np.empty((env.num_envs, step_count, initial_states.shape[1]))
        mujoco.set_mjcb_time(None)
        start_time = time.perf_counter()
        self._rollout.rollout(
            models,
            self._data,
            initial_states,
            forces,
            control_spec=mujoco.mjtState.mjSTATE_QFRC_APPLIED.value,
            skip_checks=True,
            nstep=step_count,
            state=states,
        )
        return time.perf_counter() - start_time

    def _get_states(self) -> np.ndarray:
        """Returns each robot's time, ``qpos`` and ``qvel``, relative to its tile."""
        data = self._env.scene["robot"].data
        position, quat = np.split(data.root_link_pose_w.torch.numpy().astype(float), [3], axis=1)
        linear_velocity, angular_velocity = np.split(data.root_link_vel_w.torch.numpy().astype(float), 2, axis=1)
        return np.hstack(
            [
                np.zeros((self._env.num_envs, 1)),
                position - self._env.scene.terrain.env_origins.numpy(),
                np.roll(quat, 1, axis=1),
                data.joint_pos.torch.numpy(),
                linear_velocity,
                Rotation.from_quat(quat).apply(angular_velocity, inverse=True),
                data.joint_vel.torch.numpy(),
            ]
        )
