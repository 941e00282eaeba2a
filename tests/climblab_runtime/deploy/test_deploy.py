"""The deploy command on the simulated robot: rehearsals and checks."""

import json
import sys
from collections import Counter

import numpy as np
import pytest

from climblab_runtime.deploy import control_loop, fault_injection
from climblab_runtime.deploy.signs import find_sign_errors
from climblab_runtime.deploy.simulated import SimulatedInterface
from climblab_runtime.interfaces import CommandSource
from climblab_runtime.io.log import read_log
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from climblab_runtime.sim.world import load_robot
from helpers import PRETRAINED_BUNDLE, run_deploy_command

BUNDLE = load_verified_bundle(PRETRAINED_BUNDLE)
TRAINED_RANGES = json.loads((PRETRAINED_BUNDLE / "manifest.json").read_text())["trained_ranges"]


@pytest.fixture(autouse=True)
def short_phases(monkeypatch, tmp_path):
    monkeypatch.setattr(control_loop, "RAMP_DURATION_S", 0.2)
    monkeypatch.setattr(control_loop, "DAMPING_DURATION_S", 0.02)
    monkeypatch.chdir(tmp_path)


def run_deploy(*arguments):
    run_deploy_command(PRETRAINED_BUNDLE, *arguments)


def write_script(tmp_path, *events):
    (tmp_path / "script.yaml").write_text(f"events: [{', '.join(events)}]")
    return tmp_path / "script.yaml"


def create_robot(controller):
    return SimulatedInterface(load_robot(PRETRAINED_BUNDLE / "robot.xml"), controller, stick=0.0)


def test_simulated_run_crosses_a_terrain_through_a_gamepad_gap_and_a_stall(tmp_path, capsys):
    (tmp_path / "stairs.yaml").write_text("sections: [flight: {rise: 10 cm, tread: 35 cm, count: 2}]")
    script = write_script(
        tmp_path,
        "{at: 0 s, fault: gamepad_gap, duration: 0.8 s}",
        "{at: 2.8 s, fault: stall, duration: 24 ms}",
    )
    run_deploy("--terrain", "stairs.yaml", "--script", script, "--seconds", 8, "--log", "run.mcap")
    output = capsys.readouterr().out
    assert output.startswith("SIMULATED robot")
    assert "the velocity command is lost" in output
    assert "The simulated robot crossed" in output
    assert np.diff(read_log(tmp_path / "run.mcap").times).max() > 0.024


def test_simulated_run_reports_a_fall_under_a_torque_cap():
    with pytest.raises(SystemExit, match=r"tilted by|robot fell"):
        run_deploy("--torque_cap", 5, "--seconds", 3)


def test_script_sets_the_controls_at_their_times(tmp_path, capsys):
    script = write_script(tmp_path, "{at: 0.4 s, stop: true}", "{at: 0.2 s, forward: -0.5, turn: 1}")
    run_deploy("--script", script, "--log", "run.mcap")
    commands = read_log(tmp_path / "run.mcap").steps["command"]
    assert len(commands) == 20
    assert np.sign(commands[:, 0]).tolist() == [1] * 10 + [-1] * 10
    assert commands[-1, 2] == TRAINED_RANGES["yaw_rate_rad_s"][1]
    assert "the operator stopped it" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("event", "expected_message"),
    [
        ("{at: 1 s}", "an event needs"),
        ("{at: 1, forward: 1}", "events.0.at"),
        ("{at: 1 s, fault: stall}", "duration is required"),
        ("{at: 1 s, fault: fire}", "gamepad_gap"),
    ],
)
def test_invalid_script_is_refused(tmp_path, event, expected_message):
    with pytest.raises(SystemExit, match=expected_message):
        run_deploy("--script", write_script(tmp_path, event))
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--address", ""], "must be an IPv4 address, not ''"),
        (["--address", "127.0.0.1", "--terrain", "stairs.yaml"], "--terrain is for the simulated robot"),
        (["--address", "127.0.0.1", "--check", "faults"], "does not take --address"),
        (["--episodes", "3"], "--episodes needs --check faults"),
        (["--check", "timing", "--socket", "robot.sock"], "does not take --socket"),
        (["--jobs", "2"], "--jobs needs --check faults"),
        (["--check", "limits", "--fault", "stall"], "--fault needs --check faults"),
    ],
)
def test_invalid_arguments_are_refused(monkeypatch, arguments, expected_message):
    monkeypatch.setitem(sys.modules, "limxsdk.robot", None)
    with pytest.raises(SystemExit, match=expected_message):
        run_deploy(*arguments)


@pytest.mark.slow
def test_fault_check_tolerates_gaps_and_stalls_and_damps_on_lost_sensing(monkeypatch, capsys):
    # Whether the robot stays upright depends on the policy, and takes the full sample to measure.
    scenarios = [
        scenario._replace(min_upright_pct=0.0, duration_range_s=tuple(np.minimum(scenario.duration_range_s, 1.0)))
        for scenario in fault_injection.FAULT_SCENARIOS
    ]
    monkeypatch.setattr("climblab_runtime.deploy.deployment.FAULT_SCENARIOS", scenarios)
    monkeypatch.setattr(fault_injection, "RECOVERY_DURATION_S", 0.3)
    run_deploy("--check", "faults", "--episodes", 2, "--jobs", 1)
    rows = [line for line in capsys.readouterr().out.splitlines() if "of 2:" in line]
    assert ["damped" in row for row in rows] == [False] * 3 + [True] * 4


