"""The commands that run a bundle, as processes and together with ``replay``."""

import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import suppress

import pytest
from packaging.requirements import Requirement

from climblab.cli import run_command
from climblab.evaluation.logs import find_excursions
from climblab_runtime.io.log import read_log
from climblab_runtime.robots.wheeled_biped.family import WheeledBipedFamily
from helpers import PRETRAINED_BUNDLE, ROOT, build_command

TRAINED_RANGES = json.loads((PRETRAINED_BUNDLE / "manifest.json").read_text())["trained_ranges"]


@pytest.fixture(autouse=True)
def temporary_working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "expected_directory"),
    [(["deploy", PRETRAINED_BUNDLE, "--seconds", 0.1], "logs/deploy"), (["sim2sim", "--seconds", 0.1], "outputs")],
)
def test_command_writes_only_to_its_documented_directory(tmp_path, arguments, expected_directory):
    for name in ("home", "tmp", "cwd"):
        (tmp_path / name).mkdir()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": str(ROOT / "source")}
    environment |= {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    script, *options = map(str, arguments)
    result = subprocess.run(
        [sys.executable, ROOT / "scripts" / f"{script}.py", *options],
        cwd=tmp_path / "cwd",
        env=environment,
        capture_output=True,
        text=True,
    )
    if "needs OSMesa" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {tmp_path / "cwd" / expected_directory}


def test_mujoco_warnings_leave_no_file(tmp_path):
    with pytest.raises(SystemExit, match="not a usable MJCF"):
        run_command("sim2sim", ["--headless", "--mjcf", __file__])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "producer",
    [["deploy", str(PRETRAINED_BUNDLE), "--torque_cap", "50"], ["sim2sim", "--headless", "--randomize", "--handover"]],
)
def test_log_replays_to_the_targets_that_were_sent(producer, tmp_path, capsys):
    log = str(tmp_path / "run.mcap")
    run_command(producer[0], [*producer[1:], "--seconds", "1", "--log", log])
    run_command("replay", [log])
    assert float(capsys.readouterr().out.partition("differ by at most ")[2].partition(",")[0]) < 1e-3
    assert (tmp_path / "run.mcap.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="File exists"):
        run_command(producer[0], [*producer[1:], "--log", log])


def test_replay_reports_where_a_signal_leaves_the_trained_range(tmp_path):
    run_command("deploy", [str(PRETRAINED_BUNDLE), "--seconds", "1", "--log", "run.mcap"])
    recording = read_log(tmp_path / "run.mcap")
    assert not list(find_excursions(recording, WheeledBipedFamily().get_log_signals(8), TRAINED_RANGES["signals"]))
    recording.steps["speeds"][[10, 20], 7] = 80, 90
    (line,) = find_excursions(recording, WheeledBipedFamily().get_log_signals(8), TRAINED_RANGES["signals"])
    assert "speeds of wheel_R_Joint" in line and "first at 0.20 s, and furthest at 0.40 s, at 90.00" in line


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_log_of_a_stopped_or_killed_process_is_readable(tmp_path, number):
    log = tmp_path / "run.mcap"
    with subprocess.Popen(
        build_command("deploy", PRETRAINED_BUNDLE, "--seconds", 1e4, "--log", log), stderr=subprocess.PIPE
    ) as process:
        while not (log.exists() and log.stat().st_size > 30000) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        assert (b"Stopped: SIGTERM" in process.stderr.read()) == (number == signal.SIGTERM)
    if number == signal.SIGKILL:
        os.truncate(log, log.stat().st_size - 7)
    recording = read_log(log)
    assert len(recording.times) > 30 and recording.is_complete == (number == signal.SIGTERM)
    assert [text for _, text in recording.events] == ["Stopped: SIGTERM"] * recording.is_complete


@pytest.mark.parametrize("directory", [".", "source/climblab_runtime"])
def test_robot_extra_excludes_sdk_versions_with_conflicting_pins(directory):
    project = tomllib.loads((ROOT / directory / "pyproject.toml").read_text())["project"]
    (requirement,) = map(Requirement, project["optional-dependencies"]["robot"])
    assert (requirement.name, list(requirement.specifier.filter(["4.1.0", "4.1.1"]))) == ("limxsdk", ["4.1.1"])


def test_fault_check_gives_the_same_outcomes_on_two_processes(capsys):
    arguments = ["--check", "faults", "--fault", "stall", "--episodes", "2", "--torque_cap", "70"]
    outputs = []
    for job_count in ("1", "2"):
        with suppress(SystemExit):
            run_command("deploy", [str(PRETRAINED_BUNDLE), *arguments, "--jobs", job_count])
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    assert [line.split(" of ")[0] for line in outputs[0].splitlines() if "of 2:" in line] == ["stall"]
