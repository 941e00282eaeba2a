"""``Isaac-TransformWheel-Step``. docs/transformwheel.md describes its presets."""

from isaaclab.envs import mdp
from isaaclab.managers import CurriculumTermCfg, EventTermCfg, SceneEntityCfg, TerminationTermCfg
from isaaclab.managers import ObservationGroupCfg as ObsGroup
from isaaclab.managers import ObservationTermCfg as ObsTerm
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab.envs.cfg import ClimbEnvCfg
from climblab.mdp import observations as climblab_obs
from climblab.mdp.curriculums import TerrainLevels, reward_stage
from climblab.mdp.events import make_startup_event, randomize_material
from climblab.mdp.observations import NoisyObservationGroupCfg, make_uniform_noise
from climblab.mdp.rewards import term
from climblab.mdp.terminations import non_finite, terrain_out_of_bounds
from climblab.physics.cfg import DEFAULT_DEVICE, PhysicsPresets
from climblab_runtime.robots.transformwheel import constants
from climblab_runtime.robots.transformwheel.trials import HEADING_ERROR_DEG, OBSTACLE_START_M
from ext_transformwheel.mdp import events, rewards, terminations
from ext_transformwheel.mdp import observations as obs
from ext_transformwheel.mdp.actions_cfg import MotorTorqueActionCfg
from ext_transformwheel.mdp.commands_cfg import StepCommandCfg
from ext_transformwheel.robots.transformwheel import DRIVEN_LEG_JOINT_PATTERN, WHEEL_JOINT_PATTERN

from .paper_cfg import PaperObservationsCfg, PaperRewardsCfg, PaperTerminationsCfg
from .scene_cfg import DRIVEN_LEGS_CFG, WHEELS_CFG, SceneCfg


@configclass
class ProprioceptionCfg(NoisyObservationGroupCfg):
    """The robot's own sensors, its last action and the command."""

    gyro = ObsTerm(func=obs.base_ang_vel, noise=make_uniform_noise(constants.GYRO_NOISE_RAD_S))
    gravity = ObsTerm(func=climblab_obs.true_gravity, noise=make_uniform_noise(constants.GRAVITY_NOISE))
    leg_angle = ObsTerm(
        func=obs.joint_pos,
        params={"asset_cfg": DRIVEN_LEGS_CFG},
        noise=make_uniform_noise(constants.JOINT_POS_NOISE_RAD),
    )
    wheel_speed = ObsTerm(
        func=obs.joint_vel,
        params={"asset_cfg": WHEELS_CFG},
        noise=make_uniform_noise(constants.JOINT_VEL_NOISE_RAD_S),
    )
    leg_rate = ObsTerm(
        func=obs.joint_vel,
        params={"asset_cfg": DRIVEN_LEGS_CFG},
        noise=make_uniform_noise(constants.JOINT_VEL_NOISE_RAD_S),
    )
    last_action = ObsTerm(func=obs.last_action)
    command = ObsTerm(func=climblab_obs.command)
    # The maximum derivative of the extension with respect to the leg angle is 0.6 per radian.
    extension = ObsTerm(
        func=obs.leg_extension,
        params={"asset_cfg": DRIVEN_LEGS_CFG},
        noise=make_uniform_noise(0.6 * constants.JOINT_POS_NOISE_RAD),
    )


@configclass
class GroundCfg(ObsGroup):
    """Terrain heights, which the actor gets only with ``presets=terrain_aware``."""

    ahead = ObsTerm(func=obs.terrain_height_ahead, params={"asset_cfg": WHEELS_CFG}, clip=(-0.1, 0.1), scale=10.0)


@configclass
class PrivilegedCfg(ObsGroup):
    """Privileged observations for the critic."""

    base_velocity = ObsTerm(func=climblab_obs.base_velocity)
    pose = ObsTerm(func=obs.pose_relative_to_step)
    stall = ObsTerm(func=obs.stall_state)
    difficulty = ObsTerm(func=climblab_obs.difficulty)


@configclass
class ObservationsCfg:
    """The observation groups."""

    policy = ProprioceptionCfg()
    ground = GroundCfg()
    privileged = PrivilegedCfg()


@configclass
class ModularObservationsCfg(ObservationsCfg):
    """Adds the robot's layout. Fixed scales replace the normalizer, whose size would depend on the module count."""

    def __post_init__(self) -> None:
        self.policy.module_position = ObsTerm(func=obs.module_position)
        self.policy.axle_spacing = ObsTerm(func=obs.axle_spacing, scale=10.0)
        self.policy.gravity.scale = (4.0, 4.0, 1.0)
        self.policy.wheel_speed.scale = 0.25
        self.policy.extension.scale = 2.0
        self.policy.command.scale = (8.0, 1.0, 3.0)
        self.privileged.base_velocity.scale = 8.0
        self.privileged.pose.scale = (3.0, 20.0, 3.0)
        self.privileged.stall.scale = (1.0, 1.0, 10.0)
        self.privileged.difficulty.scale = (1.0, 20.0)


