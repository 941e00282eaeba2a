"""A robot family that reuses another's bundle format and scoring, with its own course."""

from climblab_runtime.robots.transformwheel.family import TransformWheelFamily


class RoverFamily(TransformWheelFamily):
    name = "rover"
    description = "rovers"
    courses = {"open_field": TransformWheelFamily.courses["flat"]}
    adjustable_fields = {"open_field": ()}
