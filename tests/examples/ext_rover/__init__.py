"""A minimal outside package: a two-wheeled rover that learns to drive forward."""

import gymnasium as gym

gym.register(
    id="Acme-Rover",
    entry_point="climblab.envs.base:ClimbEnv",
    disable_env_checker=True,
    kwargs={
        "env_cfg_entry_point": "ext_rover.cfg:RoverEnvCfg",
        "rsl_rl_cfg_entry_point": "ext_rover.cfg:RoverRunnerCfg",
        "task_spec_entry_point": "ext_rover.task_spec:RoverTaskSpec",
    },
)
