"""Checks a wheeled biped's standing pose, and solves for one if the zero pose does not stand."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from climblab_runtime.errors import InputError

from .wheeled_biped import FULL_LIFT_FRACTION, JointRole, WheeledBiped, compute_pitch, wrap_angle

MIN_LIFT_FRACTION = 0.1
"""A leg must be able to lift its wheel by this fraction of its length."""
MAX_LEAN_DEG = 15.0
"""The largest angle between the vertical and the line from the axle to the center of mass."""
MAX_AXLE_TILT_DEG = 5.0
"""The largest angle between a wheel's axis and the base's y axis."""
KNEE_BENDS_DEG = (60, 70, 50, 80, 90, 40, 100, 110, 30, 120)
"""The angles between thigh and shin that the solver tries, in order. The Tron1's is 60 degrees."""
LIMIT_MARGIN_RAD = 0.1
"""A solved angle is at least this far from its joint's limits."""
REGULARIZATION_WEIGHT = 1e-3
"""Keeps a joint that has no effect on the residuals at its initial angle."""


def apply_pose(biped: WheeledBiped, left_angles: Mapping[JointRole, float]) -> WheeledBiped:
    """Returns ``biped`` standing at ``left_angles`` [rad], mirrored on the right. Omitted joints are at zero."""
    angles = np.array([left_angles.get(role, 0.0) for role in biped.joint_roles])
    angles = np.concatenate([angles, angles * biped.joint_mirror.signs[: len(angles)]]) + 0.0
    return replace(biped, pose=tuple(angles.tolist()) if angles.any() else ())


def find_pose_problem(biped: WheeledBiped) -> str | None:
    """Returns why the robot cannot stand and climb in its standing pose, or None if it can."""
    if name := biped.find_limit_violation(biped.standing_angles):
        return f"the angle of '{name}' is not inside its limits"
    hip, knee, wheel = (biped.get_hinges(role)[0].name for role in ("hip", "knee", "wheel"))
    if biped.leg_length <= 0:
        return f"'{wheel}' is not below '{hip}'"
    if abs(lean_deg := np.degrees(biped.lean_angle)) > MAX_LEAN_DEG:
        return f"the center of mass is {abs(lean_deg):.0f} degrees from above '{wheel}'"
    if abs(_compute_axle(biped)[1]) < np.cos(np.radians(MAX_AXLE_TILT_DEG)):
        return f"the axis of '{wheel}' is more than {MAX_AXLE_TILT_DEG:g} degrees from the base's y axis"
    height = (FULL_LIFT_FRACTION if biped.has_tron1_layout else MIN_LIFT_FRACTION) * biped.leg_length
    try:
        name = biped.find_limit_violation(biped.standing_angles + biped.compute_lift_angles(height).ravel())
    except InputError:
        return f"'{knee}' cannot lift the wheel by {height:.2f} m"
    return name and f"'{name}' reaches a limit before the wheel is lifted by {height:.2f} m"


def solve_standing_pose(biped: WheeledBiped) -> WheeledBiped:
    """Returns ``biped`` in the first pose that allows the full lift, starting with zero, or else the highest lift."""
    restricted_bipeds = []
    for candidate in _generate_candidates(biped):
        if not find_pose_problem(candidate):
            if candidate.effective_leg_length == candidate.leg_length:
                return candidate
            restricted_bipeds.append(candidate)
    if not restricted_bipeds:
        raise InputError(
            f"no standing pose was found, and at zero angles {find_pose_problem(biped)}. "
            "Check the joints' limits, or set urdf.pose."
        )
    best = max(restricted_bipeds, key=lambda candidate: candidate.effective_leg_length)
    logging.warning(
        "The joints' limits allow a lift of only %.2f m, so training has low steps.", best.compute_max_lift()
    )
    return best


def _generate_candidates(biped: WheeledBiped) -> Iterator[WheeledBiped]:
    """Yields ``biped`` at zero angles, and then in balanced poses with bent knees."""
    yield biped
    for initial_angles in _generate_initial_angles(biped):
        candidate = _balance_pose(biped, initial_angles)
        if not candidate.find_limit_violation(candidate.standing_angles, LIMIT_MARGIN_RAD):
            yield candidate


def _generate_initial_angles(biped: WheeledBiped) -> Iterator[dict[JointRole, float]]:
    """Yields left leg angles with the wheel under the hip: first with the knee on its side at zero, or else behind."""
    thigh, shin = biped.leg_segments
    zero_bend = wrap_angle(compute_pitch(shin) - compute_pitch(thigh))
    direction = 1 if zero_bend > LIMIT_MARGIN_RAD else -1
    signs = dict(zip(biped.joint_roles, biped.pitch_signs[0], strict=True))
    for bend in np.radians(np.outer((direction, -direction), KNEE_BENDS_DEG).ravel()):
        knee_angle = _wrap_to_limits(biped, "knee", signs["knee"] * (bend - zero_bend))
        leg_pitch = compute_pitch(np.add(*apply_pose(biped, {"knee": knee_angle}).leg_segments))
        angles: dict[JointRole, float] = {role: 0.0 for role in biped.joint_roles if role != "wheel"}
        yield angles | {"hip": _wrap_to_limits(biped, "hip", -signs["hip"] * leg_pitch), "knee": knee_angle}


def _wrap_to_limits(biped: WheeledBiped, role: JointRole, angle: float) -> float:
    """Returns the equivalent of ``angle`` that is nearest to the middle of the left joint's range."""
    middle = float(np.mean(biped.get_hinges(role)[0].limits or 0.0))
    return middle + wrap_angle(angle - middle)


def _balance_pose(biped: WheeledBiped, initial_angles: dict[JointRole, float]) -> WheeledBiped:
    """Keeps the knee's angle, and solves for the others: no lean, and the wheels' axes along y."""
    roles = [role for role in initial_angles if role != "knee"]
    initial_values = np.array([initial_angles[role] for role in roles])

    def compute_residuals(values: np.ndarray) -> list[float]:
        posed = apply_pose(biped, initial_angles | dict(zip(roles, values, strict=True)))
        return [posed.lean_angle, *_compute_axle(posed)[::2], *REGULARIZATION_WEIGHT * (values - initial_values)]

    values = least_squares(compute_residuals, initial_values, method="lm").x
    angles = initial_angles | dict(zip(roles, values, strict=True))
    return apply_pose(biped, {role: round(float(angle), 3) for role, angle in angles.items()})


def _compute_axle(biped: WheeledBiped) -> np.ndarray:
    """Returns the left wheel's axis in the standing pose."""
    _, rotations = biped.standing_frames
    return rotations[biped.wheel_link_names[0]] @ biped.get_hinges("wheel")[0].axis
