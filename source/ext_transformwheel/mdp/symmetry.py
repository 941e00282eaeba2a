"""The mirror image and graph nodes of terms that have values for each module."""

from collections.abc import Callable, Sequence

from climblab.symmetry.layout import mirrored
from climblab.symmetry.mirror import Mirror
from ext_transformwheel.robots.transformwheel import TransformWheelRobot


def mirrored_by_module[Term](signs: Sequence[float] = (1.0,)) -> Callable[[Term], Term]:
    """Returns ``@mirrored`` for blocks of one value per module. ``signs`` has each block's sign under the mirror."""

    def build_mirror(robot: TransformWheelRobot) -> Mirror:
        return sum((Mirror.from_paired_signs((sign,) * (len(robot.module_names) // 2)) for sign in signs), Mirror())

    return mirrored(build_mirror, lambda robot: robot.module_names * len(signs))
