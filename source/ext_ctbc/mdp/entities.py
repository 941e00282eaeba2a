"""The bodies and joints that the task's shared state selects, by name."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from isaaclab.managers import SceneEntityCfg

from climblab.config import MISSING, typed_configclass

if TYPE_CHECKING:
    from isaaclab.scene import InteractiveScene

    from ext_ctbc.robots.wheeled_biped import WheeledBiped


@typed_configclass
class BipedEntitiesCfg:
    """The selections behind ``env.now``. ``env.entities`` is a copy with resolved ids."""

    base: SceneEntityCfg = MISSING
    """The base body."""
    legs: SceneEntityCfg = MISSING
    """The position-controlled joints."""
    wheels: SceneEntityCfg = MISSING
    """The wheels' bodies and joints: left, then right."""
    contact_sensor: SceneEntityCfg = MISSING
    """The sensor's bodies in the articulation's order, which differs from the sensor's on some backends."""


def create_entities_cfg(biped: WheeledBiped) -> BipedEntitiesCfg:
    """Returns the selections for ``biped``."""
    return BipedEntitiesCfg(
        base=SceneEntityCfg("robot", body_names=biped.base.name),
        legs=SceneEntityCfg("robot", joint_names=biped.leg_joint_names),
        wheels=SceneEntityCfg("robot", joint_names=biped.wheel_joint_names, body_names=biped.wheel_link_names),
        contact_sensor=SceneEntityCfg("contacts", body_names=biped.link_names, preserve_order=True),
    )


def resolve_entities(cfg: BipedEntitiesCfg, scene: InteractiveScene) -> BipedEntitiesCfg:
    """Returns a copy of ``cfg`` whose ids are slices where possible, and device tensors otherwise."""
    cfg = copy.deepcopy(cfg)
    for entity_cfg in (cfg.base, cfg.legs, cfg.wheels, cfg.contact_sensor):
        entity_cfg.resolve(scene)
        entity_cfg.joint_ids = convert_to_slice(entity_cfg.joint_ids)
        entity_cfg.body_ids = convert_to_slice(entity_cfg.body_ids)
        entity_cfg.finalize(scene.device)
    return cfg


def convert_to_slice(ids: list[int] | slice) -> list[int] | slice:
    """Returns ascending, evenly spaced ``ids`` as a slice, which indexes without a copy. Others are unchanged."""
    if isinstance(ids, slice):
        return ids
    step = ids[1] - ids[0] if len(ids) > 1 else 1
    if step > 0 and ids == list(range(ids[0], ids[-1] + 1, step)):
        return slice(ids[0], ids[-1] + 1, step)
    return ids