def test_single_fault_ends_in_the_same_state_as_in_a_full_run(monkeypatch):
    run_scenario = fault_injection._run_scenario

    def get_final_state(loop, scenario, duration):
        run_scenario(loop, scenario._replace(detection_delay_s=None), duration / 100)
        return duration, loop.robot.robot.data.qpos.tobytes()

    monkeypatch.setattr(fault_injection, "_run_scenario", get_final_state)
    monkeypatch.setattr(fault_injection, "FAULT_TIME_RANGE_S", (0.05, 0.1))
    monkeypatch.setattr(fault_injection, "RECOVERY_DURATION_S", 0.04)
    injector = fault_injection.FaultInjector(PRETRAINED_BUNDLE)
    scenarios = fault_injection.FAULT_SCENARIOS
    gap = scenarios[1]
    expected = {gap: injector.measure_scenarios(scenarios, 2)[gap]}
    assert injector.measure_scenarios(scenarios, 2, fault="gamepad_gap") == expected


@pytest.mark.parametrize(
    ("fallen_indices", "expected_indices"), [({1, 3}, [0, 2, 4]), (set(range(9)), [3, 4, 5])], ids=["some", "all"]
)
def test_episode_that_falls_before_the_fault_is_replaced(monkeypatch, fallen_indices, expected_indices):
    def run_episode(self, scenarios, max_outage_s, fault, index):
        return index not in fallen_indices, {"scenario": index}

    monkeypatch.setattr(fault_injection.FaultInjector, "_run_fault_episode", run_episode)
    results = fault_injection.FaultInjector(PRETRAINED_BUNDLE).measure_scenarios([], 3)
    assert list(results["scenario"].elements()) == expected_indices


def test_fault_check_reports_each_unmet_requirement():
    _, gap, stall, nan_reading, *_ = fault_injection.FAULT_SCENARIOS
    results = {
        gap: Counter(upright=189, fell=11),
        stall: Counter(upright=190, fell=9, damped=1),
        nan_reading: Counter({"damped": 199, "not damped": 1}),
    }
    assert list(fault_injection.find_violations(results)) == [
        "gamepad gap of 0.6 to 10 s: upright in 189 of 200, under 95 %",
        "stall of 24 ms: damped in 1 of 200, expected 0",
        "NaN reading: damped in 199 of 200, expected 200",
    ]


@pytest.mark.slow
def test_policy_recovers_from_the_start_tilt_limit_but_not_from_55_degrees(monkeypatch):
    monkeypatch.setattr(fault_injection, "START_TILTS_DEG", (fault_injection.MAX_START_TILT_DEG, 55.0))
    injector = fault_injection.FaultInjector(PRETRAINED_BUNDLE)
    at_limit, beyond_limit = injector.measure_start_tilts(3).values()
    assert at_limit["upright"] == 3
    assert beyond_limit["fell"] > 0


def test_another_program_can_tick_the_loop_with_a_failing_command_source():
    class FailingSource(CommandSource):
        def get_command(self, state, now):
            raise RuntimeError("no planner")

    controller = Controller(BUNDLE)
    robot = create_robot(controller)
    messages = []
    loop = control_loop.ControlLoop(controller, robot, FailingSource(), TRAINED_RANGES, print_status=messages.append)
    while robot.get_time() < 3.0:
        robot.sleep_until(robot.get_time() + controller.period)
        loop.tick()
    assert loop.phase is control_loop.Phase.RUNNING
    assert "RuntimeError: no planner" in messages[-1]


def test_sign_check_says_that_it_is_simulated(capsys):
    run_deploy("--check", "signs")
    assert capsys.readouterr().out.endswith("The simulated robot passed, which says nothing about a real one.\n")


@pytest.mark.parametrize(
    ("name", "corrupt", "expected_errors"),
    [
        ("angles", lambda values: values * [1, 1, 1, 1, 1, -1, 1, 1], ["hip_R_Joint reads backwards"]),
        (
            "angles",
            lambda values: values[[0, 1, 2, 7, 4, 5, 6, 3]],
            ["wheel_R_Joint moved instead of wheel_L", "wheel_L_Joint moved"],
        ),
        ("speeds", lambda values: values * [1, 1, 1, -1, 1, 1, 1, 1], ["speed of wheel_L_Joint disagrees"]),
        ("gyro", lambda values: values * [1, 1, -1], ["the gyro's z reads backwards"]),
        ("gravity", lambda values: values * [-1, 1, 1], ["attitude disagrees with the gyro's y"]),
    ],
)
def test_sign_check_names_the_miswired_channel(monkeypatch, name, corrupt, expected_errors):
    monkeypatch.setattr("climblab_runtime.deploy.signs.PAUSE_DURATION_S", 0.01)
    robot = create_robot(Controller(BUNDLE))
    read = robot.robot.read_sensors
    robot.robot.read_sensors = lambda: read()._replace(**{name: corrupt(getattr(read(), name))})
    errors = list(find_sign_errors(robot, robot.robot.model, BUNDLE.params.joint_names, lambda text: None))
    assert all(expected in error for expected, error in zip(expected_errors, errors, strict=True))
