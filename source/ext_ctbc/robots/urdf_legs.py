"""Finds the two legs of a wheeled biped among a URDF's links, and the role of each joint."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from climblab.robots.description import Hinge, Link, Shape
from climblab_runtime.errors import InputError

from .wheeled_biped import SIDES, JointRole, WheeledBiped

PITCH_ROLES: tuple[JointRole, ...] = ("hip", "knee", "wheel")
"""The joints that rotate about y, from the base down. Every leg has them."""
MAX_AXIS_TILT_DEG = 25.0
"""The largest angle between y and the axis of a hip or a knee. Other joints' axes are as near to perpendicular."""
MIN_AXLE_ALIGNMENT = 0.999
"""The smallest cosine of the angle between y and the axis of a wheel or of its cylinder."""
MAX_POSITION_ASYMMETRY_M = 0.01
MAX_RADIUS_ASYMMETRY_M = 0.001
MAX_MASS_ASYMMETRY = 0.02
"""The largest difference between the masses of a left and a right link, as a fraction of the robot's."""


def assemble_biped(links: list[Link], joint_names_by_side: Mapping[str, Mapping[JointRole, str]]) -> WheeledBiped:
    """Returns the robot of a URDF's ``links``, with their names. Each side names at least its wheel's joint."""
    base, *other_links = links
    leg_links = []
    roles_by_side = []
    for side in SIDES:
        chain = _find_chain(other_links, joint_names_by_side[side], side)
        roles_by_side.append(_assign_roles([link.hinge for link in chain if link.hinge], joint_names_by_side[side]))
        other_links = [link for link in other_links if link not in chain]
        assert chain[-1].hinge
        leg_links += [*chain[:-1], replace(chain[-1], hinge=replace(chain[-1].hinge, limits=None))]
    if unused_names := [link.hinge.name for link in other_links if link.hinge]:
        raise InputError(f"urdf: the joint '{unused_names[0]}' is in neither leg. Make it a fixed joint.")
    if roles_by_side[0] != roles_by_side[1]:
        left, right = (", ".join(roles) for roles in roles_by_side)
        wheel_name = joint_names_by_side["right"]["wheel"]
        raise InputError(f"urdf: the leg of '{wheel_name}' has the joints {right}, and the left leg has {left}.")
    biped = WheeledBiped("biped", (base, *leg_links), joint_roles=roles_by_side[0], self_collision=False)
    for role in biped.joint_roles:
        for hinge in biped.get_hinges(role):
            _check_hinge(hinge, role)
    return biped


def check_symmetry(biped: WheeledBiped) -> None:
    """Raises ``InputError`` unless the legs are mirror images at zero angles, as the policy's symmetry assumes."""
    positions = biped.compute_link_positions({})
    left, right = biped.get_links("wheel")
    if positions[left.name][1] <= 0:
        raise InputError(f"the left wheel, '{left.name}', must be at +y of a base with x forward and z up.")
    if not np.allclose(positions[left.name], positions[right.name] * (1, -1, 1), atol=MAX_POSITION_ASYMMETRY_M):
        raise InputError(f"at zero angles, the position of '{right.name}' must be the mirror image of '{left.name}'.")
    left_radius, right_radius = (wheel.colliders[0].size[0] for wheel in (left, right))
    if abs(left_radius - right_radius) > MAX_RADIUS_ASYMMETRY_M:
        raise InputError(
            f"'{left.name}' has a radius of {left_radius:g} m, and '{right.name}' of {right_radius:g} m. "
            "Make them equal, or set tire.radius."
        )
    for role, left_axis, right_axis in zip(biped.joint_roles, *biped.joint_axes, strict=True):
        left, right = biped.get_links(role)
        if abs(left_axis * (1, -1, 1) @ right_axis) < MIN_AXLE_ALIGNMENT:
            raise InputError(f"the joint axis of '{right.name}' must be the mirror image of that of '{left.name}'.")
        if abs(left.mass - right.mass) > MAX_MASS_ASYMMETRY * biped.mass:
            raise InputError(
                f"'{left.name}' weighs {left.mass:g} kg, and '{right.name}' {right.mass:g} kg. Make them equal."
            )


def rename_links(biped: WheeledBiped) -> WheeledBiped:
    """Names the links after their roles, as the Tron1's are, which the contact sensor's pattern matches."""
    names = ["base_Link", *(f"{role}_{side}_Link" for side in "LR" for role in biped.joint_roles)]
    new_names = dict(zip(biped.link_names, names, strict=True))
    links = (
        replace(link, name=name, hinge=link.hinge and replace(link.hinge, parent=new_names[link.hinge.parent]))
        for link, name in zip(biped.links, names, strict=True)
    )
    return replace(biped, links=tuple(links))


