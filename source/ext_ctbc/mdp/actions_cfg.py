"""The config of the contact-triggered action term."""

from isaaclab.managers import ActionTermCfg
from isaaclab.utils import configclass

from climblab.config import MISSING


@configclass
class ContactTriggerCfg(ActionTermCfg):
    """The config of :class:`~ext_ctbc.mdp.actions.ContactTrigger`. The defaults are the paper's."""

    class_type: type | str = "{DIR}.actions:ContactTrigger"
    asset_name: str = "robot"
    actuator_name: str = "motors"
    """The actuator group that drives all joints."""
    leg_scale: float = 0.25
    """The leg joints' position target per unit of action [rad]."""
    wheel_scale: float = MISSING
    """The wheels' velocity target per unit of action [rad/s]."""
    k_fb: float = 1.0
    """The weight of the policy's action."""
    trigger: bool = True
    """Whether contact starts a swing. If False, the legs alternate periodically while the command is nonzero."""
    feedforward: bool = True
    """Whether the lift is added to the action. If False, the trigger still selects the swing leg for the rewards."""
    threshold: float = 30.0
    """The horizontal normal force against the direction of travel that triggers a swing [N]."""
    window: int = 3
    """The number of consecutive policy steps in which the force must exceed ``threshold``."""
    average: bool = False
    """Whether the window's mean force replaces its minimum, so that a wheel that bounces on a riser also triggers."""
    period: float = 0.6
    """The duration of one leg's swing [s]."""
    overlap: float = 0.0
    """How long before the end of the leading leg's swing the other leg's starts [s]."""
    forward_only: bool = False
    """Whether the trigger is disabled while the command is to reverse."""
    lift_height: float = MISSING
    """The wheel's lift at the peak of the feedforward [m]."""
