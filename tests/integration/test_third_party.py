"""A package outside the repository registers a task and a robot family through its entry points."""

import os
import shutil

import pytest

from climblab.rl import checkpoint
from helpers import ROOT, TRON1_TASK, run_script

TASK = "Acme-Rover"
ENTRY_POINTS = """
[isaaclab.tasks]
ext_rover = ext_rover

[climblab.robot_families]
rover = ext_rover.family:RoverFamily
"""


@pytest.fixture
def run_with_package(tmp_path):
    """Installs ``examples/ext_rover`` in ``tmp_path``, and returns a function that runs a command there."""
    shutil.copytree(ROOT / "tests" / "examples" / "ext_rover", tmp_path / "ext_rover")
    metadata_directory = tmp_path / "ext_rover-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Name: ext-rover\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text(ENTRY_POINTS)
    python_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def run_command(*arguments):
        return run_script(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": python_path})

    return run_command


def test_outside_task_learns_to_drive_on_mujoco_cpu(run_with_package, tmp_path):
    assert "rover.usda" in run_with_package("make_assets", "--task", TASK).stdout
    process = run_with_package("train", "--task", TASK, "physics=mujoco_cpu")
    assert process.returncode == 0, process.stderr
    run_info = checkpoint.load(next(tmp_path.glob("logs/rsl_rl/rover/*/model_20.pt")))["infos"]
    assert (run_info["task"], run_info["physics"]) == (TASK, "mujoco_cpu")
    first_speed, last_speed = (float(text.partition("/s")[0]) for text in process.stdout.split("reward ")[1:])
    assert abs(first_speed) < 0.1 and last_speed > 0.25


def test_outside_family_is_found_and_changes_no_default(run_with_package):
    help_text = " ".join(run_with_package("sim2sim", "--help").stdout.split())
    assert "rover: open_field;" in help_text
    assert f"(default: {TRON1_TASK})" in help_text.replace("- ", "-")
    assert f"{TASK} has no pretrained policy" in run_with_package("sim2sim", "--task", TASK).stderr
