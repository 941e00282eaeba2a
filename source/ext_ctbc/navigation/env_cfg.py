"""``Isaac-CTBC-Tron1-Navigation``: a perceptive policy at 5 Hz over the frozen blind one at 50 Hz."""

from dataclasses import asdict

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, TerminationTermCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import resolve_presets

from climblab.mdp.rewards import term
from climblab.mdp.terminations import non_finite, terrain_out_of_bounds
from climblab.physics.cfg import DEFAULT_DEVICE, PhysicsPresets, allow_more_obstacles
from climblab.terrains.cfg import TileTerrainCfg
from climblab_runtime.navigation.buildings import STAIRWELL_TURNS, START_DISTANCE_RANGE_M, TILE_SIZE_M
from climblab_runtime.navigation.camera_errors import CameraErrors
from climblab_runtime.navigation.policy_io import DECIMATION
from climblab_runtime.navigation.trials import MAX_START_HEADING_DEG, MAX_START_OFFSET_M
from ext_ctbc.config.tron1.events_cfg import EventsCfg
from ext_ctbc.config.tron1.observations_cfg import PolicyCfg
from ext_ctbc.config.tron1.scene_cfg import BASE_BODY, SceneCfg
from ext_ctbc.env_cfg import CtbcEnvCfg
from ext_ctbc.mdp import terminations
from ext_ctbc.mdp.entities import create_entities_cfg
from ext_ctbc.mdp.events import ResetRobotState
from ext_ctbc.robots.tron1 import TRON1
from ext_ctbc.robots.wheeled_biped import PHYSICS_STEP_S

from . import observations as obs
from . import terms
from .term_cfgs import HazardCfg, LowLevelPolicyActionCfg, OpenFloorCfg, StairwellCfg, WaypointCommandCfg

TERRAIN_CFG = TileTerrainCfg(
    levels=32,
    size=TILE_SIZE_M,
    courses={
        **{
            f"{kind}_{direction}": StairwellCfg(
                kind=kind, direction=direction, columns=4, proportion=4.0 if turn else 2.5
            )
            for kind, turn in STAIRWELL_TURNS.items()
            for direction in ("up", "down")
        },
        "drop": HazardCfg(height=(-0.3, -2.5), columns=4, proportion=3.0),
        "obstacle": HazardCfg(height=(0.28, 1.5), columns=4, proportion=2.5),
        "open_floor": OpenFloorCfg(columns=6, proportion=2.5),
    },
)


@configclass
class NavigationObservationsCfg(ObservationGroupCfg):
    """The high-level policy's input."""

    depth = ObservationTermCfg(func=obs.DepthScan, params=asdict(CameraErrors()))
    motion = ObservationTermCfg(func=obs.motion)
    route = ObservationTermCfg(func=obs.route)


@configclass
class ClockCfg(ObservationGroupCfg):
    """When the high-level policy runs."""

    is_decision_step = ObservationTermCfg(func=obs.is_decision_step)


@configclass
class TeacherCfg(ObservationGroupCfg):
    """The targets of imitation, followed by their weights."""

    outputs = ObservationTermCfg(func=obs.teacher_outputs)
    weights = ObservationTermCfg(func=obs.teacher_weights)


@configclass
class ObservationsCfg:
    """``policy`` is the low-level policy's history."""

    policy = PolicyCfg()
    navigation = NavigationObservationsCfg()
    clock = ClockCfg()
    teacher = TeacherCfg()


@configclass
class ActionsCfg:
    """The frozen blind policy."""

    low_level = LowLevelPolicyActionCfg(override_probability=0.012)


@configclass
class CommandsCfg:
    """The waypoints."""

    route = WaypointCommandCfg(assist_probability=0.3)


@configclass
class NavigationEventsCfg:
    """Each episode's building and initial pose. The environment's config adds the paper's Table III."""

    building = EventTermCfg(func=terms.sample_building, mode="reset")
    initial_pose = EventTermCfg(
        func=ResetRobotState,
        mode="reset",
        params={
            "distance": START_DISTANCE_RANGE_M,
            "heading_error": MAX_START_HEADING_DEG,
            "lateral_offset": MAX_START_OFFSET_M,
            "joint_pos_noise": 0.0,
        },
    )


@configclass
class RewardsCfg:
    """Imitation uses no reward. This one is only logged."""

    fall = term(mdp.is_terminated, -1.0)


@configclass
class TerminationsCfg:
    """Truncations, which have ``time_out``, and falls."""

    stopped = TerminationTermCfg(
        func=terms.Stopped, params={"duration_s": 1.5, "hazard_duration_s": 4.0}, time_out=True
    )
    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
    off_route = TerminationTermCfg(func=terms.off_route, params={"max_distance": 2.0}, time_out=True)
    terrain_out_of_bounds = TerminationTermCfg(func=terrain_out_of_bounds, params={"margin": 0.3}, time_out=True)
    non_finite = TerminationTermCfg(func=non_finite, time_out=True)
    base_contact = TerminationTermCfg(
        func=terminations.base_contact, params={"asset_cfg": BASE_BODY, "allow_walls": True}
    )
    bad_orientation = TerminationTermCfg(func=terminations.bad_orientation, params={"max_tilt_deg": 60.0})


@configclass
class NavigationEnvCfg(CtbcEnvCfg):
    """The Tron1 in generated buildings. Resets coincide with high-level steps, so all robots decide together."""

    biped = TRON1.to_json()
    entities = create_entities_cfg(TRON1)
    decimation = 4
    reset_interval = DECIMATION
    episode_length_s = 45.0
    sim = SimulationCfg(dt=PHYSICS_STEP_S, render_interval=4, device=DEFAULT_DEVICE, physics=PhysicsPresets())
    scene = SceneCfg(num_envs=512, env_spacing=2.5, terrain=TERRAIN_CFG)
    observations = ObservationsCfg()
    actions = ActionsCfg()
    commands = CommandsCfg()
    rewards = RewardsCfg()
    terminations = TerminationsCfg()
    events = NavigationEventsCfg()

    def __post_init__(self) -> None:
        for physics_cfg in (self.sim.physics.mujoco_cpu, self.sim.physics.default):
            allow_more_obstacles(physics_cfg)
        for name, event in vars(resolve_presets(EventsCfg(), ["paper"])).items():
            if event and event.mode == "startup":
                setattr(self.events, name, event)
