"""``train.py --distributed``, and ``--ranks``, with two CPU ranks."""

import signal
import subprocess
import sys

import psutil
import pytest
import torch

from climblab.cli import run_command
from climblab.rl import checkpoint
from climblab.rl.launcher import _wait_for_ranks
from helpers import SMALL_OVERRIDES, STEP_TASK, TRON1_TASK, build_command
from isolation import get_listening_addresses, list_undocumented_paths, make_isolated_environment

# Only rank 0 writes checkpoints, so this script saves each rank's own state. Rank 1 also receives a signal.
SCRIPT = """
import os, signal, torch
from climblab.cli import run_command
from climblab.rl.trainer import Trainer

run_iteration = Trainer.run_iteration
resume = Trainer.resume
rank = os.environ["RANK"]

def save_rank_state(trainer, name):
    env = trainer.env.unwrapped
    env_state = {"env_state_dict": env.state_dict(), "feedforward_scale": env.feedforward_scale}
    torch.save(trainer.algorithm.state_dict() | env_state, f"{name}_{rank}.pt")

def run_iteration_and_save(trainer, *args):
    metrics = run_iteration(trainer, *args)
    if trainer.iteration == 3 and rank == "1":
        trainer.env.unwrapped.curriculum_manager.cfg.terrain.func.levels.fill_(2)
        os.kill(os.getpid(), signal.SIGTERM)
    save_rank_state(trainer, trainer.iteration)
    return metrics

Trainer.run_iteration = run_iteration_and_save
Trainer.resume = lambda trainer, state: (resume(trainer, state), save_rank_state(trainer, "resumed"))
try:
    run_command("train")
except SystemExit as stop:
    assert stop.code == 128 + signal.SIGTERM
"""


def test_two_ranks_stop_together_resume_and_end_with_the_same_weights(tmp_path):
    (tmp_path / "ranks.py").write_text(SCRIPT)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--rdzv_backend=c10d", "--rdzv_endpoint=127.0.0.1:0"]
    torchrun += ["--local_addr=127.0.0.1", "--nproc_per_node=2", "ranks.py", "--distributed"]
    anneal = "env.curriculum.schedule.params.anneal=[0.1,0.9]"
    for arguments in (
        ["--task", TRON1_TASK, "--max_iterations", "10", anneal, *SMALL_OVERRIDES],
        ["--checkpoint", "latest"],
    ):
        subprocess.run([*torchrun, *arguments], cwd=tmp_path, check=True)

    def load_rank_states(name):
        return [torch.load(tmp_path / f"{name}_{rank}.pt") for rank in (0, 1)]

    stopped, ended = sorted(tmp_path.glob("logs/*/*/*/model_*.pt"))
    assert (stopped.name, ended.name) == ("model_3.pt", "model_10.pt")
    assert checkpoint.load(ended)["infos"]["env_steps"] == 2 * 16 * 12 * 10
    for first, second in map(load_rank_states, (3, 10)):
        assert first["feedforward_scale"] == second["feedforward_scale"]
        for part in ("actor", "critic"):
            torch.testing.assert_close(first[f"{part}_state_dict"], second[f"{part}_state_dict"], rtol=0, atol=0)
        assert first["critic_state_dict"]["obs_normalizer.count"] == 2 * 16 * first["env_state_dict"]["steps"]
    for before, after in zip(load_rank_states(3), load_rank_states("resumed"), strict=True):
        assert 0 < before["feedforward_scale"] == after["feedforward_scale"] < 1
        torch.testing.assert_close(before["env_state_dict"]["terms"], after["env_state_dict"]["terms"])
    with pytest.raises(SystemExit, match="for 2 ranks, not for 1"):
        run_command("train", ["--checkpoint", str(stopped), "--log_dir", str(tmp_path)])


def test_ranks_listen_on_loopback_write_only_where_documented_and_save_on_sigterm(tmp_path):
    environment = make_isolated_environment(tmp_path / "home")
    train = build_command("train", "--task", STEP_TASK, "--ranks", 2, "--num_envs", 4, "--max_iterations", 10**6)
    with psutil.Popen(train, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as launcher:
        next(line for line in launcher.stdout if "steps" in line)
        addresses = get_listening_addresses(launcher)
        ranks = launcher.children()
        launcher.terminate()
        assert "to resume" in launcher.stdout.read()
    assert addresses == {"127.0.0.1"}
    assert launcher.returncode == 128 + signal.SIGTERM
    assert [rank.is_running() for rank in ranks] == [False, False]
    state = checkpoint.load(next(tmp_path.glob("logs/*/*/*/")))
    assert state["infos"]["env_steps"] == 2 * 4 * 16 * state["iter"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "logs"]
    assert not list_undocumented_paths(tmp_path / "home")


def test_ranks_are_killed_when_one_fails():
    programs = ("import time; time.sleep(600)", "raise SystemExit(3)")
    processes = [subprocess.Popen([sys.executable, "-c", program]) for program in programs]
    assert _wait_for_ranks(processes) == 3
    assert processes[0].returncode == -signal.SIGKILL


def test_distributed_flag_and_torchrun_require_each_other(monkeypatch):
    with pytest.raises(SystemExit, match="needs torchrun"):
        run_command("train", ["--task", TRON1_TASK, "--distributed"])
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(SystemExit, match="give --distributed"):
        run_command("train", ["--task", TRON1_TASK])
