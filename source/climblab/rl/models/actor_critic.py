"""Actors and critics: how each selects and normalizes the inputs of its MLP or graph network."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import MLP
from tensordict import TensorDict
from torch import nn
from torch.autograd.function import FunctionCtx

from climblab.symmetry.layout import Layout
from climblab.symmetry.weight_tying import make_paired_mirror
from climblab_runtime.errors import InputError

from .gnn import GraphNetwork
from .graph import Graph
from .inference import FeedforwardInference


def concatenate_layouts(layouts: Mapping[str, Layout], sizes: Mapping[str, int]) -> Layout:
    """Returns the layout of the groups in ``sizes``, with one frame's layout repeated for a history."""
    return sum((layouts[group] * (size // len(layouts[group])) for group, size in sizes.items()), Layout())


class _AddAuxiliaryLoss(torch.autograd.Function):
    """Returns ``value``, and adds ``loss`` to any loss that is later differentiated through it.

    rsl_rl's algorithms have no hook for an auxiliary loss, and this needs no second pass through the estimator.
    """

    @staticmethod
    def forward(ctx: FunctionCtx, value: torch.Tensor, loss: torch.Tensor) -> torch.Tensor:
        return value.view_as(value)

    @staticmethod
    def backward(ctx: FunctionCtx, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        return gradient, gradient.new_ones((), dtype=torch.float32)


class Model(MLPModel):
    """Reads the newest frame of its first observation group, and the whole of the other groups.

    Given ``graph``, a graph network replaces rsl_rl's ``mlp``.
    """

    mlp: nn.Module

    def __init__(
        self,
        obs: TensorDict,
        obs_groups: dict[str, list[str]],
        obs_set: str,
        output_dim: int,
        layouts: dict[str, Layout],
        graph: dict[str, Any] | None,
        **kwargs: Any,
    ) -> None:
        self.input_sizes = {group: obs[group].shape[-1] for group in obs_groups[obs_set]}
        self.history_group, *other_groups = self.input_sizes
        self._frame_layout = layouts[self.history_group]
        self._others_layout = concatenate_layouts(layouts, {group: self.input_sizes[group] for group in other_groups})
        self.frame_size = len(self._frame_layout)
        super().__init__(obs, obs_groups, obs_set, output_dim, **kwargs)
        if graph:
            self.mlp = GraphNetwork(
                Graph(graph["kinds"], graph["edges"], graph["mismatches"], graph["broadcast"], self.latent_layout),
                layouts["actions"] if obs_set == "actor" else None,
                graph["width"],
                graph["layers"],
                graph["shared_heads"],
                graph["dense"],
                graph["aggregation"],
            )

    @property
    def normalizer_layout(self) -> Layout:
        """The layout of the input of ``obs_normalizer``."""
        return self._frame_layout + self._others_layout

    @property
    def latent_layout(self) -> Layout:
        """The layout of the input of ``mlp``."""
        return self.normalizer_layout

    def get_latent(self, obs: TensorDict, masks: torch.Tensor | None = None, hidden_state: None = None) -> torch.Tensor:
        """Returns the input of ``mlp``."""
        return self.obs_normalizer(self._get_normalizer_input(obs))

    def update_normalization(self, obs: TensorDict) -> None:
        """Adds ``obs`` to the normalizer's statistics."""
        if self.obs_normalization:
            self.obs_normalizer.update(self._get_normalizer_input(obs))

    def as_jit(self) -> nn.Module:
        """Returns the TorchScript module that Isaac Lab's ``play`` exports."""
        module = FeedforwardInference(self)
        return torch.jit.trace(module, module.get_dummy_inputs())

    def as_onnx(self, verbose: bool) -> nn.Module:
        """Returns the module that Isaac Lab's ``play`` exports to ONNX."""
        return FeedforwardInference(self)

    def _get_newest_frame(self, obs: TensorDict) -> torch.Tensor:
        return obs[self.history_group][..., -self.frame_size :]

    def _get_other_groups(self, obs: TensorDict) -> list[torch.Tensor]:
        return [obs[group] for group in self.obs_groups[1:]]

    def _get_normalizer_input(self, obs: TensorDict) -> torch.Tensor:
        return torch.cat([self._get_newest_frame(obs), *self._get_other_groups(obs)], dim=-1)

    def _get_obs_dim(self, obs: TensorDict, obs_groups: dict[str, list[str]], obs_set: str) -> tuple[list[str], int]:
        return list(self.input_sizes), len(self.normalizer_layout)

    def _get_latent_dim(self) -> int:
        return len(self.latent_layout)


class EstimatorActor(Model):
    """An actor with a state estimator on its first observation group, which is a history of frames.

    The input of ``mlp`` is the estimate, the newest frame, and the other groups, which are not normalized.
    """

    def __init__(
        self,
        obs: TensorDict,
        obs_groups: dict[str, list[str]],
        obs_set: str,
        output_dim: int,
        estimator_dims: list[int],
        target_group: str,
        num_latent_features: int,
        end_to_end: bool,
        estimator_loss_coef: float,
        **kwargs: Any,
    ) -> None:
        if target_group not in kwargs["layouts"]:
            raise InputError(f"The estimator's target_group, '{target_group}', is not an observation group.")
        self.target_group = target_group
        self.end_to_end = end_to_end
        self.estimator_loss_coef = estimator_loss_coef
        latent_features = Layout.from_term("latent features", make_paired_mirror(num_latent_features))
        self.estimate_layout = kwargs["layouts"][target_group] + latent_features
        self.estimate_size = len(self.estimate_layout)
        super().__init__(obs, obs_groups, obs_set, output_dim, **kwargs)
        history_size = self.input_sizes[self.history_group]
        self.estimator = MLP(history_size, self.estimate_size, estimator_dims, kwargs["activation"])
        self.estimator_loss = torch.zeros(())
        self._estimator_snapshot: dict[str, torch.Tensor] = {}

    @property
    def normalizer_layout(self) -> Layout:
        """The layout of one frame."""
        return self._frame_layout

    @property
    def latent_layout(self) -> Layout:
        """The layout of the input of ``mlp``."""
        return self.estimate_layout + self._frame_layout + self._others_layout

    def snapshot_estimator(self) -> None:
        """Copies the estimator's weights. Without ``end_to_end``, the policy reads that copy during an update.

        Otherwise the estimator's changes would count in PPO's KL divergence, and minimize the adaptive learning rate.
        """
        self._estimator_snapshot = copy.deepcopy(self.estimator.state_dict())

    def encode(self, history: torch.Tensor) -> torch.Tensor:
        """Returns the estimate from an unnormalized ``history``: the target group, then the latent features."""
        return self.estimator(self._normalize_history(history))

    def decode(self, estimate: torch.Tensor, frame: torch.Tensor, *other_groups: torch.Tensor) -> torch.Tensor:
        """Returns the mean action from an ``estimate``, the unnormalized newest ``frame`` and the other groups."""
        output = self.mlp(self._build_latent(estimate, frame, *other_groups))
        return self.distribution.deterministic_output(output) if self.distribution else output

    def get_latent(self, obs: TensorDict, masks: torch.Tensor | None = None, hidden_state: None = None) -> torch.Tensor:
        """Returns the input of ``mlp``. In training, a loss that depends on it also minimizes the estimator's error."""
        history = self._normalize_history(obs[self.history_group])
        estimate = self.estimator(history)
        if self.training and torch.is_grad_enabled():
            target = obs[self.target_group]
            loss = nn.functional.mse_loss(estimate[..., : target.shape[-1]].float(), target)
            self.estimator_loss = loss.detach()
            if not self.end_to_end:
                estimate = torch.func.functional_call(self.estimator, self._estimator_snapshot, history).detach()
            estimate = _AddAuxiliaryLoss.apply(estimate, self.estimator_loss_coef * loss)
        return self._build_latent(estimate, self._get_newest_frame(obs), *self._get_other_groups(obs))

    def _normalize_history(self, history: torch.Tensor) -> torch.Tensor:
        if self.training and self.obs_normalization:
            # Broadcasting over whole histories is several times as fast as over their short frames.
            frame_count = history.shape[-1] // self.frame_size
            scale = 1 / (self.obs_normalizer.std + self.obs_normalizer.eps)
            return (history - self.obs_normalizer.mean.repeat(frame_count)).mul_(scale.repeat(frame_count))
        return self.obs_normalizer(history.reshape(-1, self.frame_size)).reshape(history.shape)

    def _build_latent(self, estimate: torch.Tensor, frame: torch.Tensor, *other_groups: torch.Tensor) -> torch.Tensor:
        return torch.cat([estimate, self.obs_normalizer(frame), *other_groups], dim=-1)

    def _get_normalizer_input(self, obs: TensorDict) -> torch.Tensor:
        return self._get_newest_frame(obs)
