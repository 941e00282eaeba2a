"""``presets=paper``: the observations, rewards and terminations of the paper's authors."""

from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg as ObsTerm
from isaaclab.managers import TerminationTermCfg
from isaaclab.utils import configclass

from climblab.mdp.observations import NoisyObservationGroupCfg
from climblab.mdp.rewards import term
from climblab.mdp.terminations import non_finite, terrain_out_of_bounds
from ext_transformwheel.mdp import observations as obs
from ext_transformwheel.mdp import paper, rewards, terminations

from .scene_cfg import DRIVEN_LEGS_CFG, WHEELS_CFG


@configclass
class FullStateCfg(NoisyObservationGroupCfg):
    """The generalized positions and velocities, world position included, for both the actor and the critic."""

    world_state = ObsTerm(func=paper.world_state)
    gyro = ObsTerm(func=obs.base_ang_vel)
    wheel_angle = ObsTerm(func=obs.joint_pos, params={"asset_cfg": WHEELS_CFG})
    leg_angle = ObsTerm(func=obs.joint_pos, params={"asset_cfg": DRIVEN_LEGS_CFG})
    wheel_speed = ObsTerm(func=obs.joint_vel, params={"asset_cfg": WHEELS_CFG})
    leg_rate = ObsTerm(func=obs.joint_vel, params={"asset_cfg": DRIVEN_LEGS_CFG})


@configclass
class PaperObservationsCfg:
    """The only observation group."""

    policy = FullStateCfg()


@configclass
class PaperRewardsCfg:
    """The authors' weights per step are ours per second, so every reward is theirs times the 0.02 s of a step."""

    progress = term(paper.displacement, 5.0)
    velocity = term(paper.forward_speed, 1.0)
    survival = term(mdp.is_alive, 0.1)
    on_step = term(paper.is_on_step, 20.0, limit=1e3)
    stalled_extension = term(paper.stalled_extension, 1.0, asset_cfg=DRIVEN_LEGS_CFG)
    recovery = term(paper.stall_recovery, 5.0, asset_cfg=DRIVEN_LEGS_CFG)
    success = term(rewards.terminal_reward, 400 * 0.02, limit=1e3, termination_name="crossed")
    failure = term(rewards.terminal_reward, -40 * 0.02, limit=1e3, termination_name="failed")
    control_effort = term(paper.mean_squared_torque, -0.01)
    extension = term(paper.leg_angle_fraction, -0.08, asset_cfg=DRIVEN_LEGS_CFG)
    stall = term(paper.stall_severity, -0.1)
    lateral_velocity = term(paper.squared_lateral_velocity, -0.15)
    tilt = term(paper.squared_tilt, -0.2)
    yaw_rate = term(paper.squared_yaw_rate, -0.5, limit=1e3)
    backward_velocity = term(paper.backward_speed, -3.0)


@configclass
class PaperTerminationsCfg:
    """A long stall or a retreat is a failure, and tipping over is not."""

    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
    terrain_out_of_bounds = TerminationTermCfg(func=terrain_out_of_bounds, params={"margin": 0.15}, time_out=True)
    non_finite = TerminationTermCfg(func=non_finite, time_out=True)
    crossed = TerminationTermCfg(func=terminations.step_crossed, params={"asset_cfg": WHEELS_CFG})
    failed = TerminationTermCfg(func=paper.ProgressMonitor, params={"max_stall_steps": 150, "min_x": -0.05})
