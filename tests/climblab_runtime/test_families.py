"""Robot families are found through their entry-point group."""

import pytest

from climblab_runtime.errors import InputError
from climblab_runtime.families import get_robot_family, load_robot_families

THIRD_PARTY_MODULE = """
from climblab_runtime.robots.transformwheel.family import TransformWheelFamily

class RoverFamily(TransformWheelFamily):
    name = "rover"
"""


def test_another_package_registers_a_family(tmp_path, monkeypatch, request):
    with pytest.raises(InputError, match="robot family 'rover'"):
        get_robot_family("rover")
    (tmp_path / "rover_family.py").write_text(THIRD_PARTY_MODULE)
    metadata_directory = tmp_path / "rover-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: rover\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text("[climblab.robot_families]\nrover = rover_family:RoverFamily")
    monkeypatch.syspath_prepend(tmp_path)
    load_robot_families.cache_clear()
    request.addfinalizer(load_robot_families.cache_clear)
    assert type(get_robot_family("rover")).__name__ == "RoverFamily"
    assert {"biped", "transformwheel"} < load_robot_families().keys()
