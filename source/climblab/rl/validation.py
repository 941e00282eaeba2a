"""Refuses agent settings that are invalid, or that climblab does not implement."""

from __future__ import annotations

import importlib.util

from isaaclab_rl.rsl_rl import RslRlOnPolicyRunnerCfg

from climblab.settings import check_choices, check_positive, flatten_settings
from climblab_runtime.errors import InputError

from .cfg import RNN_TYPES, WRITER_CLASSES, AgentDict, PpoCfg, RunnerCfg

POSITIVE_SETTINGS = (
    "agent.max_iterations",
    "agent.num_steps_per_env",
    "agent.save_interval",
    "agent.algorithm.num_learning_epochs",
    "agent.algorithm.num_mini_batches",
    "agent.algorithm.learning_rate",
    "agent.distillation.gradient_length",
    "agent.graph.width",
    "agent.rnn.hidden_dim",
    "agent.rnn.num_layers",
)
SETTING_CHOICES = {
    "agent.library": ("rsl_rl", "skrl"),
    "agent.network": ("mlp", "gnn", *RNN_TYPES),
    "agent.graph.aggregation": ("sum", "mean"),
    "agent.actor.rnn_type": RNN_TYPES,
    "agent.critic.rnn_type": RNN_TYPES,
    "agent.algorithm.optimizer": ("adam", "adamw", "sgd", "rmsprop"),
    "agent.algorithm.schedule": ("adaptive", "fixed"),
    "agent.distillation.loss_type": ("mse", "huber"),
}
UNIMPLEMENTED_SETTINGS = {
    "agent.class_name": "To distill a policy, set agent.distillation.teacher_path.",
    "agent.algorithm.class_name": "'agent.algorithm' must be a climblab.rl.cfg.PpoCfg.",
    "agent.algorithm.rnd_cfg": "",
    "agent.algorithm.share_cnn_encoders": "",
    "agent.algorithm.symmetry_cfg": "Use agent.algorithm.symmetric.",
    "agent.empirical_normalization": "Use agent.actor.obs_normalization and agent.critic.obs_normalization.",
}
"""Settings that must keep their defaults, each with its remedy."""
RUNNER_ONLY_SETTINGS = {
    "agent.check_for_nan": "An environment that is not finite is always reset and counted.",
    "agent.load_checkpoint": "Use --checkpoint.",
    "agent.load_run": "Use --checkpoint.",
    "agent.resume": "Use --checkpoint.",
}
"""The same, for settings that only Isaac Lab's own commands read."""
RSL_RL_ONLY_SETTINGS = (
    "agent.algorithm.normalize_advantage_per_mini_batch",
    "agent.algorithm.use_mixed_precision",
    "agent.distillation.teacher_path",
    "agent.torch_compile_mode",
)


def check_agent_settings(cfg: AgentDict) -> None:
    """Raises ``InputError``, naming the setting, if no learner can be built from ``cfg``."""
    values = flatten_settings({"agent": cfg})
    check_default_values(cfg, UNIMPLEMENTED_SETTINGS)
    check_positive(values, POSITIVE_SETTINGS)
    check_choices(values, SETTING_CHOICES)
    if cfg["library"] != "rsl_rl" and (path := next(filter(values.get, RSL_RL_ONLY_SETTINGS), None)):
        raise InputError(f"'{path}' works with rsl_rl only.")


def check_default_values(cfg: AgentDict, remedies: dict[str, str]) -> None:
    """Raises ``InputError`` if a path in ``remedies`` differs from its default."""
    values = flatten_settings({"agent": cfg})
    defaults = flatten_settings({"agent": RslRlOnPolicyRunnerCfg(algorithm=PpoCfg()).to_dict()})
    for path, remedy in remedies.items():
        if values[path] != defaults[path]:
            raise InputError(f"climblab does not implement '{path}' = {values[path]!r}. {remedy}".strip())


def check_logger(agent_cfg: RunnerCfg) -> None:
    """Raises ``InputError`` if ``agent_cfg.logger`` is unknown, or its package is not installed."""
    name = agent_cfg.logger
    if not isinstance(name, str) or name == "tensorboard":
        return
    if name not in WRITER_CLASSES:
        raise InputError(f"'agent.logger' must be tensorboard or {' or '.join(WRITER_CLASSES)}, not '{name}'.")
    if not importlib.util.find_spec(name):
        raise InputError(f"agent.logger={name} needs the package {name}. Run: pip install {name}")
