"""The base config of velocity commands."""

from isaaclab.managers import CommandTermCfg
from isaaclab.utils import configclass

from climblab.config import MISSING


@configclass
class VelocityCommandCfg(CommandTermCfg):
    """The config of :class:`~climblab.mdp.commands.VelocityCommand`. A subclass sets ``class_type``."""

    speed: tuple[float, float] = MISSING
    """The range of forward speeds [m/s]."""
    yaw_rate: tuple[float, float] = MISSING
    """The range of yaw rates [rad/s]."""
    rel_standing_envs: float = 0.0
    """The fraction of commands that are exactly zero."""
    rel_straight_envs: float = 0.0
    """The fraction of yaw rates that are exactly zero."""
    approach_speed: tuple[float, float] | None = None
    """The range of forward speeds on tiles with obstacles [m/s]. If None, all tiles get the same commands."""
