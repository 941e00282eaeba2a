"""The scene: the terrain, the robot with its actuators, and its contact sensor."""

from dataclasses import replace
from pathlib import Path

import isaaclab.sim as sim_utils
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.managers import SceneEntityCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab import ASSETS
from climblab.robots.actuators import DelayedMotorCfg
from climblab.terrains.cfg import BlocksCfg, CourseCfg, FlightCfg, HolesCfg, SlopeCfg, TileTerrainCfg
from ext_ctbc.robots.tron1 import TRON1
from ext_ctbc.robots.wheeled_biped import WheeledBiped

BASE_BODY = SceneEntityCfg("robot", body_names=TRON1.base.name)
NON_WHEEL_BODIES = SceneEntityCfg("robot", body_names=TRON1.non_wheel_link_names)
LEG_JOINTS = SceneEntityCfg("robot", joint_names=TRON1.leg_joint_names)

PAPER_TERRAIN_CFG = TileTerrainCfg(
    levels=10,
    courses={
        "slope": SlopeCfg(degrees=(0.0, 20.0)),
        "rough_slope": SlopeCfg(degrees=(0.0, 20.0), roughness=0.03),
        "stairs": FlightCfg(rise=(0.08, 0.20), tread=(0.50, 0.28), columns=3, proportion=3.0),
        "stairs_down": FlightCfg(rise=(-0.08, -0.20), tread=(0.50, 0.28), columns=3, proportion=3.0),
        "blocks": BlocksCfg(max_height=(0.08, 0.20), columns=2, proportion=2.0),
    },
)

_RANDOM_STAIRS: dict = {"tread": (0.27, 0.50), "random_tread": True, "rise_noise": 0.005}
_PUBLIC_STAIRS: dict = _RANDOM_STAIRS | {"tread": (0.26, 0.32), "nosing": 0.025, "width": 1.1, "columns": 3}
_HOUSE_STAIRS: dict = _PUBLIC_STAIRS | {"tread": (0.215, 0.25), "width": 0.9}
DEFAULT_TERRAIN_CFG = TileTerrainCfg(
    levels=9,
    courses={
        "stairs": FlightCfg(rise=(0.04, 0.26), **_RANDOM_STAIRS, columns=8, proportion=21.0),
        "open_stairs": FlightCfg(
            rise=(0.05, 0.22), **_RANDOM_STAIRS, open_tread_thickness=0.04, columns=2, proportion=2.0
        ),
        "stairs_down": FlightCfg(rise=(-0.04, -0.22), **_RANDOM_STAIRS, columns=2, proportion=2.0),
        "public_stairs": FlightCfg(rise=(0.14, 0.19), **_PUBLIC_STAIRS, proportion=12.0),
        "public_stairs_down": FlightCfg(rise=(-0.14, -0.19), **_PUBLIC_STAIRS, proportion=10.0),
        "house_stairs": FlightCfg(rise=(0.16, 0.21), **_HOUSE_STAIRS, proportion=15.0),
        "house_stairs_down": FlightCfg(rise=(-0.16, -0.21), **_HOUSE_STAIRS, proportion=6.0),
        "ledge": FlightCfg(rise=(0.49, 0.33), tread=(1.0, 1.0), steps=1, proportion=16.0),
        "wall": FlightCfg(rise=(0.5, 1.2), tread=(1.0, 1.0), steps=1, proportion=1.0),
        "holes": HolesCfg(depth=(0.04, 0.14), starts=(-1.6, -0.8, 0.0, 0.8), proportion=1.0),
        "blocks": BlocksCfg(max_height=(0.06, 0.18), columns=2, proportion=2.0),
        "slope": SlopeCfg(degrees=(10.0, 16.0), proportion=4.0),
        "slope_down": SlopeCfg(degrees=(-10.0, -16.0), proportion=2.0),
        "rough_slope": SlopeCfg(degrees=(8.0, 15.0), roughness=0.03, proportion=4.0),
        "flat": CourseCfg(proportion=10.0),
    },
)
SHORT_TERRAIN_CFG = TileTerrainCfg(
    levels=13,
    courses={
        name: replace(DEFAULT_TERRAIN_CFG.courses[name], proportion=proportion)
        for name, proportion in {
            "stairs": 52.0,
            "open_stairs": 6.0,
            "stairs_down": 7.0,
            "holes": 2.0,
            "blocks": 6.0,
            "slope": 5.0,
            "slope_down": 4.0,
            "rough_slope": 3.0,
            "flat": 15.0,
        }.items()
    },
)
INDOOR_COURSES = ["public_stairs", "public_stairs_down", "house_stairs", "house_stairs_down", "ledge", "wall"]
"""The courses with reduced pushes."""


def create_articulation_cfg(biped: WheeledBiped, usd_path: Path) -> ArticulationCfg:
    """Returns the articulation of ``biped``, with joints and bodies in the description's order on every backend."""
    joints = biped.hinges.values()
    stiffness, damping = (dict(zip(biped.hinges, gains.tolist(), strict=True)) for gains in biped.joint_gains)
    init_state = ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, biped.standing_height))
    if biped.pose:
        init_state.joint_pos = dict(zip(biped.hinges, biped.pose, strict=True))
    has_dynamics = any(joint.friction or joint.damping for joint in joints)
    friction = {joint.name: joint.friction for joint in joints} if has_dynamics else None
    return ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=sim_utils.UsdFileCfg(usd_path=str(usd_path), activate_contact_sensors=True),
        init_state=init_state,
        joint_ordering=list(biped.hinges),
        body_ordering=biped.link_names,
        soft_joint_pos_limit_factor=0.95,
        actuators={
            "motors": DelayedMotorCfg(
                joint_names_expr=[".*"],
                stiffness=stiffness,
                damping=damping,
                friction=friction,
                dynamic_friction=friction,
                viscous_friction={joint.name: joint.damping for joint in joints} if has_dynamics else None,
                armature={joint.name: joint.armature for joint in joints},
                # The torque limit is constant up to half of the speed limit, and falls linearly to zero at the limit.
                actuator_effort_limit={joint.name: joint.max_torque for joint in joints},
                saturation_effort={joint.name: 2 * joint.max_torque for joint in joints},
                actuator_velocity_limit={joint.name: joint.max_speed for joint in joints},
                max_delay=4,
            )
        },
    )


@configclass
class SceneCfg(InteractiveSceneCfg):
    """The Tron1 on a grid of terrain tiles."""

    terrain = preset(default=DEFAULT_TERRAIN_CFG, paper=PAPER_TERRAIN_CFG, short=SHORT_TERRAIN_CFG)
    robot = create_articulation_cfg(TRON1, ASSETS / "usd" / f"{TRON1.name}.usda")
    contacts = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Robot/.*_Link", force_threshold=1.0)
    light = AssetBaseCfg(prim_path="/World/light", spawn=sim_utils.DomeLightCfg(intensity=1000.0))