def raise_base_frame(biped: WheeledBiped) -> WheeledBiped:
    """Moves a base frame that is nearer to the axle than to the hips, such as a ``base_footprint``, to the hips."""
    positions, _ = biped.standing_frames
    x, _, z = positions[biped.get_links("hip")[0].name]
    if z < biped.leg_length / 2:
        return biped

    def shift_point(point: tuple[float, float, float]) -> tuple[float, float, float]:
        return (float(point[0] - x), point[1], float(point[2] - z))

    def shift_shapes(shapes: tuple[Shape, ...]) -> tuple[Shape, ...]:
        return tuple(replace(shape, center=shift_point(shape.center)) for shape in shapes)

    base, *links = biped.links
    base = replace(
        base, com=shift_point(base.com), colliders=shift_shapes(base.colliders), visuals=shift_shapes(base.visuals)
    )
    for index, link in enumerate(links):
        if link.hinge and link.hinge.parent == base.name:
            links[index] = replace(link, hinge=replace(link.hinge, origin=shift_point(link.hinge.origin)))
    return replace(biped, links=(base, *links))


def _find_chain(links: list[Link], joint_names: Mapping[JointRole, str], side: str) -> list[Link]:
    """Returns those of ``links`` that lead from the base to the wheel in ``joint_names``."""
    links_by_joint = {link.hinge.name: link for link in links if link.hinge}
    links_by_name = {link.name: link for link in links}
    for role, name in joint_names.items():
        if name not in links_by_joint:
            raise InputError(f"urdf.{side}.{role}: the URDF has no moving joint '{name}', or both legs have it.")
    chain = [links_by_joint[joint_names["wheel"]]]
    while chain[0].hinge and (parent := links_by_name.get(chain[0].hinge.parent)):
        chain.insert(0, parent)
    for role, name in joint_names.items():
        if links_by_joint[name] not in chain:
            raise InputError(f"urdf.{side}.{role}: '{name}' is not between the base and '{joint_names['wheel']}'.")
    return chain


def _assign_roles(hinges: list[Hinge], joint_names: Mapping[JointRole, str]) -> tuple[JointRole, ...]:
    """Returns the role of each of one leg's ``hinges``: from ``joint_names`` or else from its axis."""
    max_tilt = np.radians(MAX_AXIS_TILT_DEG)
    pitch_names = [hinge.name for hinge in hinges if abs(hinge.axis[1]) > np.cos(max_tilt)]
    if len(pitch_names) != len(PITCH_ROLES) or pitch_names[-1] != joint_names["wheel"]:
        raise InputError(
            f"urdf: the leg of '{joint_names['wheel']}' needs a hip, a knee and a wheel that rotate about the base's y "
            f"axis, and the joints that do are: {', '.join(pitch_names) or 'none'}."
        )
    roles = dict(zip(pitch_names, PITCH_ROLES, strict=True))
    for role, name in joint_names.items():
        if roles.setdefault(name, role) != role:
            raise InputError(
                f"urdf: by its axis and its index in the chain, '{name}' is the {roles[name]}, not {role}."
            )
    for hinge in hinges:
        role = roles.setdefault(hinge.name, "abad" if abs(hinge.axis[0]) > abs(hinge.axis[2]) else "yaw")
        if list(roles.values()).count(role) > 1:
            raise InputError(f"urdf: '{hinge.name}' is one of two {role} joints. Name the roles, or make one fixed.")
        if role not in PITCH_ROLES and abs(hinge.axis[1]) > np.sin(max_tilt):
            raise InputError(f"'{hinge.name}' must rotate about an axis near the base's y axis, or its x-z plane.")
    return tuple(roles[hinge.name] for hinge in hinges)


def _check_hinge(hinge: Hinge, role: JointRole) -> None:
    if not (hinge.name.isascii() and hinge.name.isidentifier()):
        raise InputError(f"the joint '{hinge.name}' needs a name of letters, digits and _ only.")
    if role == "wheel" and abs(hinge.axis[1]) < MIN_AXLE_ALIGNMENT:
        raise InputError(f"'{hinge.name}' must rotate about the base's y axis: cambered wheels are not supported.")
    if role != "wheel" and not hinge.limits:
        raise InputError(f"'{hinge.name}' needs lower and upper limits.")
