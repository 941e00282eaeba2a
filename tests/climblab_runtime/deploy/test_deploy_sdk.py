"""The deploy command with ``--address``, against a stand-in for LimX's SDK."""

import functools
import json
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from climblab_runtime.deploy import control_loop, deployment, limx, timing
from climblab_runtime.deploy.client import COMMAND_REQUEST
from climblab_runtime.io.log import read_log
from climblab_runtime.io.manifest import compute_sha256
from climblab_runtime.readings import Readings
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.controller import Controller
from climblab_runtime.robots.wheeled_biped.replay import load_verified_bundle
from helpers import PRETRAINED_BUNDLE, ROOT, run_deploy_command
from limx_sdk_stand_in import CIRCLE, CROSS, L1, L2, R1, R2, SQUARE, TICK_S, TRIANGLE, StandInSdk

START_TIME_S = 0.7
RAMP_DURATION_S = 0.1
POLICY_TIME_S = START_TIME_S + RAMP_DURATION_S
FAULT_TIME_S = 1.0
MAX_OUTAGE_S = 0.2
TORQUE_LIMITS_NM = np.array([80, 80, 80, 40] * 2)
UNTRAINED_FORMAT_1_BUNDLE = ROOT / "tests" / "fixtures" / "format_1" / "tron1_bundle"
load_cached_bundle = functools.cache(load_verified_bundle)


def edit_manifest(directory, edit):
    manifest = json.loads((directory / "manifest.json").read_text())
    edit(manifest)
    (directory / "manifest.json").write_text(json.dumps(manifest))


def edit_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def compute_quaternion(roll_deg):
    return Rotation.from_euler("x", roll_deg, degrees=True).as_quat(scalar_first=True).tolist()


@pytest.fixture(scope="module")
def qualified_bundle(tmp_path_factory):
    """The pretrained bundle with a recorded qualification, fixed command ranges and no position hold."""
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path_factory.mktemp("deploy") / "bundle")

    def edit(manifest):
        manifest["qualification"] = {"passed": True, "measurements": []}
        manifest["trained_ranges"] |= {"speed_m_s": [-0.5, 1.0], "yaw_rate_rad_s": [-0.4, 0.4]}
        manifest["interface"].pop("position_hold", None)

    edit_manifest(directory, edit)
    return directory


@pytest.fixture
def editable_bundle(qualified_bundle, tmp_path):
    return shutil.copytree(qualified_bundle, tmp_path / "bundle")


@pytest.fixture
def sdk(monkeypatch):
    """A calibrated robot whose operator starts it at START_TIME_S and then holds the dead-man button."""
    sdk = StandInSdk()
    for module in ("limxsdk", "limxsdk.robot", "limxsdk.datatypes"):
        monkeypatch.setitem(sys.modules, module, sdk)
    monkeypatch.setattr(limx, "time", sdk)
    monkeypatch.setattr(os, "environ", {key: value for key, value in os.environ.items() if key != "ROBOT_TYPE"})
    sdk.scheduler_policies = []
    monkeypatch.setattr(os, "sched_setscheduler", lambda pid, policy, _: sdk.scheduler_policies.append(policy))
    monkeypatch.setattr(control_loop, "RAMP_DURATION_S", RAMP_DURATION_S)
    monkeypatch.setattr(control_loop, "DAMPING_DURATION_S", 0.02)
    monkeypatch.setattr(timing, "RATE_WINDOW_STEPS", 20)
    monkeypatch.setattr(deployment, "load_verified_bundle", load_cached_bundle)
    sdk.schedule(0.0, lambda: sdk.send_diagnostic("calibration"))
    sdk.schedule(START_TIME_S, buttons={L1, TRIANGLE})
    sdk.schedule(START_TIME_S + 0.05, buttons={L2})
    return sdk


