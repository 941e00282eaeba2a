"""A learner on skrl's PPO, with rsl_rl's models and settings. docs/training.md lists the differences."""

from __future__ import annotations

from statistics import mean
from typing import Any

import torch
from gymnasium.spaces import Box
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel
from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.memories.torch import RandomMemory
from skrl.models.torch import Model as SkrlModel
from skrl.resources.schedulers.torch import KLAdaptiveLR
from tensordict import TensorDict

from climblab.rl.cfg import AgentDict
from climblab.rl.models.factory import build_model
from climblab_runtime.errors import InputError

from .learner import Learner

LOSS_TAGS = {"value": "Loss / Value loss", "surrogate": "Loss / Policy loss"}
TIMESTEP_ARGUMENTS = {"timestep": 0, "timesteps": 0}
"""Arguments that skrl needs only for its own logs and checkpoints, which are disabled."""


class ModelAdapter(SkrlModel):
    """Wraps an rsl_rl model, which takes observations by group, for skrl, which stores them as one vector."""

    def __init__(self, model: MLPModel, sizes: dict[str, int], device: str) -> None:
        super().__init__(device=device)
        self.model = model
        self._sizes = sizes

    def split_groups(self, flat: torch.Tensor) -> TensorDict:
        """Returns the observation groups that are concatenated in ``flat``."""
        return TensorDict(dict(zip(self._sizes, flat.split(list(self._sizes.values()), 1), strict=True)), len(flat))

    def compute(self, inputs: dict[str, Any], role: str = "") -> tuple[torch.Tensor, dict[str, Any]]:
        return self.model(self.split_groups(inputs["observations"]), stochastic_output=role == "policy"), {}

    def act(self, inputs: dict[str, Any], *, role: str = "") -> tuple[torch.Tensor, dict[str, Any]]:
        samples, outputs = self.compute(inputs, role)
        if role == "policy":
            outputs["log_prob"] = self.model.get_output_log_prob(inputs.get("taken_actions", samples))[:, None]
        return samples, outputs

    def get_entropy(self, *, role: str = "") -> torch.Tensor:
        return self.model.output_entropy

    def distribution(self, *, role: str = "") -> torch.distributions.Normal:
        return torch.distributions.Normal(*self.model.output_distribution_params)


class SkrlLearner(Learner):
    """skrl's PPO, with feedforward models."""

    def __init__(self, env: VecEnv, cfg: AgentDict, device: str) -> None:
        ppo = cfg["algorithm"]
        self.actor = build_model(env, cfg, "actor").to(device)
        self.critic = build_model(env, cfg, "critic").to(device)
        if self.actor.is_recurrent or self.critic.is_recurrent:
            raise InputError("A recurrent 'agent.network', actor or critic works with rsl_rl only.")
        self._sizes = {group: values.shape[1] for group, values in env.get_observations().items()}
        self.agent = PPO(
            models={
                "policy": ModelAdapter(self.actor, self._sizes, device),
                "value": ModelAdapter(self.critic, self._sizes, device),
            },
            memory=RandomMemory(memory_size=cfg["num_steps_per_env"], num_envs=env.num_envs, device=device),
            observation_space=Box(-torch.inf, torch.inf, (sum(self._sizes.values()),)),
            action_space=Box(-torch.inf, torch.inf, (env.num_actions,)),
            device=device,
            cfg=PPO_CFG(
                learning_epochs=ppo["num_learning_epochs"],
                mini_batches=ppo["num_mini_batches"],
                discount_factor=ppo["gamma"],
                gae_lambda=ppo["lam"],
                grad_norm_clip=ppo["max_grad_norm"],
                ratio_clip=ppo["clip_param"],
                value_clip=ppo["clip_param"] * ppo["use_clipped_value_loss"],
                value_loss_scale=ppo["value_loss_coef"],
                # Otherwise a return would include rewards from the episode after a truncation.
                time_limit_bootstrap=True,
                experiment={"write_interval": 0, "checkpoint_interval": 0},
            ),
        )
        self.agent.init()
        self.agent.enable_training_mode(True)
        super().__init__({"actor": self.actor, "critic": self.critic}, env.unwrapped.layouts, cfg)
        self.agent.optimizer = self.optimizer
        self.learning_rate = ppo["learning_rate"]
        self.entropy_coef = ppo["entropy_coef"]
        self.desired_kl = ppo["desired_kl"]
        if ppo["schedule"] == "adaptive":
            self.agent.scheduler = KLAdaptiveLR(self.optimizer, min_lr=1e-5)

    def train_mode(self) -> None:
        self.agent.enable_models_training_mode(True)

    def act(self, obs: TensorDict) -> torch.Tensor:
        self._previous_obs = self._concatenate_groups(obs)
        self._actions = self.agent.act(self._previous_obs, None, **TIMESTEP_ARGUMENTS)[0]
        return self._actions

    def process_env_step(self, obs: TensorDict, rewards: torch.Tensor, dones: torch.Tensor, extras: dict) -> None:
        is_truncated = extras["time_outs"].to(dones.device)[:, None]
        self.agent.record_transition(
            observations=self._previous_obs,
            states=None,
            actions=self._actions,
            rewards=rewards[:, None].clone(),
            # ``obs`` is from the next episode. As in rsl_rl, a truncation bootstraps from the preceding state.
            next_observations=torch.where(is_truncated, self._previous_obs, self._concatenate_groups(obs)),
            next_states=None,
            terminated=dones.bool()[:, None] & ~is_truncated,
            truncated=is_truncated,
            infos=extras,
            **TIMESTEP_ARGUMENTS,
        )

    def compute_returns(self, obs: TensorDict) -> None:
        """Does nothing: skrl computes the returns in its update."""

    def update(self) -> dict[str, float]:
        agent = self.agent
        agent.cfg.entropy_loss_scale = self.entropy_coef
        if agent.scheduler:
            agent.scheduler.kl_threshold = self.desired_kl
        agent.tracking_data.clear()
        agent.update(**TIMESTEP_ARGUMENTS)
        self.learning_rate = self.optimizer.param_groups[0]["lr"]
        rollout_obs = agent.policy.split_groups(agent.memory.get_tensor_by_name("observations").flatten(0, 1))
        self.actor.update_normalization(rollout_obs)
        self.critic.update_normalization(rollout_obs)
        losses = {name: mean(agent.tracking_data[tag]) for name, tag in LOSS_TAGS.items()}
        return losses | {"entropy": self.actor.output_entropy.mean().item()}

    def _concatenate_groups(self, obs: TensorDict) -> torch.Tensor:
        return torch.cat([obs[group] for group in self._sizes], dim=1)
