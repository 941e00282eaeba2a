"""Records videos of environment 0. MuJoCo renders them on every backend, so they need no display."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.files import write_atomically
from climblab.robots.mjcf import to_mjcf
from climblab.tasks import Task
from climblab_runtime.sim.video import VideoRecorder, add_scenery
from climblab_runtime.sim.world import build_world, find_joints

from .rendering import ClipSchedule


@contextmanager
def record_video(task: Task, env: RslRlVecEnvWrapper, path: Path) -> Iterator[Callable[[], None]]:
    """Yields a function that records the current state in the video ``path``. Call it after each step."""
    description = env.unwrapped.robot_description
    terrain = env.unwrapped.scene.terrain
    state = env.unwrapped.scene["robot"].data
    robot = mujoco.MjSpec.from_string(to_mjcf(description))
    add_scenery(robot)

    @lru_cache(maxsize=1)
    def get_tile_data(level: int, column: int) -> mujoco.MjData:
        return mujoco.MjData(build_world(robot, terrain.tiles[level][column]))

    def record_step() -> None:
        data = get_tile_data(int(terrain.terrain_levels[0]), int(terrain.terrain_types[0]))
        data.qpos[:3] = (state.root_link_pos_w.torch[0] - terrain.env_origins[0]).cpu()
        data.qpos[3:7] = np.roll(state.root_link_quat_w.torch[0].cpu(), 1)
        data.qpos[data.model.jnt_qposadr[find_joints(data.model, description.hinges)]] = state.joint_pos.torch[0].cpu()
        mujoco.mj_fwdPosition(data.model, data)
        video.record_step(data)

    camera_distance_m = task.family.camera_distance_m
    with (
        write_atomically(path) as temporary_path,
        VideoRecorder(temporary_path, env.unwrapped.step_dt, camera_distance_m) as video,
    ):
        yield record_step


class ClipRecorder(ExitStack):
    """Records the clips of ``schedule`` into ``directory`` during training."""

    def __init__(self, task: Task, env: RslRlVecEnvWrapper, directory: Path, schedule: ClipSchedule) -> None:
        super().__init__()
        self._task = task
        self._env = env
        self._directory = directory
        self._schedule = schedule
        self._step_count = 0

    def record_step(self) -> None:
        """Counts a policy step, and records it if it is part of a clip."""
        step_in_interval = self._step_count % self._schedule.interval
        if step_in_interval in (0, self._schedule.length):
            self.close()
        if step_in_interval == 0:
            path = self._directory / f"step_{self._env.unwrapped.common_step_counter - 1}.mp4"
            self._record_clip_step = self.enter_context(record_video(self._task, self._env, path))
        if step_in_interval < self._schedule.length:
            self._record_clip_step()
        self._step_count += 1
