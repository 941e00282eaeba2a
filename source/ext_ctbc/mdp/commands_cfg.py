"""The config of the velocity command."""

from typing import Any

from isaaclab.utils import configclass

from climblab.mdp.commands_cfg import VelocityCommandCfg


@configclass
class ClimbCommandCfg(VelocityCommandCfg):
    """The config of :class:`~ext_ctbc.mdp.commands.ClimbCommand`. The defaults give the paper's commands.

    With ``approach_speed``, robots on tiles with obstacles get approach commands, and steer by their heading error.
    """

    class_type: type | str = "{DIR}.commands:ClimbCommand"
    resampling_time_range: tuple[float, float] = (5.0, 5.0)
    speed: tuple[float, float] = (-1.0, 1.0)
    yaw_rate: tuple[float, float] = (-0.6, 0.6)
    rel_standing_envs: float = 0.1
    rel_max_speed_envs: float = 0.0
    """The fraction of speeds that are at one end of ``speed``."""
    rel_approach_standing_envs: float = 0.0
    """The fraction of approach commands that are zero."""
    stop_probability: float = 0.0
    """Late in training, the additional probability that an approach command after an episode's first is zero."""
    reverse_probability: float = 0.0
    """Late in training, the probability that an approach command after an episode's first is to reverse."""
    extra_descent_reverse_probability: float = 0.0
    """Added to ``reverse_probability`` on descending tiles, where reversing drives the wheels into a riser."""
    reverse_speed: tuple[float, float] = (-0.6, -0.2)
    """The range of speeds of those reverse commands [m/s]."""
    follow_center_line: bool = False
    """Whether robots between walls also steer by their lateral offset."""
    max_step_height: float | None = None
    """If given, the target speed is zero at a taller step, in reverse at any step, and when stopped on stairs [m]."""
    barrier_speed: tuple[float, float] = (0.2, 0.7)
    """Replaces ``approach_speed`` on tiles whose rise is above ``max_step_height`` [m/s]."""
    stair_bias_factor: float = 0.0
    """Scales the mean tracking errors of robots that approach stairs."""
    position_hold: dict[str, Any] | None = None
    """The fields of ``PositionHoldSettings``, or None for no position hold."""
    open_loop_probability: float = 0.0
    """The fraction of episodes without the position hold, which the vendor's controller does not have."""
