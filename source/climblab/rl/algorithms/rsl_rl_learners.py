"""Learners on rsl_rl's PPO and distillation."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import torch
from isaaclab_rl.rsl_rl import RslRlPpoAlgorithmCfg
from rsl_rl.algorithms import PPO, Distillation
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage

from climblab.rl import distributed
from climblab.rl.cfg import AgentDict
from climblab.rl.models.factory import build_model
from climblab_runtime.errors import InputError

from .learner import Learner

PPO_OPTIONS = vars(RslRlPpoAlgorithmCfg()).keys() - {"class_name", "share_cnn_encoders"}
DISTILLATION_OPTIONS = ("learning_rate", "max_grad_norm", "num_learning_epochs", "optimizer", "use_mixed_precision")
"""The options of ``agent.algorithm`` that rsl_rl's distillation has too."""


class FastRolloutStorage(RolloutStorage):
    """Yields rsl_rl's minibatches through ``index_select``, which on a CPU is three times as fast as indexing."""

    def mini_batch_generator(self, num_mini_batches: int, num_epochs: int = 8) -> Generator[RolloutStorage.Batch]:
        """Yields the same random partition of the rollout in each epoch."""
        batch_size = self.num_envs * self.num_transitions_per_env // num_mini_batches
        partition = torch.randperm(num_mini_batches * batch_size, device=self.device).split(batch_size)
        for indices in partition * num_epochs:
            yield self._select_batch(indices)

    def _select_batch(self, indices: torch.Tensor) -> RolloutStorage.Batch:
        def select_rows(values: torch.Tensor) -> torch.Tensor:
            return values.flatten(0, 1).index_select(0, indices)

        return RolloutStorage.Batch(
            observations=self.observations.apply(select_rows, batch_size=indices.shape),
            actions=select_rows(self.actions),
            values=select_rows(self.values),
            advantages=select_rows(self.advantages),
            returns=select_rows(self.returns),
            old_actions_log_prob=select_rows(self.actions_log_prob),
            old_distribution_params=tuple(map(select_rows, self.distribution_params)),
        )


class PpoLearner(PPO, Learner):
    """rsl_rl's PPO, with feedforward or recurrent models."""

    def __init__(self, env: VecEnv, cfg: AgentDict, device: str) -> None:
        models = {role: build_model(env, cfg, role) for role in ("actor", "critic")}
        options = {name: cfg["algorithm"][name] for name in PPO_OPTIONS}
        if any(model.is_recurrent for model in models.values()) and env.num_envs < options["num_mini_batches"]:
            raise InputError(
                f"A recurrent model needs at least one environment per minibatch, but num_envs is {env.num_envs} "
                f"and 'agent.algorithm.num_mini_batches' is {options['num_mini_batches']}."
            )
        PPO.__init__(self, *models.values(), **options, **_create_shared_arguments("rl", env, cfg, device))
        Learner.__init__(self, models, env.unwrapped.layouts, cfg)


class DistillationLearner(Distillation, Learner):
    """rsl_rl's distillation: the agent's actor is the student, which acts and imitates ``teacher``."""

    def __init__(self, env: VecEnv, cfg: AgentDict, device: str, teacher: MLPModel) -> None:
        student = build_model(env, cfg, "actor")
        options = {name: cfg["algorithm"][name] for name in DISTILLATION_OPTIONS}
        options |= {name: cfg["distillation"][name] for name in ("gradient_length", "loss_type")}
        step_count = options["num_learning_epochs"] * cfg["num_steps_per_env"]
        if step_count % options["gradient_length"]:
            raise InputError(
                f"'agent.distillation.gradient_length' must divide the {step_count} steps of an update "
                f"(num_learning_epochs times num_steps_per_env), and is {options['gradient_length']}."
            )
        options |= _create_shared_arguments("distillation", env, cfg, device)
        Distillation.__init__(self, student, teacher, **options)
        Learner.__init__(self, {"actor": student}, env.unwrapped.layouts, cfg)


def _create_shared_arguments(training_type: str, env: VecEnv, cfg: AgentDict, device: str) -> dict[str, Any]:
    obs = env.get_observations()
    storage = FastRolloutStorage(training_type, env.num_envs, cfg["num_steps_per_env"], obs, [env.num_actions], device)
    ranks = {"global_rank": distributed.get_rank(), "world_size": distributed.get_world_size()}
    return {"storage": storage, "device": device, "multi_gpu_cfg": ranks if ranks["world_size"] > 1 else None}
