"""The simulated operator, the scoring and the trial conditions of the building course."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from isaaclab.actuators.newton import read_group_parameter

from climblab.cli import run_command
from climblab.evaluation.runner import TrialRunner
from climblab.evaluation.schedule import assign_trials, choose_group_count
from climblab.tasks import Task
from climblab_runtime.evaluation.outcomes import OUTCOMES
from climblab_runtime.robots.wheeled_biped.bundle import Bundle
from climblab_runtime.robots.wheeled_biped.episode import BipedEpisode
from climblab_runtime.robots.wheeled_biped.scoring import Sample, StairScorer, summarize_episodes
from climblab_runtime.robots.wheeled_biped.simulation import Conditions
from climblab_runtime.robots.wheeled_biped.trials import COURSES, TimedCommand, add_commands, create_terrain_trial
from climblab_runtime.sim.episode import run_episodes
from climblab_runtime.sim.world import build_world, load_robot, strip_visuals
from climblab_runtime.terrain.terrain_file import Terrain
from ext_ctbc.evaluation import StairEvaluator
from helpers import PRETRAINED_BUNDLE, ROOT, TRON1_TASK, run_evaluation

STEP_DT_S = 0.02
OPEN_FLIGHT = {"sections": [{"flight": {"rise": "17 cm", "tread": "28 cm", "count": 8, "width": "1 m"}}]}


def get_trial(name):
    return COURSES[name][0]


def run_unicycle(trial, disturb=lambda state, command, time: None, start=(1.0, 0.0), seed=0):
    """Scores a robot that follows commands exactly. Returns its record, and rows of x, y, heading, speed, yaw rate.

    ``disturb`` may move ``state`` (x, y, heading), and returns any fields that differ from an upright robot's.
    """
    scorer = StairScorer(1, STEP_DT_S)
    scorer.start_episodes(
        np.arange(1), trial, trial.build_tile(trial.size, None), 10.0, rng=np.random.default_rng(seed)
    )
    state = np.array([*start, 0.0])
    trace = []
    while True:
        speed, yaw_rate = command = scorer.commands[0, ::2].copy()
        trace.append([*state, *command])
        state += STEP_DT_S * np.array([speed * np.cos(state[2]), speed * np.sin(state[2]), yaw_rate])
        changes = disturb(state, command, STEP_DT_S * len(trace)) or {}
        left = 0.15 * np.array([-np.sin(state[2]), np.cos(state[2])])
        wheels = [state[:2] + left, state[:2] - left]
        sample = Sample(
            wheels, 0.3, 1.0, speed, yaw_rate, [0] * 8, [0] * 8, [0] * 9, [*state[:2], 0.9], state[2], np.zeros((9, 3))
        )
        if scorer.update(Sample(*(np.array([value], float) for value in sample._replace(**changes))))[0]:
            return scorer.records[0], np.array(trace)


def get_outcome(record):
    return OUTCOMES[record["outcome"]]


def create_base_force(force, height=0.9, x=0.0):
    """Returns a disturbance that pins the robot at ``x``, with ``force`` on its base after 1 s."""

    def disturb(state, command, time):
        state[0] = x
        forces = np.zeros((9, 3))
        forces[0] = np.multiply(force, time > 1)
        return {"ground_forces": forces, "forces": np.linalg.norm(forces, axis=1), "position": [x, 0, height]}

    return disturb


@pytest.mark.parametrize(("name", "side"), [("storey_up", 1), ("storey_down", -1)])
def test_operator_slows_in_the_turn_and_aligns_before_the_next_flight(name, side):
    record, trace = run_unicycle(get_trial(name), start=(1.0, 0.2))
    x, y, heading, speed, yaw_rate = trace.T
    assert get_outcome(record) == "success"
    assert set(speed[x < 4.52]) == {0.5}
    assert (speed.min(), np.abs(yaw_rate).max()) == pytest.approx((0.1, 0.6))
    assert x.max() < 5.72 - 0.4
    entry = np.flatnonzero((x < 4.52 + 0.127) & (y * side > 0.6))[0]
    assert (y[entry], heading[entry]) == pytest.approx((1.2 * side, np.pi * side), abs=0.12)
    # The last edge is at x = 2.28 going up and x = 2 going down, and the finish is 0.6 m past it.
    assert x[-1] == pytest.approx(1.68 if side == 1 else 1.4, abs=0.02)


def test_stop_is_10_s_of_zero_command_from_a_random_moment_in_mid_flight():
    positions = []
    for seed in range(3):
        record, trace = run_unicycle(get_trial("stop_up"), start=(1.0, 0.1), seed=seed)
        stopped = trace[trace[:, 3] == 0]
        assert (get_outcome(record), len(stopped), np.abs(stopped[:, 4]).max()) == ("success", 500, 0)
        positions.append(stopped[0, 0])
    assert len(set(positions)) == 3
    assert 2 + 5 * 0.28 < min(positions) < max(positions) < 2 + 12 * 0.28


@pytest.mark.parametrize(
    ("name", "treads", "expected"),
    [
        ("stop_up", 1, "success"),
        ("stop_up", 2, "moved_too_far"),
        ("stop_up", -2, "success"),
        ("stop_down", 2, "success"),
        ("stop_down", 3, "moved_too_far"),
        ("stop_down", -2, "moved_too_far"),
    ],
)
def test_stop_allows_one_step_up_and_two_down(name, treads, expected):
    def slide(state, command, time):
        state[0] += treads * 0.28 / 50 * (command[0] == 0)

    trial = replace(get_trial(name), commands=(TimedCommand(0.0, 1.0),))
    record, _ = run_unicycle(trial, slide)
    assert (get_outcome(record), record["steps_moved"]) == (expected, abs(treads))


def test_reverse_ends_after_10_s_and_a_later_forward_command_must_finish():
    record, trace = run_unicycle(get_trial("reverse_down"))
    assert (get_outcome(record), trace[-500:, 3].tolist(), trace[-501, 3]) == ("success", [-0.4] * 500, 0.5)
    commands = (TimedCommand(-0.4, 1.0), TimedCommand(0.0, 2.0), TimedCommand(0.5, 1.0))
    record, trace = run_unicycle(add_commands(get_trial("house_up"), commands, at=1.0))
    assert trace[trace[:, 3] == 0, 0] == pytest.approx(3.0 - 0.4, abs=0.011)
    # 4.36 m to the finish, 0.4 m of it twice, and 3 s of not going forward.
    assert (get_outcome(record), record["seconds"]) == ("success", pytest.approx(4.76 / 0.5 + 3, abs=0.03))


@pytest.mark.parametrize(("speed", "expected", "seconds"), [(0.003, "success", 60.0), (0.03, "moved_too_far", 6.7)])
def test_park_allows_20_cm_in_60_s(speed, expected, seconds):
    def drift(state, command, time):
        state[1] += speed * STEP_DT_S

    record, trace = run_unicycle(get_trial("park"), drift)
    assert (get_outcome(record), record["seconds"]) == (expected, pytest.approx(seconds))
    assert not trace[:, 3:].any()


@pytest.mark.parametrize(
    ("name", "disturb", "expected", "has_touched"),
    [
        ("house_up", create_base_force((0, 90, 2)), "stuck", True),
        ("house_up", create_base_force((-50, 0, 50), x=1.9), "trunk_contact", False),
        ("closed", create_base_force((0, 90, 2)), "trunk_contact", False),
        ("obstacle_60_cm", create_base_force((-50, 0, 50), 0.7, x=1.9), "success", True),
        ("obstacle_60_cm", create_base_force((0, 0, 50), 0.2, x=1.9), "trunk_contact", False),
        ("obstacle_60_cm", create_base_force((0, 0, 0), x=1.5), "stuck", False),
    ],
    ids=["wall", "tread", "no walls", "ledge", "floor at the ledge", "never arrives"],
)
def test_base_contact_is_a_fall_on_a_floor_or_tread_but_not_on_a_wall_or_obstacle(name, disturb, expected, has_touched):
    record, _ = run_unicycle(replace(get_trial(name), seconds=11.0), disturb)
    assert (get_outcome(record), record["touched_wall"]) == (expected, has_touched)


def test_every_failure_cause_is_reported():
    trial = create_terrain_trial(Terrain.model_validate(OPEN_FLIGHT), seconds=6.0)
    parked = replace(get_trial("park"), max_displacement=-1.0)
    records = [
        run_unicycle(trial, lambda *_: {"tilt_cosine": 0.4})[0],
        run_unicycle(trial, start=(1.0, 0.55))[0],
        run_unicycle(trial, lambda state, *_: {"tilt_cosine": 0.4 if state[0] > 2.5 else 1.0}, start=(1.0, 0.4))[0],
        run_unicycle(parked)[0],
        run_unicycle(trial, start=(1.0, 0.4))[0],
    ]
    assert records[1]["seconds"] == pytest.approx(2.0, abs=0.021)
    causes = summarize_episodes(trial, records)["failure_causes"]
    assert causes == {"fell": 1, "left_side": 2, "moved_too_far": 1, "timed_out": 1}


def test_schedule_balances_groups_and_covers_every_trial_once():
    assert assign_trials([10, 60, 20, 30], 2) == [[1], [0, 2, 3]]
    assert choose_group_count([10, 60, 20, 30], 100) == 2
    assert choose_group_count([20] * 10, 100) == 10


def test_cargo_and_torque_limit_have_the_hand_computed_values_in_mujoco():
    trial = get_trial("loaded")
    tile = trial.build_tile(trial.size, None)
    world = build_world(strip_visuals(load_robot(PRETRAINED_BUNDLE / "robot.xml")), tile)
    rng = np.random.default_rng(0)
    sampled = [Conditions.sample_randomization(rng, world.nbody, trial) for _ in range(200)]
    assert {(item.payload, item.push) for item in sampled} == {(0, 0)}
    assert np.percentile([item.friction for item in sampled], [0, 100]) == pytest.approx([0.4, 1.0], abs=0.02)
    model = BipedEpisode(Bundle.load(PRETRAINED_BUNDLE), world, tile, trial, Conditions(), rng).robot.model
    assert model.body_mass[1] == pytest.approx(14.595)
    assert model.body_ipos[1, 2] == pytest.approx((9.595 * -0.163809 + 5 * 0.1) / 14.595)
    added_inertia = 2 * 9.595 * 5 / 14.595 * (0.0457123**2 + 0.263809**2)
    assert model.body_inertia[1].sum() == pytest.approx(world.body_inertia[1].sum() + added_inertia, abs=1e-5)


def test_episodes_in_lockstep_equal_episodes_run_alone():
    trial = replace(get_trial("park"), commands=(TimedCommand(0.0, 0.6),), max_displacement=0.04)
    tile = trial.build_tile(trial.size, None)
    world = build_world(strip_visuals(load_robot(PRETRAINED_BUNDLE / "robot.xml")), tile)
    bundle = Bundle.load(PRETRAINED_BUNDLE)

    def create_episodes():
        generators = [np.random.default_rng(seed) for seed in range(3)]
        return [
            BipedEpisode(bundle, world, tile, trial, Conditions.sample_randomization(rng, world.nbody, trial), rng)
            for rng in generators
        ]

    for episode, record in zip(create_episodes(), run_episodes(create_episodes()), strict=True):
        while not episode.step():
            pass
        assert episode.record.tobytes() == record.tobytes()


def test_conditions_in_isaac_lab_follow_the_trial_and_are_restored():
    trials = [get_trial(name) for name in ("closed", "loaded", "slippery", "pushed")]

    def prepare(task):
        StairEvaluator.configure(task.env_cfg, trials, 4)

    with Task.resolve(TRON1_TASK, prepare=prepare).launch() as wrapped:
        env = wrapped.unwrapped
        robot = env.scene["robot"]
        runner = TrialRunner(wrapped, StairEvaluator)

        def start_trial(index):
            runner.repeat_trial(trials, index)
            wrapped.reset()
            values = {
                "mass": robot.data.body_mass.torch[:, 0],
                "com_z": robot.data.body_com_pos_b.torch[:, 0, 2],
                "inertia_trace": robot.data.body_inertia.torch[:, 0, ::4].sum(dim=1),
                "friction": env.friction,
                "limits": read_group_parameter(robot.actuators, "motors", "clamping", "max_motor_effort"),
                "has_pushes": runner.evaluator.has_pushes,
            }
            return {name: value.numpy().copy() for name, value in values.items()}

        with torch.inference_mode():
            closed, loaded, slippery, pushed, restored = map(start_trial, (0, 1, 2, 3, 0))
    assert all(np.array_equal(closed[name], restored[name]) for name in closed)
    assert (closed["limits"] == [80, 80, 80, 40] * 2).all()
    assert (loaded["limits"] == [60, 60, 60, 40] * 2).all()
    assert loaded["mass"] == pytest.approx(14.595)
    assert loaded["com_z"] == pytest.approx((9.595 * closed["com_z"] + 0.5) / 14.595, abs=1e-6)
    assert loaded["inertia_trace"] - closed["inertia_trace"] == pytest.approx(0.48, abs=0.13)
    assert loaded["friction"] == pytest.approx(0.4 + (closed["friction"] - 0.3) * 6 / 7)
    assert slippery["friction"] == pytest.approx(0.3 + (closed["friction"] - 0.3) / 7)
    assert [item["has_pushes"].all() for item in (closed, loaded, slippery, pushed)] == [True, False, False, True]


@pytest.mark.parametrize(
    "source", [["--task", TRON1_TASK], ["--bundle", PRETRAINED_BUNDLE]], ids=["Isaac Lab", "bundle"]
)
def test_evaluate_applies_the_torque_cap_and_counts_every_episode(tmp_path, source):
    arguments = ["--course", "house_down,obstacle_wall", "--robots", 2, "--torque_cap", 50]
    house, wall = run_evaluation(tmp_path, *source, *arguments)
    assert [(item["course"], item["robots"]) for item in (house, wall)] == [("house down", 2), ("obstacle wall", 2)]
    assert (wall["success_pct"], wall["wall_contact_pct"]) == (100, 100)
    assert 10 < wall["seconds"] < 14
    # The controller limits the nominal torque, and Table III scales gains by up to 1.44.
    assert house["peak_leg_torque"] < 58


def run_sim2sim(tmp_path, *arguments):
    run_command("sim2sim", ["--headless", *map(str, arguments), "--json", str(tmp_path / "results.json")])
    return json.loads((tmp_path / "results.json").read_text())["results"]


def test_sim2sim_runs_a_list_of_scenarios_with_the_motor_torque_limit_or_the_cap(tmp_path):
    house, storey = run_sim2sim(tmp_path, "--course", "house,storey_down")
    assert (house["peak_leg_torque"], storey["course"], storey["success_pct"]) == (60, "storey down", 100)
    (uncapped,) = run_sim2sim(tmp_path, "--course", "level", "--seconds", 1)
    (capped,) = run_sim2sim(tmp_path, "--course", "level", "--seconds", 0.3, "--torque_cap", 10)
    assert capped["peak_leg_torque"] < 9 < 15 < uncapped["peak_leg_torque"]


def test_sim2sim_steers_through_the_example_stairwell_and_stops_on_request(tmp_path):
    (climb,) = run_sim2sim(tmp_path, "--terrain", ROOT / "assets/terrains/stairwell.yaml")
    assert climb["success_pct"] == 100
    (tmp_path / "ramp.yaml").write_text("sections: [slope: {length: 1 m, angle: 2 deg}]")
    (plain,) = run_sim2sim(tmp_path, "--terrain", tmp_path / "ramp.yaml")
    (stopped,) = run_sim2sim(tmp_path, "--terrain", tmp_path / "ramp.yaml", "--commands", "Stop: 3", "--commands_at", 0)
    assert stopped["seconds"] - plain["seconds"] == pytest.approx(3, abs=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--course storey --commands halt:3", "'halt:3' must be one of stop, go, reverse"),
        ("--course storey --commands stop:0", "must be a number from 0.1 to 60"),
        ("--course storey --commands stop:1 --commands_at 9", "is 7.54 m long"),
        ("--course stop --commands stop:1", "has timed commands of its own"),
        ("--course closed --commands stop:1", "needs --terrain or a scenario"),
        ("--course storey --steering heading", "cannot follow the turns"),
        ("--course storey --rise 20", "--rise does not apply"),
        ("--task Isaac-TransformWheel-Step --torque_cap 50", "for wheeled bipeds only"),
    ],
)
def test_invalid_trial_arguments_are_rejected(arguments, message):
    with pytest.raises(SystemExit, match=message):
        run_command("sim2sim", ["--headless", *arguments.split()])
