"""Graph-network policies for a transformable-wheel robot. Importing this registers the task."""

import gymnasium as gym

gym.register(
    id="Isaac-TransformWheel-Step",
    entry_point="ext_transformwheel.env:StepEnv",
    disable_env_checker=True,
    kwargs={
        "env_cfg_entry_point": "ext_transformwheel.config.step.env_cfg:StepEnvCfg",
        "rsl_rl_cfg_entry_point": "ext_transformwheel.config.step.agents.rsl_rl_cfg:StepRunnerCfg",
        "default_agent": "rsl_rl",
        "task_spec_entry_point": "ext_transformwheel.task_spec:StepTaskSpec",
    },
)