@configclass
class ActionsCfg:
    """The wheel torques, then the leg torques."""

    torques = MotorTorqueActionCfg(asset_name="robot", joint_names=[WHEEL_JOINT_PATTERN, DRIVEN_LEG_JOINT_PATTERN])


@configclass
class CommandsCfg:
    """The velocity command."""

    velocity = StepCommandCfg()


@configclass
class RewardsCfg:
    """Weights are per second, except those of ``success`` and ``failure``. The net reward of a stall is negative."""

    progress = term(rewards.progress, 1.0)
    velocity = term(rewards.speed_error, -1.0)
    yaw_rate = term(rewards.yaw_rate_error, -0.5)
    turning = term(rewards.turning_error, -2.0)
    stall = term(rewards.stall, -2.0)
    stalled_extension = term(rewards.mean_extension, 1.5, stalled=True, asset_cfg=DRIVEN_LEGS_CFG)
    recovery = term(rewards.stall_recovery, 0.5, asset_cfg=DRIVEN_LEGS_CFG)
    # Active from the start, this penalty holds the legs at their joint limit, where exploration cannot move them.
    unnecessary_extension = term(
        rewards.unnecessary_extension, 0.0, late=-2.0, asset_cfg=DRIVEN_LEGS_CFG, max_height_range=0.01
    )
    success = term(rewards.terminal_reward, 4.0, limit=1e3, termination_name="crossed")
    failure = term(rewards.terminal_reward, -8.0, limit=1e3, termination_name="bad_orientation")
    control_effort = term(mdp.action_l2, -0.02)


@configclass
class TerminationsCfg:
    """Truncations, success and failure."""

    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
    terrain_out_of_bounds = TerminationTermCfg(func=terrain_out_of_bounds, params={"margin": 0.15}, time_out=True)
    non_finite = TerminationTermCfg(func=non_finite, time_out=True)
    crossed = TerminationTermCfg(func=terminations.step_crossed, params={"asset_cfg": WHEELS_CFG})
    bad_orientation = TerminationTermCfg(func=terminations.bad_orientation)


@configclass
class EventsCfg:
    """Domain randomization and the reset distribution."""

    mass = make_startup_event(
        mdp.randomize_rigid_body_mass,
        asset_cfg=SceneEntityCfg("robot"),
        mass_distribution_params=constants.SCALE_RANGE,
        operation="scale",
    )
    material = make_startup_event(randomize_material, friction=constants.FRICTION_RANGE)
    strength = make_startup_event(events.randomize_motor_strength, scale_range=constants.SCALE_RANGE)
    reset_robot = EventTermCfg(
        func=events.reset_before_step,
        mode="reset",
        params={
            "distance_range": preset(default=(0.1, 0.6), paper=(OBSTACLE_START_M, OBSTACLE_START_M)),
            "max_heading_error_deg": HEADING_ERROR_DEG,
            "max_approach_angle_deg": preset(default=10.0, asymmetric=30.0, paper=0.0),
            "asset_cfg": WHEELS_CFG,
        },
    )


@configclass
class CurriculumCfg:
    """The terrain levels, and the schedule of the ``late`` reward weights."""

    terrain = CurriculumTermCfg(
        func=TerrainLevels,
        params={
            "command_name": "velocity",
            "primary_course": "step",
            "level_replay_probability": 0.3,
            "finish_distance": constants.MAX_REACH_M,
        },
    )
    stage = CurriculumTermCfg(func=reward_stage, params={"progress_range": (0.1, 0.4)})


@configclass
class StepEnvCfg(ClimbEnvCfg):
    """The step task, at 50 Hz."""

    module_counts: list[int] = preset(default=[4], modular=[4, 6])
    """The robots are the combinations of these and ``axle_spacings``. Rank ``i`` simulates the ``i``-th, cyclically."""
    axle_spacings: list[float] = preset(default=[0.1], modular=[0.1, 0.13])
    """The distances between adjacent axles [m]."""
    decimation = 4
    reset_interval = 4
    episode_length_s = preset(default=12.0, paper=20.0)
    sim = SimulationCfg(dt=0.005, render_interval=4, device=DEFAULT_DEVICE, physics=PhysicsPresets())
    scene = SceneCfg(num_envs=256, env_spacing=1.0)
    observations = preset(default=ObservationsCfg(), modular=ModularObservationsCfg(), paper=PaperObservationsCfg())
    actions = ActionsCfg()
    commands = CommandsCfg()
    rewards = preset(default=RewardsCfg(), paper=PaperRewardsCfg())
    terminations = preset(default=TerminationsCfg(), paper=PaperTerminationsCfg())
    events = EventsCfg()
    curriculum = CurriculumCfg()

    def __post_init__(self) -> None:
        self.sim.physics.set_contact_time_constant(constants.CONTACT_TIME_CONSTANT_S)
