"""``Isaac-CTBC-Tron1``. ``presets=paper`` selects the paper's recipe, and ``presets=short`` one for stairs only."""

from isaaclab.envs import mdp
from isaaclab.managers import CurriculumTermCfg, TerminationTermCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab.mdp.curriculums import TerrainLevels
from climblab.mdp.terminations import non_finite, terrain_out_of_bounds
from climblab.physics.cfg import DEFAULT_DEVICE, PhysicsPresets
from climblab_runtime.robots.wheeled_biped.position_hold import PositionHoldSettings
from ext_ctbc.env_cfg import CtbcEnvCfg
from ext_ctbc.mdp import terminations
from ext_ctbc.mdp.actions_cfg import ContactTriggerCfg
from ext_ctbc.mdp.commands_cfg import ClimbCommandCfg
from ext_ctbc.mdp.entities import create_entities_cfg
from ext_ctbc.mdp.schedule import TrainingSchedule
from ext_ctbc.robots.tron1 import TRON1
from ext_ctbc.robots.wheeled_biped import PHYSICS_STEP_S

from .events_cfg import EventsCfg
from .observations_cfg import ObservationsCfg
from .rewards_cfg import PaperRewardsCfg, RewardsCfg, ShortRewardsCfg
from .scene_cfg import BASE_BODY, SceneCfg

MAX_STEP_HEIGHT_M = 0.3
"""A taller step is a barrier: the robot is rewarded for stopping at it."""
POSITION_HOLD = PositionHoldSettings(
    rolling_radii=(0.0, 0.0), includes_legs=True, gain=1.25, integral_gain=0.5, max_speed=0.2, slip_speed=0.7
).model_dump(exclude={"rolling_radii", "leg_radii"})
"""The command term takes the radii from the robot."""
ABLATIONS = {
    "feedforward": preset(default=True, without_feedforward=False, without_both=False),
    "trigger": preset(default=True, without_trigger=False, without_both=False),
}
"""The presets of the paper's Table IV."""


@configclass
class ActionsCfg:
    """The contact-triggered joint targets."""

    joints = preset(
        default=ContactTriggerCfg(
            wheel_scale=4.0, lift_height=0.19, period=0.32, overlap=0.1, average=True, forward_only=True, **ABLATIONS
        ),
        paper=ContactTriggerCfg(wheel_scale=0.8, lift_height=0.10, **ABLATIONS),
    )


@configclass
class CommandsCfg:
    """The velocity command."""

    velocity = preset(
        default=ClimbCommandCfg(
            resampling_time_range=(1.2, 4.0),
            rel_standing_envs=0.3,
            rel_max_speed_envs=0.6,
            rel_straight_envs=0.3,
            approach_speed=(0.25, 1.0),
            rel_approach_standing_envs=0.05,
            stop_probability=0.27,
            reverse_probability=0.05,
            extra_descent_reverse_probability=0.2,
            follow_center_line=True,
            max_step_height=MAX_STEP_HEIGHT_M,
            stair_bias_factor=0.5,
            position_hold=POSITION_HOLD,
            open_loop_probability=0.2,
        ),
        short=ClimbCommandCfg(
            resampling_time_range=(3.0, 6.0),
            rel_standing_envs=0.35,
            rel_max_speed_envs=0.35,
            rel_straight_envs=0.3,
            approach_speed=(0.25, 1.0),
            rel_approach_standing_envs=0.03,
            position_hold=POSITION_HOLD,
            open_loop_probability=0.2,
        ),
        paper=ClimbCommandCfg(),
    )


@configclass
class TerminationsCfg:
    """Truncations, which have ``time_out``, and falls."""

    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
    terrain_out_of_bounds = TerminationTermCfg(func=terrain_out_of_bounds, params={"margin": 0.3}, time_out=True)
    non_finite = TerminationTermCfg(func=non_finite, time_out=True)
    base_contact = TerminationTermCfg(
        func=terminations.base_contact,
        params={
            "asset_cfg": BASE_BODY,
            "allow_walls": preset(default=True, paper=False),
            "allow_barriers": preset(default=True, paper=False),
        },
    )
    bad_orientation = TerminationTermCfg(
        func=terminations.bad_orientation, params={"max_tilt_deg": 60.0, "grace_period_s": 0.8}
    )
    collapsed = TerminationTermCfg(func=terminations.base_height_below_minimum, params={"height": 0.35})
    barrier_time_out = preset(
        default=TerminationTermCfg(func=terminations.barrier_time_out, params={"mean_duration_s": 4.0}, time_out=True),
        paper=None,
    )


@configclass
class CurriculumCfg:
    """The terrain levels, and the training schedule."""

    terrain = CurriculumTermCfg(
        func=TerrainLevels,
        params={
            "command_name": "velocity",
            "primary_course": "stairs",
            "level_replay_probability": preset(default=0.1, paper=0.0, short=0.3),
            "promotion_levels": preset(default=2, paper=1, short=1),
            "late_level_replay_probability": preset(default=0.55, paper=None, short=None),
            "primary_course_probability": preset(default=0.6, paper=0.0, short=0.0),
            "late_progress_range": (0.22, 0.28),
            "max_step_height": preset(default=MAX_STEP_HEIGHT_M, paper=None, short=None),
        },
    )
    schedule = CurriculumTermCfg(
        func=TrainingSchedule,
        params={
            "stage_two": preset(default=(0.22, 0.28), paper=(0.4, 0.4), short=(0.65, 0.9)),
            "anneal": preset(default=(0.04, 0.11), paper=(0.6, 0.9), short=(0.4, 0.7)),
            "robustness_ramp_range": preset(default=(0.22, 0.28), paper=(0.48, 0.6), short=(1.0, 1.0)),
            "push_frequency_scale": 1.0,
        },
    )


@configclass
class Tron1EnvCfg(CtbcEnvCfg):
    """The LimX Tron1 on stairs, at 50 Hz."""

    biped = TRON1.to_json()
    entities = create_entities_cfg(TRON1)
    decimation = 4
    reset_interval = preset(default=4, paper=1)
    episode_length_s = preset(default=12.0, paper=20.0)
    sim = SimulationCfg(dt=PHYSICS_STEP_S, render_interval=4, device=DEFAULT_DEVICE, physics=PhysicsPresets())
    scene = SceneCfg(num_envs=preset(default=2048, paper=1024, short=1024), env_spacing=2.5)
    observations = ObservationsCfg()
    actions = ActionsCfg()
    commands = CommandsCfg()
    rewards = preset(default=RewardsCfg(), paper=PaperRewardsCfg(), short=ShortRewardsCfg())
    terminations = TerminationsCfg()
    events = EventsCfg()
    curriculum = CurriculumCfg()
