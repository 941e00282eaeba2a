"""The observations of the paper's Table I, and the default recipe's additions for the critic and the estimator."""

from isaaclab.managers import ObservationGroupCfg as ObsGroup
from isaaclab.managers import ObservationTermCfg as ObsTerm
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab.mdp import observations as climblab_obs
from climblab.mdp.observations import NoisyObservationGroupCfg, make_uniform_noise
from climblab_runtime.robots.wheeled_biped import randomization
from ext_ctbc.mdp import observations as obs


@configclass
class PolicyCfg(NoisyObservationGroupCfg):
    """The proprioceptive history: whole frames, oldest first, as in the vendor's controller."""

    gyro = ObsTerm(func=obs.gyro, noise=make_uniform_noise(randomization.GYRO_NOISE_RAD_S))
    gravity = ObsTerm(func=obs.gravity, noise=make_uniform_noise(randomization.GRAVITY_NOISE))
    leg_angles = ObsTerm(func=obs.leg_angles, noise=make_uniform_noise(randomization.JOINT_POS_NOISE_RAD))
    joint_speeds = ObsTerm(
        func=obs.joint_speeds, noise=make_uniform_noise(randomization.JOINT_VEL_NOISE_RAD_S), scale=0.05
    )
    last_action = ObsTerm(func=obs.last_action)

    history_length = 10
    history_order = "time"


@configclass
class CommandCfg(ObsGroup):
    """The velocity command, which has no history."""

    velocity = ObsTerm(func=climblab_obs.command)


@configclass
class PaperEstimateCfg(ObsGroup):
    """The estimator's regression target, which the critic also observes."""

    base_velocity = ObsTerm(func=climblab_obs.base_velocity, scale=2.0)


@configclass
class EstimateCfg(PaperEstimateCfg):
    """Adds the wheels' contact state to the regression target."""

    obstacle_force = ObsTerm(func=obs.obstacle_force, clip=(0.0, 100.0), scale=0.02)
    wheel_load = ObsTerm(func=obs.wheel_load, clip=(0.0, 300.0), scale=0.005)
    wheel_clearance = ObsTerm(func=obs.wheel_clearance, clip=(-0.1, 0.4), scale=5.0)
    swing_pulse = ObsTerm(func=obs.swing_pulse)


@configclass
class PaperPrivilegedCfg(ObsGroup):
    """The privileged observations, which only the critic gets."""

    wheel_forces = ObsTerm(func=obs.MeanWheelForces)


@configclass
class PrivilegedCfg(PaperPrivilegedCfg):
    """Adds the state that the shaping rewards depend on."""

    gravity = ObsTerm(func=climblab_obs.true_gravity)
    gait = ObsTerm(func=obs.gait_state)
    ground = ObsTerm(func=obs.ground_profile, clip=(-0.6, 0.6))
    tracking_errors = ObsTerm(func=obs.tracking_errors)
    difficulty = ObsTerm(func=climblab_obs.difficulty)
    task_state = ObsTerm(func=obs.task_state)


@configclass
class ObservationsCfg:
    """The groups, which ``agent.obs_groups`` assigns to the actor and the critic."""

    policy = PolicyCfg()
    command = CommandCfg()
    estimate = preset(default=EstimateCfg(), paper=PaperEstimateCfg())
    privileged = preset(default=PrivilegedCfg(), paper=PaperPrivilegedCfg())
