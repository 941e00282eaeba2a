"""The CTBC paper's domain randomization (Table III) and noise (Table I), for training and every evaluator."""

PAYLOAD_RANGE_KG = (-0.5, 2.0)
"""Added to the base's mass."""
MAX_COM_SHIFT_M = (0.03, 0.02, 0.03)
"""Of the base's center of mass, in both directions of x, y and z."""
SCALE_RANGE = (0.8, 1.2)
"""Of each of Kp, Kd, inertia and motor torque."""
FRICTION_RANGE = (0.2, 1.6)
"""Of the robot's material."""
GROUND_FRICTION = 0.4
"""Of the ground's material. A contact has the mean of the two coefficients."""
EFFECTIVE_FRICTION_RANGE = ((FRICTION_RANGE[0] + GROUND_FRICTION) / 2, (FRICTION_RANGE[1] + GROUND_FRICTION) / 2)
"""The range of that mean."""
RESTITUTION_RANGE = (0.0, 1.0)
MAX_IMU_OFFSET_DEG = 1.2
"""The IMU's mounting error about each axis."""
MAX_JOINT_OFFSET_RAD = 0.05
"""The error of each joint's zero position."""
DELAY_RANGE_S = (0.0, 0.02)
"""From the controller to the motors."""
PUSH_INTERVAL_S = 8.0
PUSH_SPEED_M_S = 1.0
"""The largest change of velocity on each horizontal axis."""

# The half-widths of the uniform sensor noise.
GYRO_NOISE_RAD_S = 0.02
GRAVITY_NOISE = 0.05
JOINT_POS_NOISE_RAD = 0.01
JOINT_VEL_NOISE_RAD_S = 0.5
