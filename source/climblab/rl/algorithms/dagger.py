"""DAgger: the actor drives, a scripted teacher labels its states, and it trains on a replay buffer of them."""

from __future__ import annotations

import math

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import nn

from climblab.rl import distributed
from climblab.rl.cfg import AgentDict
from climblab.rl.models.factory import build_model
from climblab.settings import check_positive, flatten_settings
from climblab_runtime.errors import InputError

from .learner import Learner

POSITIVE_SETTINGS = [
    f"agent.dagger.{name}"
    for name in ("teacher_phase", "buffer_steps", "sequence_steps", "sequences_per_batch", "huber_delta")
]
MIN_LEARNING_RATE_FRACTION = 0.01
"""The learning rate follows half a cosine over the run, down to this fraction."""


class DaggerLearner(Learner):
    """Trains a ``DecimatedGru``. Half of the sequences in a batch are replayed as their mirror images.

    A checkpoint does not have the replay buffer, so a resumed run fills a new one.
    """

    def __init__(self, env: VecEnv, cfg: AgentDict, device: str) -> None:
        _check_settings(cfg)
        self._actor = build_model(env, cfg, "actor").to(device)
        super().__init__({"actor": self._actor}, env.unwrapped.layouts, cfg)
        self.learning_rate = cfg["algorithm"]["learning_rate"]
        self._env = env.unwrapped
        self._cfg = cfg["dagger"]
        self._groups = (self._actor.input_group, self._cfg["teacher_group"])
        self._mirror = self._env.layouts[self._groups[0]].mirror + self._env.layouts[self._groups[1]].mirror
        self._action_size = env.num_actions
        shape = (self._cfg["buffer_steps"], env.num_envs)
        self._samples = torch.empty(*shape, len(self._mirror), dtype=torch.float16, device=device)
        """The actor's input and the teacher's group."""
        self._states = torch.empty(*shape, 2, self._actor.state.shape[1], dtype=torch.float16, device=device)
        """The recurrent state before each sample and before its mirror image, as last computed."""
        self._is_first = torch.empty(*shape, 1, dtype=torch.bool, device=device)
        self._step_count = 0
        self._has_reset = torch.ones(env.num_envs, dtype=torch.bool, device=device)
        self._teacher_thresholds = torch.rand(env.num_envs, 1, device=device) * self._cfg["teacher_phase"]

    def train_mode(self) -> None:
        """Does nothing: the actor has no layer that depends on the mode."""

    def act(self, obs: TensorDict) -> torch.Tensor:
        """Stores ``obs`` if it is new, and returns the actor's actions, or early in the run the teacher's."""
        if obs[self._actor.clock_group].any():
            index = self._step_count % len(self._samples)
            self._samples[index] = torch.cat([obs[group] for group in self._groups], dim=1)
            self._states[index, :, 0] = self._actor.state
            self._states[index, :, 1] = 0.0
            self._is_first[index, :, 0] = self._has_reset
            self._has_reset.zero_()
            self._step_count += 1
        teacher_actions = obs[self._cfg["teacher_group"]][:, : self._action_size]
        return torch.where(self._env.progress < self._teacher_thresholds, teacher_actions, self._actor(obs))

    def process_env_step(self, obs: TensorDict, rewards: torch.Tensor, dones: torch.Tensor, extras: dict) -> None:
        """Clears the state of the environments that have been reset."""
        self._actor.reset(dones)
        self._has_reset |= dones > 0

    def compute_returns(self, obs: TensorDict) -> None:
        """Does nothing: imitation uses no reward."""

    def update(self) -> dict[str, float]:
        """Takes the gradient steps of one iteration, and returns their mean loss."""
        cfg = self._algorithm_cfg
        fraction = (1 + math.cos(math.pi * min(self._env.progress, 1.0))) / 2
        self.set_learning_rate(cfg["learning_rate"] * max(fraction, MIN_LEARNING_RATE_FRACTION))
        losses = []
        for _ in range(cfg["num_learning_epochs"] * cfg["num_mini_batches"]):
            loss = self._compute_batch_loss()
            self.optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self._actor.parameters(), cfg["max_grad_norm"])
            self.optimizer.step()
            losses.append(loss.detach())
        return {"imitation": torch.stack(losses).mean().item()}

    def _compute_batch_loss(self) -> torch.Tensor:
        """Replays random sequences from their stored states, and stores the new states."""
        capacity, env_count, _ = self._samples.shape
        device = self._samples.device
        batch_size = self._cfg["sequences_per_batch"]
        stored_count = min(self._step_count, capacity)
        length = min(self._cfg["sequence_steps"], stored_count)
        starts = torch.randint(self._step_count - stored_count, self._step_count - length + 1, (batch_size,))
        steps = ((starts + torch.arange(length)[:, None]) % capacity).to(device)
        env_ids = torch.randint(env_count, (batch_size,), device=device)
        is_mirrored = torch.arange(batch_size, device=device) % 2

        samples = self._samples[steps, env_ids].float()
        samples[:, 1::2] = self._mirror(samples[:, 1::2])
        inputs, targets, weights = samples.tensor_split((-2 * self._action_size, -self._action_size), dim=2)
        initial_states = self._states[steps[0], env_ids, is_mirrored].float()
        outputs, states = self._actor.run_sequences(inputs, initial_states, self._is_first[steps, env_ids])
        self._states[steps[1:], env_ids, is_mirrored] = states[:-1].detach().half()
        errors = nn.functional.smooth_l1_loss(outputs, targets, reduction="none", beta=self._cfg["huber_delta"])
        return (weights * errors).sum(dim=2).mean()


def _check_settings(cfg: AgentDict) -> None:
    check_positive(flatten_settings({"agent": cfg}), POSITIVE_SETTINGS)
    unsupported_options = {
        "--rl_library skrl": cfg["library"] != "rsl_rl",
        f"--policy {cfg['network']}": cfg["network"] != "mlp",
        "agent.distillation.teacher_path": cfg["distillation"]["teacher_path"],
        "agent.algorithm.symmetric=true": cfg["algorithm"]["symmetric"],
        "several ranks": distributed.get_world_size() > 1,
    }
    if option := next(filter(unsupported_options.get, unsupported_options), None):
        raise InputError(f"This task trains by DAgger, which does not support {option}.")
