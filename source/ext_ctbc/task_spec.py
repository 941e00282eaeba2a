"""The registration data that climblab's commands need for ``Isaac-CTBC-Tron1``."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from climblab import ASSETS
from climblab.registry import PublishedResults, TaskSpec
from climblab_runtime.robots.wheeled_biped.family import WheeledBipedFamily

from .migrations import MIGRATION

if TYPE_CHECKING:
    from climblab.customizer import TaskCustomizer
    from climblab.envs.cfg import ClimbEnvCfg
    from climblab.evaluation.task_evaluator import TaskEvaluator
    from climblab.export.exporter import PolicyExporter
    from climblab.robots.description import Robot

    from .env_cfg import CtbcEnvCfg


class Tron1TaskSpec(TaskSpec):
    """The spec of ``Isaac-CTBC-Tron1``."""

    is_default = True
    family = WheeledBipedFamily()
    usd_path = ASSETS / "usd" / "tron1.usda"
    pretrained_policy_path = ASSETS / "policies" / "ctbc_tron1"
    migration = MIGRATION
    # The paper's Table IV.
    published_results = PublishedResults(
        label="CTBC paper (Isaac Gym, its own criterion)",
        success_pct={
            "ctbc": {8: 100, 10: 100, 12: 100, 15: 98, 18: 96, 20: 86, 22: 70},
            "without_feedforward": {8: 96, 10: 96, 12: 96, 15: 92, 18: 80, 20: 58, 22: 38},
            "without_trigger": {8: 62, 10: 60, 12: 56, 15: 46, 18: 18, 20: 2, 22: 0},
            "without_both": {8: 46, 10: 34, 12: 28, 15: 8, 18: 4, 20: 0, 22: 0},
        },
    )

    def get_family(self, env_cfg: ClimbEnvCfg) -> WheeledBipedFamily:
        from .robots.task_scale import compute_task_scale
        from .robots.wheeled_biped import WheeledBiped

        biped = WheeledBiped.from_json(cast("CtbcEnvCfg", env_cfg).biped)
        return self.family.create_scaled_family(compute_task_scale(biped))

    @property
    def robot(self) -> Robot:
        from .robots.tron1 import TRON1

        return TRON1

    @property
    def evaluator(self) -> type[TaskEvaluator]:
        from .evaluation import StairEvaluator

        return StairEvaluator

    @property
    def exporter(self) -> type[PolicyExporter]:
        from .export.exporter import Tron1Exporter

        return Tron1Exporter

    @property
    def customizer(self) -> TaskCustomizer:
        from .customizer import CtbcCustomizer

        return CtbcCustomizer()
