"""The settings of a simulated camera. Configs import this module, so it must not import SciPy."""

from dataclasses import dataclass


@dataclass
class CameraErrors:
    """How a simulated camera differs from an exact one."""

    noise_scale: float = 1.0
    """The factor on the depth noise and on the probabilities of holes."""
    mount_error_deg: tuple[float, float] = (0.0, 2.0)
    """The range of the angle by which each camera is rotated, about a random axis."""
    latency_steps: tuple[int, int] = (1, 4)
    """The range of an image's age, in low-level policy steps."""
