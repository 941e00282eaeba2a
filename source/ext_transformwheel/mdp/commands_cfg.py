"""The config of the step task's velocity command."""

from isaaclab.utils import configclass

from climblab.mdp.commands_cfg import VelocityCommandCfg
from climblab_runtime.robots.transformwheel.trials import MAX_SPEED_M_S


@configclass
class StepCommandCfg(VelocityCommandCfg):
    """The config of :class:`~ext_transformwheel.mdp.commands.StepCommand`."""

    class_type: type | str = "{DIR}.commands:StepCommand"
    resampling_time_range: tuple[float, float] = (2.0, 4.0)
    approach_speed: tuple[float, float] = (0.14, MAX_SPEED_M_S)
    speed: tuple[float, float] = (-MAX_SPEED_M_S, MAX_SPEED_M_S)
    yaw_rate: tuple[float, float] = (-0.8, 0.8)
    rel_standing_envs: float = 0.15
    rel_straight_envs: float = 0.3
    stall_speed_ratio: float = 0.3
    """A stall begins when the filtered ratio of actual to commanded speed falls below this."""
    stall_time_constant_s: float = 0.3
    """The time constant of that low-pass filter."""
    recovery_distance: float = 0.12
    """A stall ends when the robot has traveled this far, which is slightly more than its wheelbase [m]."""