@pytest.fixture
def deploy(sdk, qualified_bundle, tmp_path):
    """Runs the command, and returns its error message, or an empty string if it succeeded."""

    def run_deploy(*arguments, bundle=qualified_bundle, seconds=0.6):
        options = ["--address", "127.0.0.1", "--seconds", str(seconds), "--log", str(tmp_path / "run.mcap")]
        try:
            run_deploy_command(bundle, *options, *arguments)
        except SystemExit as error:
            return str(error)
        return ""

    return run_deploy


def get_damping_time(sdk):
    """Also asserts that damping, once begun, is all that is sent."""
    index = next(index for index, command in enumerate(sdk.commands) if command.is_damping)
    assert len(sdk.commands) - index >= 10
    assert all(command.is_damping for command in sdk.commands[index:])
    return sdk.commands[index].time


def read_velocity_commands(tmp_path):
    return read_log(tmp_path / "run.mcap").steps["command"]


def test_normal_run_ramps_drives_and_damps(sdk, deploy, tmp_path, capsys):
    crouch_angles = [0.1, 0.6, 1.2, 50, -0.1, -0.6, -1.2, 50]
    sdk.angles = crouch_angles
    sdk.quat = Rotation.from_euler("xyz", [0.1, -0.05, 1.9]).as_quat(scalar_first=True).tolist()
    assert deploy() == ""
    first = sdk.commands[0]
    assert first.time == pytest.approx(START_TIME_S + TICK_S)
    assert np.delete(first.message.q, [3, 7]) == pytest.approx(np.delete(crouch_angles, [3, 7]), abs=0.03)
    assert (first.message.Kp, first.message.Kd) == ([42, 42, 42, 0] * 2, [2.5, 2.5, 2.5, 0.8] * 2)
    assert get_damping_time(sdk) == pytest.approx(POLICY_TIME_S + 0.6, abs=3 * TICK_S)
    steps = read_log(tmp_path / "run.mcap").steps
    assert steps["gravity"][0] == pytest.approx([-0.04998, -0.09971, -0.99376], abs=1e-5)
    assert (sdk.robot_type, sdk.scheduler_policies) == ("WF_TRON1A", [os.SCHED_RR, os.SCHED_OTHER])
    output = capsys.readouterr().out
    assert "without the position hold" in output
    assert "SIMULATED" not in output


def test_torque_cap_limits_every_command(sdk, deploy):
    sdk.angles = [0.1, 0.6, 1.2, 50, -0.1, -0.6, -1.2, 50]
    sdk.speeds = [0, 0, 0, 45.0] * 2
    assert deploy("--torque_cap", "10") == ""
    assert np.max([np.abs(command.torque) / TORQUE_LIMITS_NM for command in sdk.commands]) == pytest.approx(0.1)


@pytest.mark.parametrize("arguments", [["--dry_run"], ["--check", "timing"]])
def test_read_only_modes_run_the_policy_and_send_nothing(sdk, deploy, tmp_path, arguments):
    assert deploy(*arguments) == ""
    assert len(read_velocity_commands(tmp_path)) == 30
    assert sdk.commands == []


def raise_signal(number):
    return lambda sdk: {"action": lambda: signal.raise_signal(number)}


def send_diagnostic(*arguments):
    return lambda sdk: {"action": lambda: sdk.send_diagnostic(*arguments)}


def set_attributes(**attributes):
    return lambda sdk: attributes


