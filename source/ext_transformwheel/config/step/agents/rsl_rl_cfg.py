"""The PPO config of the step task."""

from collections.abc import Sequence
from itertools import chain, combinations
from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab.rl.cfg import GraphCfg, ModelCfg, ModularModelCfg, PpoCfg, RunnerCfg
from climblab.symmetry.layout import BODY_NODE
from ext_transformwheel.robots.transformwheel import ROBOT, SIDE_SIGNS

MODULE_SLOTS = [
    [f"{axle}_{side}" for axle in axles]
    for side in SIDE_SIGNS
    for axles in (["front"], ["second", "middle"], ["third", "middle"], ["rear"])
]
"""The padded MLP's slots. A middle module fills both inner slots, so that six modules train every weight."""
MODULE_NAMES = list(dict.fromkeys(chain(*MODULE_SLOTS)))
"""The modules of all robots."""
ACTOR_OPTIONS: dict[str, Any] = {
    "activation": "swish",
    "distribution_cfg": ModelCfg.GaussianDistributionCfg(init_std=0.6, std_type="log"),
}


def _make_graph_cfg(module_names: Sequence[str], **options: Any) -> GraphCfg:
    """Returns the fully connected graph of the body and ``module_names``."""
    return GraphCfg(
        kinds={BODY_NODE: [BODY_NODE], "module": list(module_names)},
        edges=list(combinations([BODY_NODE, *module_names], 2)),
        **options,
    )


@configclass
class StepRunnerCfg(RunnerCfg):
    """The MLPs share every setting with the graph networks and, except the paper's, have as many parameters."""

    experiment_name = "transformwheel_step"
    max_iterations = 800
    num_steps_per_env = 16
    save_interval = 50
    clip_actions = 100.0
    obs_groups = {
        "actor": preset(default=["policy"], terrain_aware=["policy", "ground"]),
        "critic": preset(default=["policy", "ground", "privileged"], paper=["policy"]),
    }
    network = "gnn"
    graph = preset(
        default=_make_graph_cfg(ROBOT.module_names, mismatches=["wheel_speed", "extension"], broadcast=True),
        modular=_make_graph_cfg(
            MODULE_NAMES, mismatches=["wheel_speed", "extension"], broadcast=True, aggregation="mean"
        ),
        paper=_make_graph_cfg(
            ROBOT.module_names, mismatches=["wheel_speed", "leg_angle"], aggregation="mean", width=64
        ),
    )
    actor = preset(
        default=ModelCfg(hidden_dims=[80, 78], obs_normalization=True, **ACTOR_OPTIONS),
        modular=ModularModelCfg(hidden_dims=[62, 60], obs_normalization=False, slots=MODULE_SLOTS, **ACTOR_OPTIONS),
        paper=ModelCfg(hidden_dims=[64, 64, 64], obs_normalization=False, **ACTOR_OPTIONS),
    )
    critic = preset(
        default=ModelCfg(hidden_dims=[76, 74], obs_normalization=True, activation="swish"),
        modular=ModularModelCfg(hidden_dims=[60, 59], obs_normalization=False, slots=MODULE_SLOTS, activation="swish"),
        paper=ModelCfg(hidden_dims=[64, 64, 64], obs_normalization=False, activation="swish"),
    )
    algorithm = PpoCfg(
        num_learning_epochs=3,
        num_mini_batches=4,
        learning_rate=1e-3,
        schedule="adaptive",
        desired_kl=0.02,
        final_desired_kl=0.005,
        gamma=0.99,
        lam=0.95,
        clip_param=0.2,
        entropy_coef=0.003,
        final_entropy_coef=0.0,
        value_loss_coef=1.0,
        use_clipped_value_loss=False,
        max_grad_norm=1.0,
        weight_averaging_start=0.9,
        symmetric=preset(default=False, equivariant=True),
    )
