"""The reward tables. A weight is per second, ``late`` is the second stage's weight, and ``limit`` clips the term."""

from isaaclab.envs import mdp
from isaaclab.utils import configclass

from climblab.mdp.rewards import term
from ext_ctbc.mdp import rewards, shaping

from .scene_cfg import LEG_JOINTS, NON_WHEEL_BODIES

HEIGHT_M = 0.7664
"""The target base height in the vendor's own task."""


@configclass
class PaperRewardsCfg:
    """The paper's Table II, as printed."""

    # Task
    lin_vel_x = term(rewards.speed_tracking, 1.2, axis=0)
    lin_vel_y = term(rewards.speed_tracking, 1.0, axis=1)
    lin_vel_x_pb = term(rewards.SpeedTrackingRate, 1.0, axis=0)
    lin_vel_y_pb = term(rewards.SpeedTrackingRate, 0.8, axis=1)
    ang_vel = term(rewards.yaw_tracking, 1.0)
    ang_vel_pb = term(rewards.YawTrackingRate, 0.5)
    target_pos = term(rewards.target_pose, 0.8)
    feet_air_time = term(rewards.AirTime, 2.0)
    feet_contact_number = term(rewards.contact_number, 2.0)
    feet_clearance = term(rewards.clearance_in_band, 2.0, band=(0.10, 0.20))
    # Style
    nominal_foot_position = term(rewards.nominal_wheel_z, 1.0, height=HEIGHT_M, z_variance=0.005, speed_variance=0.5)
    default_pose = term(mdp.joint_deviation_l1, -1.0, asset_cfg=LEG_JOINTS)
    feet_distance = term(rewards.wheel_distance, -10.0, band=(0.32, 0.35))
    wheel_zero_velocity = term(rewards.swing_wheel_zero_velocity, 0.5)
    same_foot_x = term(rewards.wheel_longitudinal_offset, 0.0, late=-2.0)
    base_height = term(rewards.base_height_l1, -20.0, height=HEIGHT_M)
    orientation = term(mdp.flat_orientation_l2, -12.0)
    # Regularization
    wheel_spin = term(rewards.wheel_spin, -5.0)
    opposite_base_vel = term(rewards.opposite_base_speed, -40.0)
    opposite_wheel_vel = term(rewards.opposite_wheel_speed, -2.0)
    lin_vel_z = term(mdp.lin_vel_z_l2, -0.3)
    ang_vel_xy = term(mdp.ang_vel_xy_l2, -0.01)
    torques = term(mdp.joint_torques_l2, -1e-5)
    dof_acc = term(rewards.JointAcceleration, -2.5e-7)
    dof_vel = term(mdp.joint_vel_l2, -1e-5)
    action_rate = term(mdp.action_rate_l2, -0.01)
    action_smooth = term(rewards.ActionSmoothness, -0.005)
    collision = term(rewards.undesired_contacts, -50.0, asset_cfg=NON_WHEEL_BODIES)
    feet_contact_forces = term(rewards.wheel_overload, -5.0, max_force=300.0)
    dof_pos_limits = term(mdp.joint_pos_limits, -2.0)


@configclass
class RewardsCfg:
    """The default recipe."""

    # Command tracking
    alive = term(mdp.is_alive, 2.0)
    fall = term(mdp.is_terminated, -50.0, late=-1100.0, limit=2000.0)
    progress = term(shaping.progress, 3.0, late=8.0, limit=8.0)
    lin_vel_x = term(rewards.speed_tracking, 1.2, axis=0)
    lin_vel_x_wide = term(rewards.speed_tracking, 1.0, axis=0, sharpness=3.0)
    ang_vel = term(rewards.yaw_tracking, 1.0, late=1.5, sharpness=4.0)
    heading = term(shaping.heading_error, -2.0)
    tracking_bias = term(shaping.tracking_bias, -1.0, late=-20.0, limit=8.0)
    # Lift shaping. Its positive terms end with the first stage, so that the policy chooses the timing.
    swing_unloading = term(shaping.swing_unloading, 2.0, late=0.0, full_load=130.0, until_phase=0.7)
    swing_lift = term(shaping.swing_lift, 9.0, late=0.0, limit=12.0, margin=0.04, min_height=0.14, max_height=0.24)
    target_pos = term(rewards.target_pose, 0.4, late=0.0)
    stance_lost = term(shaping.stance_lost, -0.7, late=-0.3)
    unnecessary_lift = term(shaping.unnecessary_lift, 0.0, late=-30.0, unloaded_height=0.06)
    excessive_lift = term(shaping.excessive_lift, -30.0, late=-60.0, limit=10.0, max_lift=0.27)
    motion_after_stop = term(shaping.motion_after_stop, 0.0, late=-12.0, limit=24.0, grace_period_s=0.3)
    displacement_after_stop = term(shaping.displacement_after_stop, 0.0, late=-25.0, limit=5.0, tolerance=0.03)
    steps_after_stop = term(shaping.StepsAfterStop, 0.0, late=-40.0, limit=2000.0, allowed_steps=1.1)
    # Style
    default_pose = term(mdp.joint_deviation_l1, -0.2, asset_cfg=LEG_JOINTS)
    feet_distance = term(rewards.wheel_distance, -10.0, band=(0.22, 0.42), lateral_only=True)
    same_foot_x = term(rewards.wheel_longitudinal_offset, -0.5, late=-1.0, in_swing=False)
    base_height = term(rewards.base_height_l1, -4.0, height=0.86)
    orientation = term(mdp.flat_orientation_l2, -12.0, late=-8.0)
    # Regularization
    airborne = term(shaping.airborne, -2.0, late=-9.0, limit=9.0)
    collision = term(rewards.undesired_contacts, -2.0, late=-4.0, asset_cfg=NON_WHEEL_BODIES)
    feet_contact_forces = term(rewards.wheel_overload, -0.001, late=-0.003, max_force=450.0)
    overspeed = term(shaping.overspeed, -2.0, late=-20.0, limit=10.0, soft_ratio=0.75)
    wheel_spin = term(rewards.wheel_spin, -0.5)
    opposite_base_vel = term(rewards.opposite_base_speed, -2.0, late=-0.5)
    ang_vel_xy = term(mdp.ang_vel_xy_l2, -0.01)
    torques = term(mdp.joint_torques_l2, -1e-5, late=-3e-5)
    action_rate = term(mdp.action_rate_l2, -0.01, late=-0.02)
    dof_pos_limits = term(mdp.joint_pos_limits, -2.0)


@configclass
class ShortRewardsCfg(RewardsCfg):
    """A milder second stage, which a run of 30 million steps has the time to adapt to."""

    fall = term(mdp.is_terminated, -50.0, late=-400.0, limit=1000.0)
    progress = term(shaping.progress, 3.0)
    swing_unloading = term(shaping.swing_unloading, 2.0, late=0.5, full_load=130.0, until_phase=0.7)
    swing_lift = term(shaping.swing_lift, 9.0, late=2.0, limit=12.0, margin=0.04, min_height=0.14, max_height=0.24)
    stance_lost = term(shaping.stance_lost, -0.7, late=-1.0)
    overspeed = term(shaping.overspeed, -2.0, late=-8.0, soft_ratio=0.75)
    motion_after_stop = None  # type: ignore[assignment]
    displacement_after_stop = None  # type: ignore[assignment]
    steps_after_stop = None  # type: ignore[assignment]