DAMPING_FAULTS = {
    "NaN speed": (set_attributes(speeds=[0, np.nan, *[0] * 6]), "not finite: speeds", 0.0),
    "infinite gyro": (set_attributes(gyro=[np.inf, 0, 0]), "not finite: gyro", 0.0),
    "implausible angle": (set_attributes(angles=[0, 0, 100, *[0] * 5]), "not finite: angles", 0.0),
    "zero quaternion": (set_attributes(quat=[0.0] * 4), "not finite: gravity", 0.0),
    "tilt": (set_attributes(quat=compute_quaternion(64)), "tilted by 64 degrees", 0.0),
    "silent IMU": (set_attributes(silent_topics={"ImuData"}), "from the IMU for 20", MAX_OUTAGE_S - TICK_S),
    "frozen joints": (set_attributes(frozen_topics={"RobotState"}), "from the joints for 20", MAX_OUTAGE_S),
    "long stall": (lambda sdk: {"action": lambda: sdk.stall_process(0.3)}, " 302 ms", 0.3),
    "blocked publish": (set_attributes(publish_block_s=0.3), " 300 ms", 0.3),
    "failed publish": (set_attributes(publish_succeeds=False), "publishRobotCmd failed", 0.0),
    "IMU diagnostic": (send_diagnostic("imu", 2, 7), "imu fault: code 7", 0.0),
    "EtherCAT diagnostic": (send_diagnostic("ethercat", 3), "ethercat fault", 0.0),
    "lost calibration": (send_diagnostic("calibration", 0, 1), "calibrated", 0.0),
    "exception": (lambda sdk: {"action": lambda: 1 / 0}, "ZeroDivisionError", 0.0),
    "SystemExit": (lambda sdk: {"action": lambda: sys.exit(3)}, "SystemExit: 3", 0.0),
    **{
        name: (raise_signal(getattr(signal, name)), name, 0.0)
        for name in ("SIGINT", "SIGTERM", "SIGQUIT", "SIGTSTP", "SIGHUP")
    },
    "L1 and cross": (set_attributes(buttons={L1, CROSS, L2}), "", 0.0),
    "L1 and square": (set_attributes(buttons={L1, SQUARE}), "", 0.0),
    "stop between ticks": (lambda sdk: {"action": lambda: sdk.send_gamepad_message({L1, CROSS})}, "", 0.0),
}


@pytest.fixture
def ignored_signals():
    """Makes a signal that the command fails to handle a failed test instead of the end of pytest."""
    numbers = (signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP, signal.SIGHUP)
    previous_handlers = {number: signal.signal(number, lambda *_: None) for number in numbers}
    yield
    for number, handler in previous_handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("name", "fault_time"),
    [*((name, FAULT_TIME_S) for name in DAMPING_FAULTS), *((name, 0.76) for name in ("NaN speed", "L1 and cross"))],
)
def test_fault_causes_damping_within_two_ticks_of_detection(sdk, deploy, ignored_signals, name, fault_time):
    create_action, expected_message, detection_delay = DAMPING_FAULTS[name]
    sdk.schedule(fault_time, **create_action(sdk))
    message = deploy()
    assert expected_message in message if expected_message else message == ""
    assert -1e-6 <= get_damping_time(sdk) - fault_time - detection_delay <= 2 * TICK_S + 1e-6
    assert all(command.is_finite for command in sdk.commands)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_policy_output_causes_damping(sdk, deploy, qualified_bundle, monkeypatch, value):
    bundle = replace(load_cached_bundle(qualified_bundle), policy=lambda inputs: np.full(8, value))
    monkeypatch.setattr(deployment, "load_verified_bundle", lambda directory: bundle)
    assert "a motor command was not finite" in deploy()
    assert get_damping_time(sdk) <= POLICY_TIME_S + 3 * TICK_S
    assert all(command.is_finite for command in sdk.commands)


def test_system_exit_during_a_tick_causes_damping(sdk, deploy, monkeypatch):
    monkeypatch.setattr(deployment.GamepadCommandSource, "get_command", lambda *_: sys.exit(3))
    assert "SystemExit: 3" in deploy()
    assert get_damping_time(sdk) <= POLICY_TIME_S + 3 * TICK_S


def test_watchdog_damps_while_the_control_loop_hangs(sdk, deploy):
    was_damped_during_hang = []

    def hang():
        sdk.now += 0.3
        deadline = time.monotonic() + 5
        while not sdk.commands[-1].is_damping and time.monotonic() < deadline:
            time.sleep(TICK_S)
        was_damped_during_hang.append(sdk.commands[-1].is_damping)

    sdk.schedule(FAULT_TIME_S, hang)
    assert "the control loop stalled" in deploy()
    assert was_damped_during_hang == [True]


