"""The registration data that climblab's commands need for ``Isaac-CTBC-Tron1-Navigation``."""

from __future__ import annotations

from typing import TYPE_CHECKING

from climblab import ASSETS
from climblab.registry import TaskSpec
from climblab_runtime.navigation.family import NavigationFamily

if TYPE_CHECKING:
    from climblab.evaluation.task_evaluator import TaskEvaluator
    from climblab.export.exporter import PolicyExporter


class NavigationTaskSpec(TaskSpec):
    """The spec of ``Isaac-CTBC-Tron1-Navigation``. The robot's USD file belongs to ``Isaac-CTBC-Tron1``."""

    family = NavigationFamily()
    pretrained_policy_path = ASSETS / "policies" / "ctbc_tron1_navigation"

    @property
    def evaluator(self) -> type[TaskEvaluator]:
        from .evaluation import NavigationEvaluator

        return NavigationEvaluator

    @property
    def exporter(self) -> type[PolicyExporter]:
        from .exporter import NavigationExporter

        return NavigationExporter
