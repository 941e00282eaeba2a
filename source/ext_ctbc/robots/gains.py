"""A wheeled biped's default gains, and the largest gains at which training's explicit PD motors are stable."""

from __future__ import annotations

from dataclasses import replace

import mujoco
import numpy as np
from scipy.optimize import brentq

from climblab.robots.mjcf import to_mjcf
from climblab_runtime.robots.wheeled_biped.randomization import SCALE_RANGE

from .tron1 import TRON1
from .wheeled_biped import PHYSICS_STEP_S, WheeledBiped


def compute_gain_scales(biped: WheeledBiped) -> tuple[float, float]:
    """Returns the factors from the Tron1's gains and rotor inertias to the defaults of the legs and of the wheels.

    They keep the legs' sag under gravity, and the time constant of the driving speed.
    """
    if biped.has_tron1_layout:
        return 1.0, 1.0
    mass_ratio = biped.mass / TRON1.mass
    return mass_ratio * biped.leg_length / TRON1.leg_length, mass_ratio * (biped.wheel_radius / TRON1.wheel_radius) ** 2


def compute_inverse_inertia(biped: WheeledBiped) -> np.ndarray:
    """Returns the joints' inverse mass matrix, airborne in the standing pose, with the lowest randomized inertias."""
    links = tuple(replace(link, colliders=(), visuals=()) for link in biped.links)
    model = mujoco.MjModel.from_xml_string(to_mjcf(replace(biped, links=links)))
    model.body_inertia *= SCALE_RANGE[0]
    data = mujoco.MjData(model)
    data.qpos[7:] = biped.standing_angles
    mujoco.mj_forward(model, data)
    inverse = np.empty((model.nv, model.nv))
    mujoco.mj_solveM(model, data, inverse, np.eye(model.nv))
    return inverse[6:, 6:]


def compute_damping_load(kp: np.ndarray, kd: np.ndarray) -> np.ndarray:
    """Returns each joint's load [kg m^2] at the highest randomized gains and motor strength.

    Semi-implicit Euler integration is stable if the inverse mass matrix times these has no eigenvalue above 1.
    """
    return SCALE_RANGE[1] ** 2 * (kd * PHYSICS_STEP_S / 2 + kp * PHYSICS_STEP_S**2 / 4)


def compute_stable_fraction(inverse_inertia: np.ndarray, fixed_load: np.ndarray, load: np.ndarray) -> float:
    """Returns the largest fraction of ``load``, up to 1, that is stable when added to a stable ``fixed_load``."""

    def compute_excess(fraction: float) -> float:
        return np.linalg.eigvals(inverse_inertia * (fixed_load + fraction * load)).real.max() - 1

    return 1.0 if compute_excess(1.0) < 0 else brentq(compute_excess, 0.0, 1.0)