TOLERATED_FAULTS = {
    "24 ms stall": lambda sdk: {"action": lambda: sdk.stall_process(0.024)},
    "190 ms stall": lambda sdk: {"action": lambda: sdk.stall_process(0.19)},
    "briefly silent IMU": set_attributes(silent_topics={"ImuData"}),
    "IMU warning": send_diagnostic("imu", 1),
    "other diagnostic": send_diagnostic("battery", 2),
    "other buttons": set_attributes(buttons={L2, CROSS, SQUARE, CIRCLE, R1}),
    "NaN stick": set_attributes(axes=[np.nan] * 4),
}


@pytest.mark.parametrize("name", TOLERATED_FAULTS)
def test_tolerated_fault_causes_no_damping(sdk, deploy, name):
    sdk.schedule(FAULT_TIME_S, **TOLERATED_FAULTS[name](sdk))
    sdk.schedule(FAULT_TIME_S + 0.19, silent_topics=set())
    assert deploy() == ""
    assert get_damping_time(sdk) > POLICY_TIME_S + 0.59


def test_policy_pauses_on_stale_readings_and_does_not_catch_up(sdk, deploy, tmp_path):
    sdk.schedule(FAULT_TIME_S, silent_topics={"ImuData"})
    sdk.schedule(FAULT_TIME_S + 0.15, silent_topics=set())
    assert deploy() == ""
    intervals = np.diff(read_log(tmp_path / "run.mcap").times)
    assert intervals.max() > 0.12
    assert intervals.min() > 0.0075


def test_policy_starts_without_state_from_the_rate_measurement(sdk, deploy, tmp_path):
    assert deploy(seconds=0.1) == ""
    assert not read_log(tmp_path / "run.mcap").steps["last_action"][0].any()


def test_first_policy_step_fills_the_history_after_stale_readings(sdk, deploy, tmp_path, monkeypatch):
    def silence_imu(robot):
        sdk.silent_topics = {"ImuData"}
        sdk.stall_process(0.03)

    # Called when the policy takes over, so ticks without a policy step precede the first one.
    monkeypatch.setattr(limx.LimxInterface, "release_support", silence_imu)
    sdk.schedule(POLICY_TIME_S + 0.05, silent_topics=set())
    assert deploy(seconds=0.1) == ""
    at_rest = Readings(np.zeros(3), np.array([0.0, 0.0, -1.0]), np.zeros(8), np.zeros(8))
    expected_targets = Controller(load_cached_bundle(PRETRAINED_BUNDLE)).step_policy(at_rest, np.zeros(3)).targets
    assert read_log(tmp_path / "run.mcap").steps["targets"][0] == pytest.approx(expected_targets, abs=1e-5)


def test_command_over_the_torque_limit_is_replaced_by_damping(sdk, deploy, monkeypatch):
    hold = Controller.hold_action
    monkeypatch.setattr(
        Controller, "hold_action", lambda *arguments: hold(*arguments)._replace(torque=np.full(8, 200.0))
    )
    assert "over the torque limit" in deploy()
    assert all((np.abs(command.torque) <= TORQUE_LIMITS_NM).all() for command in sdk.commands)


def test_sighup_is_ignored_under_nohup(sdk, deploy, ignored_signals):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sdk.schedule(FAULT_TIME_S, lambda: signal.raise_signal(signal.SIGHUP))
    assert deploy() == ""


@pytest.mark.parametrize("buttons", [{TRIANGLE}, {L1}])
def test_start_needs_both_buttons(sdk, deploy, buttons):
    sdk.schedule(START_TIME_S, buttons=buttons)
    sdk.schedule(1.0, buttons={L1, SQUARE})
    assert (deploy(), sdk.commands) == ("", [])


