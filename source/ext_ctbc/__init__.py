"""CTBC: contact-triggered blind climbing for wheeled bipeds. Importing this registers the tasks."""

import gymnasium as gym

gym.register(
    id="Isaac-CTBC-Tron1",
    entry_point="ext_ctbc.env:CtbcEnv",
    disable_env_checker=True,
    kwargs={
        "env_cfg_entry_point": "ext_ctbc.config.tron1.env_cfg:Tron1EnvCfg",
        "rsl_rl_cfg_entry_point": "ext_ctbc.config.tron1.agents.rsl_rl_cfg:Tron1RunnerCfg",
        "default_agent": "rsl_rl",
        "task_spec_entry_point": "ext_ctbc.task_spec:Tron1TaskSpec",
    },
)
gym.register(
    id="Isaac-CTBC-Tron1-Navigation",
    entry_point="ext_ctbc.navigation.env:NavigationEnv",
    disable_env_checker=True,
    kwargs={
        "env_cfg_entry_point": "ext_ctbc.navigation.env_cfg:NavigationEnvCfg",
        "rsl_rl_cfg_entry_point": "ext_ctbc.navigation.agent_cfg:NavigationRunnerCfg",
        "default_agent": "rsl_rl",
        "task_spec_entry_point": "ext_ctbc.navigation.task_spec:NavigationTaskSpec",
    },
)
