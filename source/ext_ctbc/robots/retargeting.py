"""Converts the values and names in a config from one wheeled biped to another."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

from .task_scale import compute_task_scale

if TYPE_CHECKING:
    from isaaclab.managers import SceneEntityCfg

    from climblab_runtime.robots.wheeled_biped.scaling import TaskScale

    from .wheeled_biped import JointRole, WheeledBiped

type ScalingRule[Value] = Callable[[Value, WheeledBiped, WheeledBiped], Value]
"""Maps a value for the old robot, the old robot and the new robot to the value for the new robot."""

TERM_FIELDS = {"weight": ("weight", "late_weight"), "clip": ("clip",), "scale": ("scale",)}
"""The fields of a term's config that each name selects, unless the term has a parameter of that name."""
_SCALING_RULES: dict[object, tuple[Mapping[str, object], dict[str, ScalingRule[Any]]]] = {}
"""By term function or config class: the required parameters, and the rule for each name."""


def make_scaling_rule(measure: Callable[[WheeledBiped], float]) -> ScalingRule[Any]:
    """Returns the rule that keeps a value proportional to ``measure``. It also takes ranges, dicts and None."""
    return lambda value, old, new: _multiply_values(value, measure(new) / measure(old))


def make_task_rule(get_factor: Callable[[TaskScale], float]) -> ScalingRule[Any]:
    """As :func:`make_scaling_rule`, for a factor that is 1 for the robots that keep the Tron1's task."""
    return make_scaling_rule(lambda biped: get_factor(compute_task_scale(biped)))


scale_by_mass = make_scaling_rule(lambda biped: biped.mass)
scale_by_leg_length = make_scaling_rule(lambda biped: biped.effective_leg_length)
scale_by_track_width = make_scaling_rule(lambda biped: biped.track_width)
scale_length = make_task_rule(lambda scale: scale.length)
scale_step_height = make_task_rule(lambda scale: scale.step_height)
scale_speed = make_task_rule(lambda scale: scale.speed)
scale_force = make_task_rule(lambda scale: scale.mass)
scale_per_length = make_task_rule(lambda scale: 1 / scale.length)
scale_per_force = make_task_rule(lambda scale: 1 / scale.mass)


def scale_base_height(height: float, old: WheeledBiped, new: WheeledBiped) -> float:
    """Keeps the difference from the standing height the same fraction of the leg length."""
    return new.standing_height - (old.standing_height - height) * (new.leg_length / old.leg_length)


def disable_if_hopping(weight: float | None, old: WheeledBiped, new: WheeledBiped) -> float | None:
    """Removes the weight of a reward that would penalize the hop of a robot without abduction."""
    return _multiply_values(weight, 0.0) if new.must_hop and not old.must_hop else weight


def scales_with_robot[Target: Callable[..., object]](
    required_params: Mapping[str, object] | None = None, /, **rules: ScalingRule[Any]
) -> Callable[[Target], Target]:
    """Declares which values of a term or config class ``--robot`` scales, and by which rule. Others are unchanged.

    Args:
        required_params: The rules apply only to a term whose parameters have these values.
        rules: By the name of a term's parameter, one of ``TERM_FIELDS``, or a config class's field.
    """

    def register_rules(target: Target) -> Target:
        if is_dataclass(target):
            names = {field.name for field in fields(target)}
        else:
            names = {
                *inspect.signature(target.__call__ if isinstance(target, type) else target).parameters,
                *TERM_FIELDS,
            }
        if unknown_names := sorted(rules.keys() - names):
            raise TypeError(f"The term '{target.__name__}' has no parameter '{unknown_names[0]}' to scale.")
        _SCALING_RULES[target] = (required_params or {}, rules)
        return target

    return register_rules


def apply_scaling_rules(cfg: Any, old: WheeledBiped, new: WheeledBiped) -> None:
    """Applies the rules of :func:`scales_with_robot` to the config object ``cfg``, and not to its children."""
    params = getattr(cfg, "params", {})
    for target in (getattr(cfg, "func", None), *type(cfg).__mro__):
        required_params, rules = _SCALING_RULES.get(target, ({}, {}))
        if any(params.get(name) != value for name, value in required_params.items()):
            continue
        for name, rule in rules.items():
            values, keys = (params, (name,)) if name in params else (vars(cfg), TERM_FIELDS.get(name, (name,)))
            values.update({key: rule(values[key], old, new) for key in keys if key in values})


def _multiply_values(value: Any, ratio: float) -> Any:
    if isinstance(value, dict):
        return {key: _multiply_values(item, ratio) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_multiply_values(item, ratio) for item in value)
    return None if value is None else value * ratio


def retarget_entity(entity_cfg: SceneEntityCfg, old: WheeledBiped, new: WheeledBiped) -> None:
    """Replaces the names of ``old`` in ``entity_cfg`` by those of the joints and links with the same roles."""
    entity_cfg.joint_names = _retarget_names(entity_cfg.joint_names, old, new)
    entity_cfg.body_names = _retarget_names(entity_cfg.body_names, old, new)


def _retarget_names(names: str | list[str] | None, old: WheeledBiped, new: WheeledBiped) -> str | list[str] | None:
    if names is None:
        return None
    # These groups are replaced whole, because their sizes depend on the number of joints in a leg.
    for old_group, new_group in (
        (old.link_names, new.link_names),
        (old.non_wheel_link_names, new.non_wheel_link_names),
        (old.leg_joint_names, new.leg_joint_names),
    ):
        if names == old_group:
            return new_group
    new_names = {old.base.name: new.base.name}
    for role in old.joint_roles:
        old_names = _get_role_names(old, role)
        # The lengths differ if the new robot lacks this role. Isaac Lab then reports the name that does not match.
        new_names |= dict(zip(old_names, _get_role_names(new, role), strict=False))
    return new_names.get(names, names) if isinstance(names, str) else [new_names.get(name, name) for name in names]


def _get_role_names(biped: WheeledBiped, role: JointRole) -> list[str]:
    return [link.name for link in biped.get_links(role)] + [hinge.name for hinge in biped.get_hinges(role)]
