"""Actuator configs."""

from isaaclab.actuators import DCMotorCfg, DelayedPDActuatorCfg
from isaaclab.utils import configclass


@configclass
class DelayedMotorCfg(DelayedPDActuatorCfg, DCMotorCfg):
    """A PD motor with a delay and a torque-speed envelope. Isaac Lab adds one component for each base class."""
