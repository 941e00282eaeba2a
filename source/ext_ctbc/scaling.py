"""Scales a config from one wheeled biped to another, and declares the rules of config classes and shared terms.

The task's own terms declare theirs where they are defined.
"""

from __future__ import annotations

from dataclasses import is_dataclass

from isaaclab.envs import mdp
from isaaclab.managers import SceneEntityCfg

from climblab.mdp import events
from climblab.mdp.curriculums import TerrainLevels
from climblab.settings import flatten_settings
from climblab.terrains.cfg import BlocksCfg, FlightCfg, HolesCfg, SlopeCfg

from .env_cfg import CtbcEnvCfg
from .mdp.actions_cfg import ContactTriggerCfg
from .mdp.commands_cfg import ClimbCommandCfg
from .robots.retargeting import (
    apply_scaling_rules,
    make_scaling_rule,
    make_task_rule,
    retarget_entity,
    scale_by_leg_length,
    scale_by_mass,
    scale_length,
    scale_speed,
    scale_step_height,
    scales_with_robot,
)
from .robots.wheeled_biped import WheeledBiped


def retarget_config(cfg: object, old: WheeledBiped, new: WheeledBiped) -> None:
    """Retargets every ``SceneEntityCfg`` in ``cfg``, and applies the scaling rules to it and to its descendants."""
    for node in flatten_settings({"cfg": cfg}).values():
        if isinstance(node, SceneEntityCfg):
            retarget_entity(node, old, new)
        elif is_dataclass(node) and not isinstance(node, type):
            apply_scaling_rules(node, old, new)


def _keep_wall_clearance(width: float | None, old: WheeledBiped, new: WheeledBiped) -> float | None:
    return width and width + (new.track_width - old.track_width)


def _scale_position_hold(settings: dict | None, old: WheeledBiped, new: WheeledBiped) -> dict | None:
    """Keeps the correction below the speeds at which the policy climbs."""
    return settings and settings | {"max_speed": scale_speed(settings["max_speed"], old, new)}


_scale_swing_time = make_task_rule(lambda scale: scale.length**0.5)

scales_with_robot(episode_length_s=make_task_rule(lambda scale: 1 / scale.speed))(CtbcEnvCfg)
scales_with_robot(
    threshold=scale_by_mass,
    lift_height=scale_by_leg_length,
    period=_scale_swing_time,
    overlap=_scale_swing_time,
    wheel_scale=make_scaling_rule(lambda biped: biped.wheel_speed_scale),
)(ContactTriggerCfg)
scales_with_robot(
    speed=scale_speed,
    approach_speed=scale_speed,
    reverse_speed=scale_speed,
    barrier_speed=scale_speed,
    max_step_height=scale_step_height,
    position_hold=_scale_position_hold,
)(ClimbCommandCfg)

scales_with_robot(max_step_height=scale_step_height)(TerrainLevels)
scales_with_robot(
    rise=scale_step_height,
    rise_noise=scale_step_height,
    open_tread_thickness=scale_step_height,
    nosing=scale_step_height,
    width=_keep_wall_clearance,
)(FlightCfg)
scales_with_robot(depth=scale_step_height)(HolesCfg)
scales_with_robot(max_height=scale_step_height)(BlocksCfg)
scales_with_robot(roughness=scale_step_height)(SlopeCfg)

scales_with_robot({"operation": "add"}, mass_distribution_params=make_task_rule(lambda scale: scale.payload))(
    mdp.randomize_rigid_body_mass
)
scales_with_robot(com_range=scale_length)(mdp.randomize_rigid_body_com)
scales_with_robot(mass=scale_by_mass, position=scale_length)(events.randomize_cargo)
scales_with_robot(velocity_range=scale_speed)(events.push_by_course)
scales_with_robot(velocity_range=scale_speed)(mdp.push_by_setting_velocity)
scales_with_robot(weight=make_task_rule(lambda scale: scale.torque**-2))(mdp.joint_torques_l2)
