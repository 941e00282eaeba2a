"""The scene of the step task: the robot, and the paper's step or asymmetric variants of it."""

import isaaclab.sim as sim_utils
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.managers import SceneEntityCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab import ASSETS
from climblab.terrains.cfg import CourseCfg, StepCfg, TileTerrainCfg
from climblab_runtime.robots.transformwheel.constants import STOWED_ANGLE_RAD
from climblab_runtime.robots.transformwheel.trials import OBSTACLE_START_M, STEP_DEPTH_M, TRACK_WIDTH_M
from ext_transformwheel.robots import transformwheel

ROBOT_CFG = ArticulationCfg(
    prim_path="{ENV_REGEX_NS}/Robot",
    spawn=sim_utils.UsdFileCfg(usd_path=str(ASSETS / "usd" / f"{transformwheel.ROBOT.name}.usda")),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, transformwheel.STANDING_HEIGHT_M),
        joint_pos={transformwheel.WHEEL_JOINT_PATTERN: 0.0, ".*_leg_joint": STOWED_ANGLE_RAD + 1e-4},
    ),
    joint_ordering=list(transformwheel.ROBOT.hinges),
    body_ordering=[link.name for link in transformwheel.ROBOT.links],
    actuators={
        "hinges": ImplicitActuatorCfg(
            joint_names_expr=[".*"],
            stiffness=0.0,
            # A drive with a zero velocity target is the only joint damping that every backend supports.
            damping=transformwheel.JOINT_DAMPING_NM_S_RAD,
            joint_effort_limit=100.0,
            armature=transformwheel.JOINT_ARMATURE_KG_M2,
            friction=transformwheel.JOINT_FRICTION_NM,
        )
    },
)
WHEELS_CFG = SceneEntityCfg(
    "robot", joint_names=transformwheel.WHEEL_JOINT_PATTERN, body_names=transformwheel.WHEEL_BODY_PATTERN
)
DRIVEN_LEGS_CFG = SceneEntityCfg("robot", joint_names=transformwheel.DRIVEN_LEG_JOINT_PATTERN)


def _make_step_cfg(proportion: float, rise: tuple[float, float], opposite_rise_ratio: float = 1.0) -> StepCfg:
    return StepCfg(
        rise=preset(default=rise, curriculum=(0.03, 0.07)),
        depth=STEP_DEPTH_M,
        track=TRACK_WIDTH_M,
        opposite_rise_ratio=opposite_rise_ratio,
        proportion=proportion,
    )


def _make_terrain_cfg(**courses: CourseCfg) -> TileTerrainCfg:
    levels = preset(default=6, curriculum=9)
    return TileTerrainCfg(
        courses={**courses, "flat": CourseCfg(proportion=1.0)}, levels=levels, size=4.0, obstacle_start=OBSTACLE_START_M
    )


@configclass
class SceneCfg(InteractiveSceneCfg):
    """The terrain, the robot and a light."""

    terrain = preset(
        default=_make_terrain_cfg(
            step=_make_step_cfg(2.0, (0.04, 0.065)),
            one_side=_make_step_cfg(1.75, (0.03, 0.055), opposite_rise_ratio=0.0),
            unequal=_make_step_cfg(0.75, (0.04, 0.055), opposite_rise_ratio=0.5),
        ),
        asymmetric=_make_terrain_cfg(
            step=_make_step_cfg(1.5, (0.05, 0.05)),
            one_side=_make_step_cfg(1.5, (0.05, 0.05), opposite_rise_ratio=0.0),
            unequal=_make_step_cfg(1.5, (0.05, 0.05), opposite_rise_ratio=0.5),
        ),
        modular=_make_terrain_cfg(step=_make_step_cfg(4.5, (0.035, 0.055))),
        paper=TileTerrainCfg(
            courses={"step": _make_step_cfg(1.0, (0.05, 0.05))}, levels=1, size=4.0, obstacle_start=OBSTACLE_START_M
        ),
    )
    robot = ROBOT_CFG
    light = AssetBaseCfg(prim_path="/World/light", spawn=sim_utils.DomeLightCfg(intensity=1000.0))
