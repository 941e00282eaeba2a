"""The base class of environment configs."""

from isaaclab.envs import ManagerBasedRLEnvCfg
from isaaclab.utils import configclass


@configclass
class ClimbEnvCfg(ManagerBasedRLEnvCfg):
    """The config of a ``ClimbEnv``."""

    reset_interval: int = 1
    """The number of policy steps between resets. Resetting one environment costs about as much as resetting fifty."""
