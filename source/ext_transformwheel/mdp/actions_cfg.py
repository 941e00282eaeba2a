"""The config of the torque action."""

from isaaclab.managers import ActionTermCfg
from isaaclab.utils import configclass

from climblab.config import MISSING


@configclass
class MotorTorqueActionCfg(ActionTermCfg):
    """The config of :class:`~ext_transformwheel.mdp.actions.MotorTorqueAction`."""

    class_type: type | str = "{DIR}.actions:MotorTorqueAction"
    joint_names: list[str] = MISSING
    """Regular expressions for the wheel joints and then the driven leg joints, in the order of the actions."""
