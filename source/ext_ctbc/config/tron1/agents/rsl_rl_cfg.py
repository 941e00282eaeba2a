"""PPO for the Tron1. The paper gives no sizes or rates, so ``presets=paper`` has those of the vendor's own task."""

from itertools import pairwise

from isaaclab.utils import configclass
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg
from isaaclab_tasks.utils import preset

from climblab.rl.cfg import EstimatorActorCfg, GraphCfg, ModelCfg, PpoCfg, RunnerCfg
from climblab.symmetry.layout import BODY_NODE
from ext_ctbc.robots.tron1 import TRON1
from ext_ctbc.robots.wheeled_biped import WheeledBiped, get_role_nodes

GaussianCfg = RslRlMLPModelCfg.GaussianDistributionCfg
COMMON_PPO_SETTINGS = {"schedule": "adaptive", "gamma": 0.99, "lam": 0.95, "clip_param": 0.2, "max_grad_norm": 1.0}
DEFAULT_PPO_CFG = PpoCfg(
    **COMMON_PPO_SETTINGS,
    num_learning_epochs=2,
    num_mini_batches=12,
    learning_rate=1e-3,
    desired_kl=0.03,
    final_desired_kl=0.003,
    entropy_coef=0.003,
    final_entropy_coef=-0.003,
    weight_averaging_start=0.95,
    value_loss_coef=1.0,
    use_clipped_value_loss=False,
)


def create_graph_cfg(biped: WheeledBiped) -> GraphCfg:
    """Returns the kinematic tree of ``biped``, as the graph of a graph policy."""
    nodes_by_role: dict[str, list[str]] = {role: get_role_nodes(role) for role in biped.joint_roles}
    nodes_by_leg = zip(*nodes_by_role.values(), strict=True)
    return GraphCfg(
        kinds={BODY_NODE: [BODY_NODE], **nodes_by_role},
        edges=[edge for leg_nodes in nodes_by_leg for edge in pairwise([BODY_NODE, *leg_nodes])],
        # Two layers would not propagate the IMU's readings to the wheels, so every node gets them.
        broadcast=True,
    )


@configclass
class Tron1RunnerCfg(RunnerCfg):
    """The networks and the PPO settings."""

    experiment_name = "ctbc_tron1"
    max_iterations = preset(default=4050, paper=4000, short=1800)
    num_steps_per_env = preset(default=12, paper=24, short=16)
    save_interval = 100
    clip_actions = 100.0
    obs_groups = {"actor": ["policy", "command"], "critic": ["policy", "command", "estimate", "privileged"]}
    actor = preset(
        default=EstimatorActorCfg(
            estimator_dims=[160, 96],
            num_latent_features=16,
            end_to_end=True,
            hidden_dims=[192, 128],
            activation="swish",
            obs_normalization=True,
            distribution_cfg=GaussianCfg(init_std=0.6, std_type="log"),
        ),
        paper=EstimatorActorCfg(
            estimator_dims=[256, 128],
            hidden_dims=[512, 256, 128],
            activation="elu",
            distribution_cfg=GaussianCfg(init_std=1.0),
        ),
    )
    critic = preset(
        default=ModelCfg(hidden_dims=[224, 112], activation="swish", obs_normalization=True),
        paper=ModelCfg(hidden_dims=[512, 256, 128], activation="elu", obs_normalization=True),
    )
    graph = create_graph_cfg(TRON1)
    algorithm = preset(
        default=DEFAULT_PPO_CFG,
        short=DEFAULT_PPO_CFG.replace(
            num_mini_batches=6, final_desired_kl=0.02, final_entropy_coef=0.002, weight_averaging_start=0.92
        ),
        paper=PpoCfg(
            **COMMON_PPO_SETTINGS,
            num_learning_epochs=5,
            num_mini_batches=4,
            learning_rate=1e-3,
            estimator_learning_rate=1e-3,
            desired_kl=0.01,
            entropy_coef=0.01,
            value_loss_coef=1.0,
            use_clipped_value_loss=True,
            symmetric=False,
        ),
    )
