"""Trims the colliders around a wheel's hub that would touch the ground in place of the tire."""

from __future__ import annotations

import logging
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from climblab.robots.description import Link, Shape

from .wheeled_biped import WheeledBiped

MAX_CORNER_RADIUS = 1.3
"""A collider that is wholly within this many tire radii of the axle is taken for a hub motor's bounding box."""
HUB_RADIUS = 0.9
"""The radius of the cylinder that replaces it, in tire radii."""


def trim_hub_colliders(biped: WheeledBiped) -> WheeledBiped:
    """Replaces each box or hull at a hub whose corners protrude beyond the tire by a cylinder, with a notice."""
    links = {link.name: link for link in biped.links}
    for wheel in biped.get_hinges("wheel"):
        shin = links[wheel.parent]
        colliders = (_trim_collider(shape, shin, wheel.origin, biped.wheel_radius) for shape in shin.colliders)
        links[shin.name] = replace(shin, colliders=tuple(colliders))
    return replace(biped, links=tuple(links.values()))


def _trim_collider(shape: Shape, shin: Link, axle: tuple[float, float, float], tire_radius: float) -> Shape:
    if shape.kind not in ("box", "hull"):
        return shape
    vertices = np.reshape(shape.size, (-1, 3))
    if shape.kind == "box":
        vertices = vertices * list(product((-0.5, 0.5), repeat=3))
    x, y, z = (Rotation.from_quat(shape.quat, scalar_first=True).apply(vertices) + shape.center).T
    corner_radius = np.hypot(x - axle[0], z - axle[2]).max()
    if not tire_radius < corner_radius < MAX_CORNER_RADIUS * tire_radius:
        return shape
    logging.warning(
        "A collider of '%s' protrudes %.0f mm beyond the tire, and is replaced by a cylinder inside it.",
        shin.name,
        1000 * (corner_radius - tire_radius),
    )
    center = (axle[0], float(y.min() + y.max()) / 2, axle[2])
    return Shape("cylinder", (HUB_RADIUS * tire_radius, float(np.ptp(y))), center, (0.0, 1.0, 0.0), shape.color)