def test_gamepad_gap_zeroes_the_command_until_messages_return(sdk, deploy, tmp_path, capsys):
    sdk.axes = [0, 1, 0, 0]
    sdk.schedule(POLICY_TIME_S + 0.1, silent_topics={"SensorJoy"})
    sdk.schedule(POLICY_TIME_S + 1.0, silent_topics=set())
    assert deploy(seconds=1.2) == ""
    speeds = read_velocity_commands(tmp_path)[:, 0]
    assert (set(speeds[:29]), set(speeds[31:49]), set(speeds[51:])) == ({1.0}, {0.0}, {1.0})
    assert capsys.readouterr().out.count("the velocity command is lost") == 1


@pytest.mark.parametrize(
    ("buttons", "axes", "expected_command"),
    [({L1}, [0, 1, 1], [0, 0, 0]), ({L2}, [1, 9, -9], [1, 0, -0.4]), ({L2}, [0, -1, 0.03], [-0.5, 0, 0])],
)
def test_sticks_need_l2_and_are_clipped_to_trained_ranges(sdk, deploy, tmp_path, buttons, axes, expected_command):
    sdk.schedule(START_TIME_S + 0.06, buttons=buttons, axes=axes)
    assert deploy(seconds=0.1) == ""
    assert np.unique(read_velocity_commands(tmp_path), axis=0).tolist() == [expected_command]


def test_edits_of_params_are_applied_and_reported(sdk, deploy, editable_bundle, tmp_path, capsys):
    scale = load_cached_bundle(PRETRAINED_BUNDLE).params.user_cmd_scales.lin_vel_x
    edit_file(editable_bundle / "params.yaml", f"lin_vel_x: {scale}", "lin_vel_x: 0.4")
    edit_file(editable_bundle / "params.yaml", "roll: 0.0", "roll: 0.1")
    sdk.axes = [0, 1, 0]
    assert deploy(bundle=editable_bundle, seconds=0.1) == ""
    assert set(read_velocity_commands(tmp_path)[:, 0]) == {0.2}
    assert "offset.roll rotates the IMU's readings by 0.1 rad about z (yaw)" in capsys.readouterr().out


def test_position_hold_opposes_wheel_travel_and_is_logged(sdk, deploy, editable_bundle, tmp_path, capsys):
    hold = {"rolling_radii": [0.1, 0.1], "gain": 1.5, "settling_time": 0.1}
    edit_manifest(editable_bundle, lambda manifest: manifest["interface"].update(position_hold=hold))
    sdk.schedule(POLICY_TIME_S + 0.3, angles=[0, 0, 0, 0.5] * 2)
    assert deploy(bundle=editable_bundle) == ""
    assert read_velocity_commands(tmp_path)[-1] == pytest.approx([-1.5 * 0.05, 0, 0])
    assert "position hold" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("create_action", "expected_output"),
    [
        (send_diagnostic("calibration", 0, 1), "Not starting: the robot does not report that it is calibrated"),
        (set_attributes(quat=compute_quaternion(12)), "Not starting: the robot is tilted by 12 degrees"),
        (set_attributes(oversleep_s=0.022), "Hz instead of 50: this machine is too slow or busy"),
        (set_attributes(oversleep_s=0.004), "the control loop runs at 250 Hz instead of 500"),
        (set_attributes(buttons={L1, TRIANGLE}), "press L1 and triangle"),
    ],
    ids=["not calibrated", "tilted", "slow policy", "skipped ticks", "buttons stuck"],
)
def test_refused_start_sends_nothing(sdk, deploy, capsys, create_action, expected_output):
    sdk.schedule(0.0, **create_action(sdk))
    sdk.schedule(1.0, buttons={L1, SQUARE})
    assert (deploy(), sdk.commands) == ("", [])
    assert expected_output in capsys.readouterr().out


