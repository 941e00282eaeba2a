"""The domain randomization of the paper's Table III, and the reset event."""

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, SceneEntityCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from climblab.mdp import events as climblab_events
from climblab.mdp.events import make_startup_event
from climblab_runtime.robots.wheeled_biped import randomization
from ext_ctbc.mdp import events

from .scene_cfg import BASE_BODY, INDOOR_COURSES

PUSH_RANGE_M_S = (-randomization.PUSH_SPEED_M_S, randomization.PUSH_SPEED_M_S)


@configclass
class EventsCfg:
    """The order of the terms determines the sequence of random numbers."""

    payload = make_startup_event(
        mdp.randomize_rigid_body_mass,
        asset_cfg=BASE_BODY,
        mass_distribution_params=randomization.PAYLOAD_RANGE_KG,
        operation="add",
        recompute_inertia=False,
    )
    center_of_mass = make_startup_event(
        mdp.randomize_rigid_body_com,
        asset_cfg=BASE_BODY,
        com_range={axis: (-shift, shift) for axis, shift in zip("xyz", randomization.MAX_COM_SHIFT_M, strict=True)},
    )
    gains = make_startup_event(
        mdp.randomize_actuator_gains,
        asset_cfg=SceneEntityCfg("robot"),
        stiffness_distribution_params=randomization.SCALE_RANGE,
        damping_distribution_params=randomization.SCALE_RANGE,
        operation="scale",
    )
    material = make_startup_event(
        climblab_events.randomize_material,
        friction=randomization.FRICTION_RANGE,
        ground_friction=randomization.GROUND_FRICTION,
        restitution=randomization.RESTITUTION_RANGE,
        low_friction_courses=preset(default=["slope", "slope_down", "rough_slope"], paper=[]),
    )
    inertia = make_startup_event(
        mdp.randomize_rigid_body_inertia,
        asset_cfg=SceneEntityCfg("robot"),
        inertia_distribution_params=randomization.SCALE_RANGE,
        operation="scale",
        diagonal_only=False,
    )
    motor_torque = make_startup_event(climblab_events.randomize_motor_strength, factor=randomization.SCALE_RANGE)
    motor_limits = preset(
        default=make_startup_event(
            climblab_events.randomize_motor_limits, torque_factor=(0.7, 1.0), speed_factor=(1.0, 3.0)
        ),
        paper=None,
    )
    cargo = preset(
        default=make_startup_event(
            climblab_events.randomize_cargo,
            probability=0.4,
            mass=(1.0, 5.5),
            position=((-0.04, 0.08), (-0.03, 0.03), (0.03, 0.13)),
        ),
        paper=None,
        short=None,
    )
    imu_offset = make_startup_event(events.randomize_imu_orientation, max_angle_deg=randomization.MAX_IMU_OFFSET_DEG)
    default_dof_pos = make_startup_event(
        events.randomize_joint_offsets, max_offset_rad=randomization.MAX_JOINT_OFFSET_RAD
    )
    delay = make_startup_event(climblab_events.randomize_delay, seconds=randomization.DELAY_RANGE_S)
    push = preset(
        default=EventTermCfg(
            func=climblab_events.push_by_course,
            mode="interval",
            # Episodes often end before the paper's 8 s interval, so the interval is random.
            interval_range_s=(3.0, 14.0),
            params={
                "velocity_range": {"x": PUSH_RANGE_M_S, "y": PUSH_RANGE_M_S},
                "reduced_push_courses": INDOOR_COURSES,
                "reduced_push_scale": 0.35,
            },
        ),
        paper=EventTermCfg(
            func=mdp.push_by_setting_velocity,
            mode="interval",
            interval_range_s=(randomization.PUSH_INTERVAL_S, randomization.PUSH_INTERVAL_S),
            params={"velocity_range": {"x": PUSH_RANGE_M_S, "y": PUSH_RANGE_M_S}},
        ),
    )

    reset_robot = EventTermCfg(
        func=events.ResetRobotState,
        mode="reset",
        params={
            "distance": preset(default=(-0.05, 0.9), paper=(0.5, 1.5)),
            "heading_error": 6.0,
            "oblique": 35.0,
            "oblique_probability": preset(default=0.35, paper=1.0),
            "lateral_offset": 1.0,
            "speed": 0.3,
            "joint_pos_noise": 0.05,
            "handover_probability": preset(default=0.3, paper=0.0),
            "narrow_lateral_offset": 0.15,
            "narrow_heading_error": 8.0,
        },
    )
