"""Registers the robot, evaluator and exporter of ``Isaac-TransformWheel-Step`` with climblab's commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from climblab import ASSETS
from climblab.registry import TaskSpec
from climblab_runtime.robots.transformwheel.family import TransformWheelFamily

from .migrations import MIGRATION

if TYPE_CHECKING:
    from climblab.customizer import TaskCustomizer
    from climblab.evaluation.task_evaluator import TaskEvaluator
    from climblab.export.exporter import PolicyExporter
    from climblab.robots.description import Robot


class StepTaskSpec(TaskSpec):
    """The spec of ``Isaac-TransformWheel-Step``."""

    family = TransformWheelFamily()
    usd_path = ASSETS / "usd" / "transformwheel.usda"
    pretrained_policy_path = ASSETS / "policies" / "transformwheel_step"
    migration = MIGRATION

    @property
    def robot(self) -> Robot:
        """The four-module robot."""
        from .robots.transformwheel import ROBOT

        return ROBOT

    @property
    def evaluator(self) -> type[TaskEvaluator]:
        """The class that runs the step trials."""
        from .evaluation import StepEvaluator

        return StepEvaluator

    @property
    def exporter(self) -> type[PolicyExporter]:
        """The class that exports a network from sensor readings to torques."""
        from .export.exporter import StepExporter

        return StepExporter

    @property
    def customizer(self) -> TaskCustomizer:
        """The object that applies ``--robot`` and ``--fine_tune``."""
        from .customizer import StepCustomizer

        return StepCustomizer()
