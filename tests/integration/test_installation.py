"""The extension manifests, the imports of the command line, and ``doctor``."""

import importlib.util
import shutil
import subprocess
import sys
import tomllib

import pytest

from climblab import registry
from climblab.cli import COMMANDS, run_command
from helpers import ROOT, STEP_TASK, TRON1_TASK


@pytest.mark.parametrize("name", ["ext_ctbc", "ext_transformwheel"])
def test_extension_manifest_has_valid_module_version_and_dependencies(name):
    directory = ROOT / "source" / name
    extension = tomllib.loads((directory / "config" / "extension.toml").read_text())
    assert extension["package"]["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    (module,) = extension["python"]["module"]
    assert (directory / module["path"] / module["name"] / "__init__.py").samefile(directory / "__init__.py")
    assert all(map(importlib.util.find_spec, extension["dependencies"]))


def test_help_argument_errors_and_api_import_no_torch_scipy_or_usd():
    """Isaac Lab forbids SciPy and USD before Kit has started."""
    script = f"""
import sys
import climblab
from climblab.cli import run_command
def get_exit_code(*line):
    try:
        run_command(line[0], list(line[1:]))
    except SystemExit as error:
        return error.code
for argument in ("physics=isaacsim_physx", "--visualizer=kit"):
    assert "needs Isaac Sim" in get_exit_code("play", "--task", {TRON1_TASK!r}, argument)
for command in {COMMANDS!r}:
    assert get_exit_code(command, "--help") == 0 and "--help" in get_exit_code(command, "--no_such_option")
assert "no task" in get_exit_code("train", "--task", "Nothing")
assert all(getattr(climblab, name) for name in climblab.__all__)
loaded = [name for name in ("torch", "scipy", "pxr", "warp") if name in sys.modules]
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_doctor_reports_corrupt_bundle_and_missing_usd_file(tmp_path, monkeypatch, capsys):
    run_command("doctor", ["--physics"])
    assert capsys.readouterr().out.count("passes its test vectors") == 3
    assets = shutil.copytree(ROOT / "assets", tmp_path / "assets")
    (assets / "policies" / "ctbc_tron1" / "robot.xml").write_text("")
    (assets / "usd" / "transformwheel.usda").unlink()
    monkeypatch.setattr(registry.get_task_spec(TRON1_TASK), "pretrained_policy_path", assets / "policies/ctbc_tron1")
    monkeypatch.setattr(registry.get_task_spec(STEP_TASK), "usd_path", assets / "usd/transformwheel.usda")
    with pytest.raises(SystemExit, match="problems found: 2"):
        run_command("doctor", ["--physics"])
    policy, robot = (line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM"))
    assert "robot.xml is corrupt" in policy and "transformwheel.usda" in robot and "git restore" in robot
