"""Tests robot descriptions and their USD files."""

import numpy as np
import pytest
from pxr import Usd, UsdGeom, UsdValidation

from climblab import registry
from climblab.robots.usd import write_usd
from ext_ctbc.robots.tron1 import TRON1
from helpers import ROOT


def test_derived_dimensions_match_hand_computed_values():
    assert TRON1.standing_height == pytest.approx(0.2602 + 2 * 0.25981 + 0.127)
    assert TRON1.joint_mirror.signs == (-1, -1, -1, 1) * 2
    for height, hip in ((0.10, 0.273), (0.207, 0.5)):
        assert TRON1.compute_lift_angles(height) == pytest.approx(
            np.array([[0, 1, 2, 0], [0, -1, -2, 0]]) * hip, abs=3e-3
        )


def test_committed_usd_equals_the_generated_one_and_has_analytic_cylinders(tmp_path):
    write_usd(TRON1, tmp_path / "tron1.usda")
    assert (tmp_path / "tron1.usda").read_text() == (ROOT / "assets" / "usd" / "tron1.usda").read_text()
    stage = Usd.Stage.Open(str(tmp_path / "tron1.usda"))
    assert UsdGeom.Cylinder(stage.GetPrimAtPath("/tron1/wheel_L_Link/collider_0")).GetRadiusAttr().Get() == 0.127


@pytest.mark.parametrize("task", [task for task in registry.list_tasks() if registry.get_task_spec(task).usd_path])
def test_each_robot_passes_the_usd_validators(task):
    stage = Usd.Stage.Open(str(registry.get_task_spec(task).usd_path))
    validators = UsdValidation.ValidationContext(UsdValidation.ValidationRegistry().GetOrLoadAllValidators())
    assert [error.GetErrorAsString() for error in validators.Validate(stage)] == []
    stage.GetDefaultPrim().GetChildren()[-1].GetRelationship("physics:body0").SetTargets(["/missing"])
    stage.ClearDefaultPrim()
    assert validators.Validate(stage)
    stage.Reload()
