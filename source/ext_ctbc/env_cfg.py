"""The base config of the CTBC task, for any wheeled biped."""

from isaaclab.utils import configclass

from climblab.config import MISSING
from climblab.envs.cfg import ClimbEnvCfg

from .mdp.entities import BipedEntitiesCfg


@configclass
class CtbcEnvCfg(ClimbEnvCfg):
    """The config of :class:`~ext_ctbc.env.CtbcEnv`."""

    biped: str = MISSING
    """The robot's description, from ``WheeledBiped.to_json``."""
    entities: BipedEntitiesCfg = MISSING
    """The bodies and joints that ``env.now`` selects."""
