"""Creates an environment and loads its policy, for a loop that the caller writes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from climblab_runtime.errors import InputError

from .resolution import StrPath, TaskOptions, resolve_task

if TYPE_CHECKING:
    from climblab.rl.policy import Policy

    from .task_env import TaskEnv


def make_env(
    task: str | None = None,
    checkpoint: StrPath | None = None,
    *,
    pretrained: bool = False,
    num_envs: int | None = None,
    seed: int | None = None,
    terrain: StrPath | None = None,
    **options: Unpack[TaskOptions],
) -> TaskEnv:
    """Launches a training environment. Close it, or use it in a ``with`` block, before launching another.

    It has the settings of ``checkpoint``, of the task's pretrained policy if ``pretrained``, or else the task's own.
    """
    settings = {"env.scene.num_envs": num_envs, "agent.seed": seed}
    resolved_task, loaded = resolve_task(
        task, checkpoint, use_pretrained=pretrained, settings=settings, terrain=terrain, **options
    )
    from .task_env import TaskEnv

    return TaskEnv(resolved_task, loaded)


def load_policy(env: TaskEnv) -> Policy:
    """Returns the deterministic policy of the checkpoint that ``env`` was made from."""
    if not env.checkpoint:
        raise InputError("The env has no checkpoint. Give make_env a checkpoint, or pretrained=True.")
    return env.task.load_policy(env, env.checkpoint.state).requires_grad_(False)
