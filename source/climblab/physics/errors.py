"""The error for a scene that ``mujoco_cpu`` cannot simulate."""

from climblab_runtime.errors import InputError


def make_unsupported_error(feature: str) -> InputError:
    """Returns an error that names ``feature`` and the backends to use instead."""
    return InputError(f"physics=mujoco_cpu does not support {feature}; use newton_mjwarp or ovphysx.")
