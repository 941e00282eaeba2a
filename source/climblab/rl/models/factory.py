"""Builds actors and critics from an agent config, and loads their weights."""

from __future__ import annotations

from typing import Any

import torch
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel, RNNModel
from rsl_rl.utils import resolve_class

from climblab.rl.cfg import RNN_TYPES, AgentDict
from climblab_runtime.errors import InputError

from .actor_critic import Model

MLP_OPTIONS = ("hidden_dims", "activation", "obs_normalization", "distribution_cfg")
"""The options of ``agent.actor`` that a recurrent ``agent.network`` keeps."""


def build_model(env: VecEnv, cfg: AgentDict, role: str) -> MLPModel:
    """Returns a new ``"actor"`` or ``"critic"``, whose ``input_sizes`` has the size of each of its groups."""
    obs = env.get_observations()
    groups = cfg["obs_groups"][role]
    if not groups or not set(groups) <= set(obs.keys()):
        raise InputError(
            f"'agent.obs_groups.{role}' is {groups}, but the task's observation groups are {list(obs.keys())}."
        )
    model_class, options = resolve_class(cfg[role])
    if role == "actor" and cfg["network"] in RNN_TYPES:
        model_class = RNNModel
        options = {name: options[name] for name in MLP_OPTIONS}
        options |= {f"rnn_{name}": value for name, value in cfg["rnn"].items()} | {"rnn_type": cfg["network"]}
    graph = cfg["graph"] | {"shared_heads": cfg["algorithm"]["symmetric"]} if cfg["network"] == "gnn" else None
    if issubclass(model_class, Model):
        options |= {"layouts": env.unwrapped.layouts, "graph": graph}
    elif graph:
        raise InputError(f"agent.network=gnn needs climblab's ModelCfg as 'agent.{role}', not {model_class.__name__}.")
    model = model_class(obs, cfg["obs_groups"], role, env.num_actions if role == "actor" else 1, **options)
    model.input_sizes = {group: obs[group].shape[-1] for group in groups}
    return model


def load_weights(model: MLPModel, state: dict[str, Any], role: str) -> None:
    """Loads the actor or critic of the checkpoint ``state``. An error names the first tensor whose shape differs."""
    stored = {name: tuple(tensor.shape) for name, tensor in state[f"{role}_state_dict"].items()}
    expected = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    if name := next((name for name in expected | stored if stored.get(name) != expected.get(name)), None):
        raise InputError(
            f"The checkpoint's {role} does not fit these settings: '{name}' is {stored.get(name, 'absent')} there "
            f"and {expected.get(name, 'absent')} here. Its observations and layer sizes cannot change."
        )
    model.load_state_dict(state[f"{role}_state_dict"])


def load_actor(env: VecEnv, cfg: AgentDict, state: dict[str, Any]) -> MLPModel:
    """Returns the actor of the checkpoint ``state`` in evaluation mode, and leaves the random state unchanged."""
    with torch.random.fork_rng(devices=[]):
        actor = build_model(env, cfg, "actor")
    load_weights(actor, state, "actor")
    return actor.eval()