def test_policy_waits_in_the_standing_pose_until_the_robot_is_upright(sdk, deploy, tmp_path, capsys):
    sdk.schedule(START_TIME_S + 0.05, quat=compute_quaternion(15))
    sdk.schedule(POLICY_TIME_S + 0.3, quat=compute_quaternion(8))
    assert deploy(seconds=0.1) == ""
    assert get_damping_time(sdk) == pytest.approx(POLICY_TIME_S + 0.3 + 0.1, abs=3 * TICK_S)
    assert read_log(tmp_path / "run.mcap").steps["gravity"][0, 2] == pytest.approx(-np.cos(np.radians(8)), abs=1e-5)
    assert capsys.readouterr().out.count("tilted by 15 degrees, and the limit is 10") == 1


@pytest.mark.slow
def test_robot_that_stays_tilted_after_the_ramp_is_damped(sdk, deploy):
    sdk.schedule(START_TIME_S + 0.05, quat=compute_quaternion(15))
    assert "could not start within 5 s of the ramp's end: the robot is tilted by 15 degrees" in deploy()
    assert get_damping_time(sdk) == pytest.approx(POLICY_TIME_S + 5, abs=3 * TICK_S)


def test_late_ticks_do_not_lower_the_policy_rate(sdk, deploy, tmp_path):
    sdk.schedule(START_TIME_S + 0.01, oversleep_s=0.0027)
    assert deploy(seconds=1.0) == ""
    assert np.diff(read_log(tmp_path / "run.mcap").times).mean() == pytest.approx(0.02, rel=0.005)


def test_slow_rate_during_a_run_is_reported_without_damping(sdk, deploy, capsys):
    sdk.schedule(FAULT_TIME_S, oversleep_s=0.025)
    assert deploy(seconds=1.0) == ""
    assert capsys.readouterr().out.count("Warning: the policy runs at 4") == 1


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [({"oversleep_s": 0.0012}, "one tick in a hundred"), ({"silent_topics": {"ImuData"}}, "from the IMU was")],
)
def test_timing_check_fails_on_late_ticks_or_old_readings(sdk, deploy, fault, expected_message):
    sdk.schedule(0.6, **fault)
    sdk.schedule(0.7, silent_topics=set())
    assert expected_message in deploy("--check", "timing")


def test_missing_priority_permission_is_reported(sdk, deploy, monkeypatch, capsys):
    def deny_priority(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", deny_priority)
    assert deploy(seconds=0.1) == ""
    assert "real-time priority is not permitted" in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [[], ["--check", "signs"]])
def test_address_without_a_robot_is_reported(sdk, deploy, arguments):
    sdk.silent_topics = {"RobotState", "ImuData", "SensorJoy"}
    assert "no message has arrived from the joints" in deploy(*arguments)
    assert sdk.commands == []


def test_connection_errors_name_their_cause(sdk, deploy, monkeypatch):
    sdk.has_local_interface = False
    assert "No network interface of this machine is on the subnet of 127.0.0.1" in deploy()
    os.environ["ROBOT_TYPE"] = "PF_TRON1A"
    assert "ROBOT_TYPE is 'PF_TRON1A'" in deploy()
    os.environ["ROBOT_TYPE"] = "WF_TRON1B"
    monkeypatch.setitem(sys.modules, "limxsdk.robot", None)
    assert "install the 'robot' extra" in deploy()


def reverse_knee_axis(directory):
    edit_file(directory / "robot.xml", 'axis="0 -1 0"', 'axis="0 1 0"')
    edit_manifest(
        directory, lambda manifest: manifest["sha256"].update({"robot.xml": compute_sha256(directory / "robot.xml")})
    )


def raise_torque_limit(directory):
    edit_file(directory / "params.yaml", "wheel_joint_torque_limit: 40", "wheel_joint_torque_limit: 400")
    edit_manifest(directory, lambda manifest: manifest["interface"].update(max_torque=[80, 80, 80, 400] * 2))


