"""The WF_TRON1A. Masses, inertias, joints, limits and colliders are the values in LimX Dynamics' URDF.

The rotor inertia is that of their MJCF. The visuals are simplified shapes.
"""

from math import cos, dist, sin

from climblab.robots.description import Hinge, Link, Shape
from climblab_runtime.terrain.ground import Vec3

from .wheeled_biped import WheeledBiped

SHELL_COLOR = (0.88, 0.89, 0.9)
METAL_COLOR = (0.25, 0.27, 0.3)
RUBBER_COLOR = (0.06, 0.06, 0.07)
ACCENT_COLOR = (0.95, 0.45, 0.1)
X_AXIS = (1.0, 0.0, 0.0)
Y_AXIS = (0.0, 1.0, 0.0)
ROTOR_INERTIA_KG_M2 = 0.01
LEG_MOTOR: dict = {"max_torque": 80.0, "max_speed": 15.0, "armature": ROTOR_INERTIA_KG_M2}
WHEEL_MOTOR: dict = {"max_torque": 40.0, "max_speed": 40.0, "armature": ROTOR_INERTIA_KG_M2}


def _create_capsule(start: Vec3, end: Vec3, radius: float, color: Vec3) -> Shape:
    x0, y0, z0 = start
    x1, y1, z1 = end
    center = ((x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2)
    return Shape("capsule", (radius, dist(start, end)), center, (x0 - x1, y0 - y1, z0 - z1), color)


BASE = Link(
    "base_Link",
    # With the 10 g IMU, which sits at the link's origin, merged in.
    mass=9.595,
    com=(0.0457123, 0.0001399, -0.1638091),
    inertia=(0.1403801, 0.1109320, 0.0989665, 0.0005349, 0.0282591, -0.0000270),
    colliders=(Shape("box", (0.27, 0.26, 0.19), (0.03, 0.0, -0.072)),),
    visuals=(
        Shape("box", (0.27, 0.26, 0.19), (0.03, 0.0, -0.072), color=SHELL_COLOR),
        Shape("box", (0.2, 0.12, 0.14), (0.05, 0.0, -0.23), color=METAL_COLOR),
        Shape("box", (0.01, 0.18, 0.04), (0.165, 0.0, -0.04), color=ACCENT_COLOR),
    ),
)

LEFT_LEG = (
    Link(
        "abad_L_Link",
        hinge=Hinge("abad_L_Joint", "base_Link", (0.05556, 0.105, -0.2602), X_AXIS, (-0.38397, 1.39626), **LEG_MOTOR),
        mass=1.469,
        com=(-0.06977, 0.04479, 0.00057),
        inertia=(1555.384e-6, 2359.25e-6, 2080.92e-6, 397.78e-6, -13.10e-6, -0.98e-6),
        colliders=(Shape("cylinder", (0.05, 0.05), (0.03, 0.0, 0.0), X_AXIS),),
        visuals=(Shape("cylinder", (0.05, 0.1), (0.01, 0.0, 0.0), X_AXIS, METAL_COLOR),),
    ),
    Link(
        "hip_L_Link",
        hinge=Hinge("hip_L_Joint", "abad_L_Link", (-0.077, 0.0205, 0.0), Y_AXIS, (-1.012291, 1.396263), **LEG_MOTOR),
        mass=2.3,
        com=(-0.02869, -0.0477, -0.03992),
        inertia=(16937.28e-6, 22853.28e-6, 9334.19e-6, 1647.03e-6, -9232.53e-6, 2202.40e-6),
        colliders=(Shape("cylinder", (0.035, 0.15), (-0.10, -0.03, -0.14), (sin(0.53), 0.0, cos(0.53))),),
        visuals=(
            Shape("cylinder", (0.055, 0.12), (0.0, -0.01, 0.0), Y_AXIS, METAL_COLOR),
            _create_capsule((0.0, -0.025, 0.0), (-0.15, -0.025, -0.25981), 0.033, SHELL_COLOR),
        ),
    ),
    Link(
        "knee_L_Link",
        hinge=Hinge(
            "knee_L_Joint", "hip_L_Link", (-0.15, -0.0205, -0.25981), (0, -1, 0), (-0.872665, 1.361357), **LEG_MOTOR
        ),
        mass=1.49,
        com=(0.11913, 0.01106, -0.20363),
        inertia=(13232.8e-6, 17661.37e-6, 5016.98e-6, -435.46e-6, 6935.69e-6, 790.87e-6),
        colliders=(Shape("cylinder", (0.015, 0.26), (0.078, 0.0, -0.12), (-sin(0.55), 0.0, cos(0.55))),),
        visuals=(
            Shape("cylinder", (0.03, 0.08), (0.0, -0.004, 0.0), Y_AXIS, ACCENT_COLOR),
            _create_capsule((0.0, 0.0, 0.0), (0.15, 0.0, -0.25981), 0.018, METAL_COLOR),
        ),
    ),
    Link(
        "wheel_L_Link",
        hinge=Hinge("wheel_L_Joint", "knee_L_Link", (0.15, 0.0435, -0.25981), Y_AXIS, None, **WHEEL_MOTOR),
        mass=1.08,
        com=(0.00003, 0.00807, -0.00002),
        inertia=(5155.12e-6, 9742.72e-6, 5154.00e-6, 0.01e-6, -0.97e-6, -0.01e-6),
        colliders=(Shape("cylinder", (0.127, 0.05), (0.0, 0.00707, 0.0), Y_AXIS),),
        visuals=(
            Shape("cylinder", (0.127, 0.05), (0.0, 0.00707, 0.0), Y_AXIS, RUBBER_COLOR),
            Shape("cylinder", (0.075, 0.066), (0.0, 0.002, 0.0), Y_AXIS, SHELL_COLOR),
            Shape("box", (0.13, 0.07, 0.02), (0.0, 0.002, 0.0), color=ACCENT_COLOR),
        ),
    ),
)

# The right leg's joint angles have the opposite sign. A positive velocity rolls both wheels forward.
RIGHT_LEG = tuple(
    link.create_mirror_image("_L_", "_R_", sign) for link, sign in zip(LEFT_LEG, (-1, -1, -1, 1), strict=True)
)

TRON1 = WheeledBiped("tron1", (BASE, *LEFT_LEG, *RIGHT_LEG))
