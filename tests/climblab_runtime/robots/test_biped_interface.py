"""Validation of a wheeled biped's manifest."""

import json

import pytest

from climblab_runtime.errors import InputError
from climblab_runtime.robots.wheeled_biped.bundle import load_interface
from helpers import PRETRAINED_BUNDLE


@pytest.mark.parametrize("count", [0, 4, 8])
def test_leg_radii_of_the_wrong_length_are_refused(tmp_path, count):
    manifest = json.loads((PRETRAINED_BUNDLE / "manifest.json").read_text())
    hold = {"rolling_radii": [0.1, 0.1], "leg_radii": [0.05] * count, "includes_legs": True}
    manifest["interface"]["position_hold"] = hold
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"leg_radii must have 6 values, not {count}"):
        load_interface(tmp_path)
