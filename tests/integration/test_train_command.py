"""``train.py`` as users run it."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.tasks import Task
from env_helpers import train_with_seed
from helpers import PRETRAINED_BUNDLE, ROOT, SMALL_OVERRIDES, TRON1_TASK, build_command, run_evaluation, run_script


def build_arguments(logs, *args):
    return ["--task", TRON1_TASK, "--log_dir", logs, "--headless", *SMALL_OVERRIDES, *args]


def find_newest_checkpoint(logs):
    return max(logs.glob("*/*/*/model_*.pt"), key=os.path.getmtime)


def test_ctrl_c_through_the_launcher_saves_a_checkpoint(tmp_path):
    with subprocess.Popen(
        build_command("train", *build_arguments(tmp_path)), stdout=subprocess.PIPE, text=True
    ) as process:
        progress = next(line for line in process.stdout if "k_ff" in line)
        process.send_signal(signal.SIGINT)
        assert "to resume" in process.stdout.read()
    assert process.returncode == 128 + signal.SIGINT
    assert all(word in progress for word in ("left", "stage 1", "k_ff 1.00", "climbs"))
    assert checkpoint.load(find_newest_checkpoint(tmp_path))["iter"] >= 1


def test_seed_determines_terrain_randomization_and_weights(tmp_path):
    script = "import sys, torch, env_helpers; torch.save(env_helpers.train_with_seed(1), sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path / "first.pt"], cwd=ROOT / "tests", check=True)
    for first, same, other in zip(torch.load(tmp_path / "first.pt"), *map(train_with_seed, (1, 2)), strict=True):
        assert torch.equal(first, same)
        assert not torch.equal(first, other)


def test_run_logs_its_metrics_and_resumes_in_a_new_directory(tmp_path):
    run_command(
        "train",
        list(
            map(
                str,
                build_arguments(
                    tmp_path, "--max_iterations", 10, "env.scene.num_envs=64", "env.actions.joints.trigger=false"
                ),
            )
        ),
    )
    first = find_newest_checkpoint(tmp_path)
    tags = EventAccumulator(str(first.parent)).Reload().Tags()["scalars"]
    expected_tags = ["Loss/estimator", "Trigger/false_share", "Trigger/left_lead_share", "SuccessByHeight/04.0_cm"]
    expected_tags += ["Episode_Reward/progress", "Episode_Termination/time_out"]
    assert {*expected_tags, *(f"Reward/{name}" for name in vars(Task.resolve(TRON1_TASK).env_cfg.rewards))} <= set(tags)

    before = first.read_bytes()
    with pytest.raises(SystemExit, match="has finished its 10 iterations"):
        run_command("train", ["--checkpoint", str(first.parent), "--log_dir", str(tmp_path)])
    other_backend = checkpoint.load(first)
    other_backend["infos"]["physics"] = "ovphysx"
    checkpoint.save(tmp_path / "other_backend.pt", other_backend)
    with pytest.raises(SystemExit, match="This run was on ovphysx"):
        run_command("train", ["--checkpoint", str(tmp_path / "other_backend.pt"), "--max_iterations", "11"])
    changes = ["agent.algorithm.schedule=fixed", "agent.algorithm.learning_rate=1e-4", "agent.experiment_name=.."]
    run_command("train", ["--checkpoint", "latest", "--log_dir", str(tmp_path), "--max_iterations", "11", *changes])
    assert checkpoint.load(find_newest_checkpoint(tmp_path))["optimizer_state_dict"]["param_groups"][0]["lr"] == 1e-4
    assert find_newest_checkpoint(tmp_path).name == "model_11.pt"
    assert find_newest_checkpoint(tmp_path).parent != first.parent
    assert first.read_bytes() == before


def test_shortened_resume_completes_the_schedule(tmp_path):
    run_command("train", list(map(str, build_arguments(tmp_path, "--max_iterations", 2))))
    state = checkpoint.load(find_newest_checkpoint(tmp_path))
    state["env_state_dict"]["planned"] *= 100
    checkpoint.save(tmp_path / "long.pt", state)
    run_command(
        "train", ["--checkpoint", str(tmp_path / "long.pt"), "--log_dir", str(tmp_path), "--max_iterations", "3"]
    )
    resumed = checkpoint.load(find_newest_checkpoint(tmp_path))
    assert resumed["env_state_dict"]["planned"] == resumed["env_state_dict"]["steps"]
    assert resumed["infos"]["feedforward_scale"] == 0


def test_isaac_lab_commands_train_and_play_without_flags_and_the_checkpoint_exports(tmp_path):
    isaaclab = [sys.executable, "-m", "isaaclab"]
    overrides = ["--task", TRON1_TASK, "presets=paper", "env.actions.joints.period=0.5", *SMALL_OVERRIDES]
    subprocess.run([*isaaclab, "train", *overrides, "--max_iterations", "2"], cwd=tmp_path, check=True)
    path = find_newest_checkpoint(tmp_path / "logs")
    state = checkpoint.load(path)
    assert (state["iter"], state["infos"]["presets"], state["infos"]["env_steps"]) == (2, ["paper"], 2 * 24 * 16)
    assert Task.resolve(TRON1_TASK, run_info=state["infos"]).env_cfg.actions.joints.period == 0.5
    assert "Progress/k_ff" in EventAccumulator(str(path.parent)).Reload().Tags()["scalars"]
    assert len(run_evaluation(tmp_path, "--checkpoint", path, "--rise=5", "--robots=2", "--seconds=0.2")) == 1
    run_command("export", ["--checkpoint", str(path), "--out", str(tmp_path / "bundle")])

    # play never ends, so it is stopped once it has exported the policy.
    play = [*isaaclab, "play", *overrides, "--checkpoint", path]
    onnx_path = path.parent / "exported" / "policy.onnx"
    with subprocess.Popen(play, cwd=tmp_path, start_new_session=True) as process:
        while not onnx_path.exists() and process.poll() is None:
            time.sleep(0.2)
        assert process.poll() is None
        os.killpg(process.pid, signal.SIGKILL)
    task = Task.resolve(TRON1_TASK, run_info=state["infos"])
    with task.launch() as env:
        obs = env.get_observations()
        expected = task.load_policy(env, state)(obs)
    exported = torch.jit.load(onnx_path.with_suffix(".pt"))
    torch.testing.assert_close(exported(torch.cat([obs["policy"], obs["command"]], dim=1)), expected)


class CodeExecutingPickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture
def files(tmp_path):
    pretrained = (PRETRAINED_BUNDLE / "checkpoint.pt").read_bytes()
    (tmp_path / "truncated.pt").write_bytes(pretrained[:-100])
    (tmp_path / "flipped.pt").write_bytes(pretrained[:500_000] + b"\0" * 8 + pretrained[500_008:])
    (tmp_path / "pickle.pt").write_bytes(pickle.dumps(CodeExecutingPickle(tmp_path / "ran")))
    torch.save({"climblab_format": 1, "infos": CodeExecutingPickle(tmp_path / "ran")}, tmp_path / "bomb.pt")
    torch.save({"weights": torch.ones(3)}, tmp_path / "foreign.pt")
    torch.save({"climblab_format": 99}, tmp_path / "newer.pt")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--task Isaac-Nothing", f"no task 'Isaac-Nothing'. The tasks are: {TRON1_TASK}"),
        ("--num_envs -3", "--num_envs: must be a whole number from 1 to"),
        ("--num_envs 100000", "At most 65536"),
        ("env.scene.num_envs=-3", "must be above zero"),
        ("env.scene.num_env=8", "Did you mean 'env.scene.num_envs'"),
        ("env.rewards.progress.wieght=1", "Did you mean 'env.rewards.progress.weight'"),
        ("agent.max_iterations=many", "takes a value like"),
        ("env.sim.dt=nan", "takes a value like"),
        ("env.rewards.fall.weight=null", "takes a value like"),
        ("env.reset_interval=0", "must be above zero"),
        ("env.rewards.progress.late_weight=abc", "takes a value like"),
        ("agent.actor.hidden_dims=[161] --num_envs 8", "even number"),
        ("env.events.delay.params.seconds=[0,0.03] --num_envs 8", "max_delay"),
        ("agent.class_name=DistillationRunner", "does not implement 'agent.class_name'"),
        ("agent.algorithm.class_name=PPO", "does not implement 'agent.algorithm.class_name'"),
        ("agent.resume=true", "does not implement 'agent.resume' = True. Use --checkpoint"),
        ("agent.algorithm.schedule=cosine", "'agent.algorithm.schedule' must be adaptive or fixed"),
        ("agent.distillation.teacher_path=a.pt --rl_library skrl", "teacher_path' works with rsl_rl only"),
        ("agent.logger=mlflow --num_envs 8", "'agent.logger' must be tensorboard"),
        ("physics=bullet", "bullet"),
        ("presets=papr", "papr"),
        ("physics=isaacsim_physx", "needs Isaac Sim"),
        ("physics=ovphysx --visualizer viser,kit", "cannot share a process"),
        ("--checkpoint latest", f"no checkpoint of {TRON1_TASK} under logs"),
        ("--device tpu", "'tpu' is not available"),
        ("--checkpoint absent.pt", "no checkpoint at absent.pt"),
        ("--checkpoint truncated.pt", "truncated"),
        ("--checkpoint flipped.pt", "corrupt"),
        ("--checkpoint pickle.pt", "more than tensors"),
        ("--checkpoint bomb.pt", "more than tensors"),
        ("--checkpoint foreign.pt", "not written by climblab"),
        ("--checkpoint newer.pt", "format 99"),
        ("--log_dir foreign.pt/logs", "cannot be written"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(files, monkeypatch, arguments, message):
    monkeypatch.chdir(files)
    before = set(files.iterdir())
    with pytest.raises(SystemExit) as stop:
        run_command("train", ["--task", TRON1_TASK, *arguments.split()])
    assert message in stop.value.code
    assert "\n" not in stop.value.code
    assert set(files.iterdir()) == before


def test_an_error_reaches_the_user_as_one_line_and_a_status():
    result = run_script("train", "--task", TRON1_TASK, "env.scene.num_env=8")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


@pytest.mark.parametrize("text", ["1e-3", "0.001", "1.0E-3"])
def test_override_accepts_each_float_notation(text):
    assert (
        Task.resolve(TRON1_TASK, [f"agent.algorithm.learning_rate={text}"]).agent_cfg.algorithm.learning_rate == 0.001
    )


@pytest.mark.parametrize("text", ["null", "None", "NULL"])
def test_optional_number_accepts_null(text):
    task = Task.resolve(
        TRON1_TASK, [f"agent.algorithm.final_desired_kl={text}", f"env.rewards.fall.late_weight={text}"]
    )
    assert (task.agent_cfg.algorithm.final_desired_kl, task.env_cfg.rewards.fall.late_weight) == (None, None)


def test_a_backend_is_not_recorded_however_it_is_chosen():
    task = Task.resolve(TRON1_TASK, ["presets=paper,ovphysx"])
    assert (task.physics, task.presets) == ("ovphysx", ["paper"])


def test_a_wrong_library_version_gets_a_remedy(monkeypatch, tmp_path):
    (tmp_path / "rsl_rl_lib-2.3.0.dist-info").mkdir()
    (tmp_path / "rsl_rl_lib-2.3.0.dist-info" / "METADATA").write_text("Name: rsl-rl-lib\nVersion: 2.3.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SystemExit, match=r"cannot use rsl-rl-lib 2\.3\.0\. Run: pip install 'rsl-rl-lib==5\.5\.1'"):
        run_command("train", ["--task", TRON1_TASK])


def test_a_built_wheel_trains_and_climbs_outside_the_checkout_with_no_network(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path, "zip")
    script = f"""
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
import climblab.cli
assert str(climblab.ASSETS).startswith(os.getcwd())
climblab.cli.run_command("sim2sim", ["--headless"])
climblab.cli.run_command("train", ["--task", {TRON1_TASK!r}, "--max_iterations", "1", *{SMALL_OVERRIDES!r}])
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert find_newest_checkpoint(tmp_path / "logs").name == "model_1.pt"
