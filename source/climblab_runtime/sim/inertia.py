"""Mass properties of a rigid body."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def add_point_mass(
    mass: np.ndarray, center: np.ndarray, inertia: np.ndarray, added_mass: np.ndarray | float, position: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the mass, center of mass and inertia of bodies with ``added_mass`` fixed at ``position``.

    Args:
        mass: Shape (...) [kg].
        center: Of mass, in the body's frame, shape (..., 3) [m].
        inertia: About ``center``, in the body's frame, shape (..., 3, 3) [kg m^2].
        added_mass: [kg]
        position: In the body's frame [m].
    """
    offset = np.subtract(position, center)
    fraction = np.asarray(added_mass / (mass + added_mass))
    outer = offset[..., :, None] * offset[..., None, :]
    parallel_axis = np.square(offset).sum(axis=-1)[..., None, None] * np.eye(3) - outer
    reduced_mass = np.asarray(mass * fraction)
    return (
        mass + added_mass,
        center + fraction[..., None] * offset,
        inertia + reduced_mass[..., None, None] * parallel_axis,
    )