def override_feedforward(directory):
    edit_manifest(directory, lambda manifest: manifest["training"].update(feedforward_overridden=True))


def record_failed_qualification(directory):
    qualification = {"passed": False, "measurements": [{"name": "speed error", "value": 0.5, "maximum": 0.2}]}
    edit_manifest(directory, lambda manifest: manifest.update(qualification=qualification))


@pytest.mark.parametrize(
    ("edit", "expected_message"),
    [
        (reverse_knee_axis, "joints are not the Tron1's"),
        (raise_torque_limit, "400 N m, and the Tron1's limit is 40"),
        (override_feedforward, "before its training had finished"),
        (record_failed_qualification, "speed error: 0.5 (required: 0 to 0.2)"),
    ],
)
def test_incompatible_bundle_is_refused_before_the_sdk_starts(
    sdk, deploy, editable_bundle, monkeypatch, edit, expected_message
):
    # The test vectors would catch an edited limit, but not one that the bundle was trained with.
    monkeypatch.setattr(deployment, "load_verified_bundle", Bundle.load)
    edit(editable_bundle)
    assert expected_message in deploy(bundle=editable_bundle)
    assert sdk.robot_type is None


@pytest.mark.slow
def test_untrained_format_1_bundle_is_measured_and_refused(sdk, deploy, tmp_path):
    directory = shutil.copytree(UNTRAINED_FORMAT_1_BUNDLE, tmp_path / "untrained")
    edit_manifest(directory, lambda manifest: manifest["training"].update(feedforward_overridden=False))
    assert "failed its qualification, and is for simulation only: upright" in deploy(bundle=directory)
    assert sdk.robot_type is None


@pytest.mark.slow
def test_pretrained_bundle_without_a_qualification_is_measured_and_accepted(sdk, deploy, tmp_path, capsys):
    directory = shutil.copytree(PRETRAINED_BUNDLE, tmp_path / "pretrained")
    edit_manifest(directory, lambda manifest: manifest.pop("qualification", None))
    assert deploy(bundle=directory, seconds=0.1) == ""
    assert "Measuring it in simulation" in capsys.readouterr().out
    assert sdk.commands


HANDOVER_CHORD = {R2, CIRCLE}
PROGRAM_COMMAND = [0.3, 0.0, -0.2]
ZERO_COMMAND = [0.0, 0.0, 0.0]


@pytest.fixture
def program(sdk, deploy, tmp_path, monkeypatch):
    """Sends ``program.request`` every 20 ms from before the start, and never reads a reply."""
    monkeypatch.chdir(tmp_path)

    def send_request():
        if program.request:
            with suppress(OSError):
                connection.send(program.request, socket.MSG_DONTWAIT)

    def run_deploy(*command_times):
        """Returns the velocity commands that the policy received at ``command_times`` after its start."""
        assert deploy("--socket", "robot.sock", seconds=max(command_times) + 0.02) == ""
        return read_velocity_commands(tmp_path)[[round(time / 0.02) for time in command_times]].tolist()

    def schedule(time, action=None, **attributes):
        sdk.schedule(POLICY_TIME_S + time, action, **attributes)

    def press_buttons(time, buttons=HANDOVER_CHORD):
        schedule(time, buttons=buttons)
        schedule(time + 0.04, buttons=set())

    def set_request(time, request):
        schedule(time, lambda: setattr(program, "request", request))

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        program = SimpleNamespace(
            request=COMMAND_REQUEST.pack(0.3, -0.2),
            connection=connection,
            run_deploy=run_deploy,
            schedule=schedule,
            press_buttons=press_buttons,
            set_request=set_request,
        )
        sdk.schedule(0.5, lambda: connection.connect("robot.sock"))
        for request_time in np.arange(0.52, 3.0, 0.02):
            sdk.schedule(request_time, send_request)
        yield program


