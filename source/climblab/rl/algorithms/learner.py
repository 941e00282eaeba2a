"""What climblab adds to every algorithm: the estimator's optimizer, symmetry, schedules and weight averaging."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.utils import resolve_optimizer
from tensordict import TensorDict
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_swa_multi_avg_fn

from climblab.rl.cfg import AgentDict
from climblab.rl.cpu_kernels import use_fast_activations
from climblab.rl.models.actor_critic import EstimatorActor
from climblab.rl.models.factory import load_weights
from climblab.rl.models.symmetry import tie_model
from climblab.symmetry.layout import Layout
from climblab.symmetry.weight_tying import SCALAR_MIRROR, WeightTying
from climblab_runtime.errors import InputError


@contextmanager
def translate_load_errors(part_name: str) -> Iterator[None]:
    """Reports a failure to load the checkpoint's ``part_name`` as an ``InputError``."""
    try:
        yield
    except (RuntimeError, KeyError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"The checkpoint's {part_name} does not fit these settings: {reason}") from None


class Learner(ABC):
    """The base class of algorithms. The abstract methods have the signatures of rsl_rl's.

    A subclass initializes its library's algorithm first, because ``__init__`` replaces ``optimizer``.
    """

    learning_rate: float

    def __init__(self, models: dict[str, MLPModel], layouts: Mapping[str, Layout], cfg: AgentDict) -> None:
        self.models = models
        """The trained models, by role: the ``"actor"`` and, except in distillation, the ``"critic"``."""
        self.skipped_step_count = 0
        """The number of gradient steps that were skipped because the gradient was not finite."""
        self._algorithm_cfg = cfg["algorithm"]
        self._tying = WeightTying()
        for role, model in models.items():
            use_fast_activations(model)
            if self._algorithm_cfg["symmetric"]:
                tie_model(model, layouts, layouts["actions"].mirror if role == "actor" else SCALAR_MIRROR, self._tying)
        self._tying.tie_weights()

        actor = models["actor"]
        self._actor_parameters = nn.ParameterList(actor.parameters())
        self._average = AveragedModel(self._actor_parameters, multi_avg_fn=get_swa_multi_avg_fn())
        self._all_parameters = [parameter for model in models.values() for parameter in model.parameters()]
        estimator_parameters = list(actor.estimator.parameters()) if isinstance(actor, EstimatorActor) else []
        estimator_ids = set(map(id, estimator_parameters))
        self.optimizer = self._create_optimizer([p for p in self._all_parameters if id(p) not in estimator_ids])
        self.estimator_optimizer = self._create_optimizer(estimator_parameters) if estimator_parameters else None
        self.optimizer.register_step_pre_hook(self._process_gradients)

    @abstractmethod
    def train_mode(self) -> None:
        """Puts the trained models in training mode."""

    @abstractmethod
    def act(self, obs: TensorDict) -> torch.Tensor:
        """Samples actions, and begins a transition."""

    @abstractmethod
    def process_env_step(self, obs: TensorDict, rewards: torch.Tensor, dones: torch.Tensor, extras: dict) -> None:
        """Completes and stores the transition."""

    @abstractmethod
    def compute_returns(self, obs: TensorDict) -> None:
        """Computes the returns of the rollout that ends at ``obs``."""

    @abstractmethod
    def update(self) -> dict[str, float]:
        """Runs the library's own update on the stored rollout, and returns its losses."""

    def update_models(self, progress: float) -> dict[str, float]:
        """Runs ``update`` with the hyperparameters for the completed fraction ``progress``, and returns the losses."""
        cfg = self._algorithm_cfg
        actor = self.models["actor"]
        for name in ("entropy_coef", "desired_kl"):
            if (final_value := cfg[f"final_{name}"]) is not None:
                setattr(self, name, cfg[name] + (final_value - cfg[name]) * min(progress, 1.0))
        if isinstance(actor, EstimatorActor):
            actor.snapshot_estimator()
        losses = self.update()
        self._tying.tie_normalizers()
        if progress > cfg["weight_averaging_start"]:
            self._average.update_parameters(self._actor_parameters)
            if progress >= 1:
                self._actor_parameters.load_state_dict(self._average.module.state_dict())
                self._average.n_averaged.zero_()
        if isinstance(actor, EstimatorActor):
            losses["estimator"] = actor.estimator_loss.item()
        return losses

    def set_learning_rate(self, learning_rate: float) -> None:
        """Sets the current learning rate, from which an adaptive schedule continues."""
        self.learning_rate = learning_rate
        self.optimizer.param_groups[0]["lr"] = learning_rate

    def state_dict(self) -> dict[str, Any]:
        """Returns the learner's part of a checkpoint."""
        parts = self.models | self._get_optimizers()
        state = {f"{name}_state_dict": part.state_dict() for name, part in parts.items()}
        return state | {"average_state_dict": self._average.state_dict() if self._average.n_averaged else {}}

    def can_resume(self, state: dict[str, Any]) -> bool:
        """Returns whether the checkpoint ``state`` and this learner are both PPO, or both distillation."""
        return ("critic_state_dict" in state) == ("critic" in self.models)

    def load_models(self, state: dict[str, Any]) -> None:
        """Loads the weights of each model that the checkpoint ``state`` has. A distilled one has no critic."""
        for role, model in self.models.items():
            if f"{role}_state_dict" in state:
                load_weights(model, state, role)

    def load_optimizers(self, state: dict[str, Any]) -> None:
        """Loads the optimizers, the learning rate and the weight average of the checkpoint ``state``."""
        parts = self._get_optimizers() | ({"average": self._average} if state["average_state_dict"] else {})
        for name, part in parts.items():
            with translate_load_errors(name):
                part.load_state_dict(state[f"{name}_state_dict"])
        self.learning_rate = self.optimizer.param_groups[0]["lr"]

    def _get_optimizers(self) -> dict[str, Any]:
        optimizers = {"optimizer": self.optimizer, "estimator_optimizer": self.estimator_optimizer}
        return {name: optimizer for name, optimizer in optimizers.items() if optimizer}

    def _create_optimizer(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        name = self._algorithm_cfg["optimizer"]
        options = {} if name == "rmsprop" else {"fused": True}
        return resolve_optimizer(name)(parameters, lr=self._algorithm_cfg["learning_rate"], **options)

    def _process_gradients(self, *_: object) -> None:
        """Ties the gradients, discards non-finite ones and steps the estimator, before each step of ``optimizer``."""
        self._tying.tie_gradients()
        if not torch.stack([p.grad.sum() for p in self._all_parameters if p.grad is not None]).sum().isfinite():
            self.skipped_step_count += 1
            for parameter in self._all_parameters:
                parameter.grad = None
        if optimizer := self.estimator_optimizer:
            learning_rate = self._algorithm_cfg["estimator_learning_rate"] or self.optimizer.param_groups[0]["lr"]
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()
