"""The network and the DAgger settings of ``Isaac-CTBC-Tron1-Navigation``."""

from isaaclab.utils import configclass

from climblab.rl.cfg import DaggerCfg, DaggerRunnerCfg, DecimatedGruCfg, PpoCfg


@configclass
class NavigationRunnerCfg(DaggerRunnerCfg):
    """An iteration has 240 low-level steps, which are 24 high-level ones."""

    experiment_name = "ctbc_tron1_navigation"
    max_iterations = 85
    num_steps_per_env = 240
    save_interval = 10
    init_at_random_ep_len = False
    obs_groups = {"actor": ["navigation", "clock"]}
    actor = DecimatedGruCfg(hidden_dims=[160, 96], activation="swish", state_size=64, head_size=96)
    algorithm = PpoCfg(
        learning_rate=2e-3,
        max_grad_norm=1.0,
        optimizer="adamw",
        num_learning_epochs=1,
        num_mini_batches=450,
        schedule="fixed",
        symmetric=False,
    )
    dagger = DaggerCfg()