def test_program_has_control_only_after_the_chord_and_then_needs_no_gamepad(program, tmp_path):
    program.press_buttons(0.04, {R2, L2})
    program.press_buttons(0.12, {CIRCLE, L1})
    program.press_buttons(0.24)
    program.schedule(0.3, silent_topics={"SensorJoy"})
    assert program.run_deploy(0.0, 0.2, 0.28, 1.0) == [ZERO_COMMAND] * 2 + [PROGRAM_COMMAND] * 2
    assert [text for _, text in read_log(tmp_path / "run.mcap").events][:-1] == [
        "Programs have control. A stick takes it back"
    ]


def test_chord_held_since_before_the_policy_started_hands_nothing_over(program):
    program.schedule(-0.04, buttons=HANDOVER_CHORD)
    assert program.run_deploy(0.2) == [ZERO_COMMAND]


def test_chord_is_refused_unless_the_sticks_are_centered(program, capsys):
    program.schedule(0.0, axes=[0, 0.5, 0, 0])
    program.press_buttons(0.04)
    program.schedule(0.06, axes=[0] * 4)
    assert program.run_deploy(0.2) == [ZERO_COMMAND]
    assert "the sticks are not centered" in capsys.readouterr().out


@pytest.mark.parametrize("axes", [[0, -0.1, 0, 0], [0, 0, 0.1, 0], [np.nan] * 4], ids=["forward", "turn", "NaN"])
def test_stick_takes_control_back_until_the_next_chord(program, axes):
    program.press_buttons(0.04)
    program.schedule(0.12, axes=axes)
    program.schedule(0.2, axes=[0, -1, 0, 0], buttons={L2})
    program.schedule(0.28, axes=[0] * 4, buttons=set())
    program.press_buttons(0.36)
    expected_commands = [PROGRAM_COMMAND, ZERO_COMMAND, [-0.5, 0, 0], ZERO_COMMAND, PROGRAM_COMMAND]
    assert program.run_deploy(0.08, 0.16, 0.24, 0.32, 0.4) == expected_commands


def test_stop_chord_damps_while_a_program_has_control(sdk, program, deploy, tmp_path):
    program.press_buttons(0.04)
    program.press_buttons(0.2, {L1, CROSS})
    assert deploy("--socket", "robot.sock") == ""
    assert read_velocity_commands(tmp_path)[-1].tolist() == PROGRAM_COMMAND
    assert get_damping_time(sdk) == pytest.approx(POLICY_TIME_S + 0.2, abs=2 * TICK_S)


@pytest.mark.parametrize(
    ("request_bytes", "last_followed_time", "expected_reason"),
    [
        (None, 0.64, "no program has sent a command for 0.5 s"),
        (COMMAND_REQUEST.pack(0.3, np.nan), 0.16, "not two finite numbers"),
        (COMMAND_REQUEST.pack(np.inf, 0.0), 0.16, "not two finite numbers"),
        (b"forward", 0.16, "not two finite numbers"),
    ],
    ids=["silent", "NaN", "infinite", "malformed"],
)
def test_unusable_command_stops_the_robot_until_a_usable_one_is_clipped_to_the_trained_range(
    program, capsys, request_bytes, last_followed_time, expected_reason
):
    program.press_buttons(0.04)
    program.set_request(0.2, request_bytes)
    program.set_request(last_followed_time + 0.14, COMMAND_REQUEST.pack(-9.0, 9.0))
    commands = program.run_deploy(last_followed_time, last_followed_time + 0.1, last_followed_time + 0.2)
    assert commands == [PROGRAM_COMMAND, ZERO_COMMAND, [-0.5, 0, 0.4]]
    assert expected_reason in capsys.readouterr().out


def test_program_that_disconnects_causes_no_damping(program):
    program.press_buttons(0.04)
    program.schedule(0.1, program.connection.close)
    assert program.run_deploy(0.08, 0.7) == [PROGRAM_COMMAND, ZERO_COMMAND]
