"""The environment that ``make_env`` returns."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Self

from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper

from climblab.tasks import Task

from .resolution import LoadedCheckpoint


class TaskEnv(RslRlVecEnvWrapper):
    """Isaac Lab's rsl_rl wrapper, which keeps its simulation open until :meth:`close`."""

    def __init__(self, task: Task, checkpoint: LoadedCheckpoint | None) -> None:
        self.task = task
        self.checkpoint = checkpoint
        self._exit_stack = ExitStack()
        launched_env = self._exit_stack.enter_context(task.launch())
        super().__init__(launched_env.env, launched_env.clip_actions)

    def close(self) -> None:
        """Closes the environment and its simulation. Further calls do nothing."""
        self._exit_stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
