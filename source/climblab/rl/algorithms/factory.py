"""Selects and builds the learner that an agent config describes."""

from __future__ import annotations

from pathlib import Path

from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel

from climblab.rl import checkpoint
from climblab.rl.cfg import AgentDict
from climblab.rl.config_loading import restore_agent_cfg
from climblab.rl.models.factory import load_actor
from climblab_runtime.errors import InputError

from .dagger import DaggerLearner
from .learner import Learner
from .rsl_rl_learners import DistillationLearner, PpoLearner


def create_learner(env: VecEnv, cfg: AgentDict, device: str) -> Learner:
    """Returns a learner with new models, which are identical on all ranks."""
    if "dagger" in cfg:
        return DaggerLearner(env, cfg, device)
    if cfg["library"] == "skrl":
        from .skrl_ppo import SkrlLearner  # skrl is slow to import.

        return SkrlLearner(env, cfg, device)
    if cfg["distillation"]["teacher_path"]:
        learner = DistillationLearner(env, cfg, device, _load_teacher(env, cfg))
    else:
        learner = PpoLearner(env, cfg, device)
    learner.compile(cfg["torch_compile_mode"])
    if learner.is_multi_gpu:
        learner.broadcast_parameters()
    return learner


def get_planned_steps(cfg: AgentDict) -> int | None:
    """Returns the length of the environment's schedules. Distillation has None: it runs where the teacher ended."""
    return None if cfg["distillation"]["teacher_path"] else cfg["max_iterations"] * cfg["num_steps_per_env"]


def _load_teacher(env: VecEnv, student_cfg: AgentDict) -> MLPModel:
    path = Path(student_cfg["distillation"]["teacher_path"])
    state = checkpoint.load(path)
    run_info = state["infos"]
    if run_info["feedforward_scale"] > 0:
        raise InputError(f"The teacher {path} has a feedforward scale above 0. Resume it to its end first.")
    teacher_cfg = restore_agent_cfg(run_info).to_dict()
    if student_cfg["algorithm"]["symmetric"] and not teacher_cfg["algorithm"]["symmetric"]:
        raise InputError(
            f"A symmetric student cannot imitate the asymmetric teacher {path}. Set agent.algorithm.symmetric=false."
        )
    try:
        return load_actor(env, teacher_cfg, state)
    except InputError as error:
        raise InputError(f"The teacher {path} cannot run in this environment. {error}") from None
