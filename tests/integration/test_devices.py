"""Both robots on CUDA where there is a GPU, and checks of the same code that need none."""

from pathlib import Path

import pytest
import torch

import climblab
from climblab.rl import checkpoint, cpu_kernels
from climblab.rl.trainer import Trainer
from climblab.tasks import Task
from device_checker import DeviceChecker
from helpers import SMALL_OVERRIDES, STEP_TASK, TRON1_TASK

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device")
parametrize_tasks = pytest.mark.parametrize("task_id", [TRON1_TASK, STEP_TASK])


@pytest.mark.parametrize(
    ("operation", "is_host_read", "is_error"),
    [
        (lambda x: 1 - x * torch.ones(2, device=x.device) * torch.ones(()), False, False),
        (lambda x: x[torch.arange(2)] + torch.ones(2).to(x.device), False, False),
        (lambda x: torch.cat([x, 1 - torch.ones(2)]), False, True),
        (lambda x: x.cpu().numpy(), True, False),
        (lambda x: x.numpy(), True, True),
        (lambda x: x[x > 0], True, False),
        (lambda x: bool(x.any()), True, False),
    ],
)
def test_checker_detects_host_reads_and_mixed_devices(operation, is_host_read, is_error):
    x = torch.ones(2)
    with DeviceChecker(Path(__file__)) as checker:
        operation(x)
    assert (bool(checker.host_reads), bool(checker.device_errors)) == (is_host_read, is_error)


@parametrize_tasks
def test_training_mixes_no_devices_and_a_step_reads_no_tensor_on_the_host(task_id, monkeypatch):
    monkeypatch.setattr(cpu_kernels, "MAX_SILU_THREADS", 0)
    overrides = [*SMALL_OVERRIDES, "env.episode_length_s=0.2", "agent.max_iterations=1"]
    task = Task.resolve(task_id, [*overrides, "physics=mujoco_cpu", "agent.device=cpu"])
    with DeviceChecker() as checker, task.launch() as env:
        trainer = Trainer(task, env)
        env.unwrapped.load_state_dict(env.unwrapped.state_dict())
        checker.host_reads.clear()
        step_reads = set()
        metrics = trainer.run_iteration(after_step=lambda: step_reads.update(checker.host_reads))
    assert "Episode_Termination/time_out" in metrics
    assert step_reads == set()
    assert "ClimbEnv.get_metrics" in checker.host_reads
    assert checker.device_errors == set()


@needs_cuda
@parametrize_tasks
def test_task_trains_resumes_evaluates_and_exports_on_cuda(task_id, tmp_path):
    path = climblab.train_policy(task_id, num_envs=64, max_iterations=2, log_dir=tmp_path)
    path = climblab.train_policy(checkpoint=path, max_iterations=3, log_dir=tmp_path)
    state = checkpoint.load(path)
    assert (state["iter"], state["infos"]["physics"]) == (3, "newton_mjwarp")
    assert not any(state["env_state_dict"]["non_finite"].values())
    report = climblab.evaluate_policy(checkpoint=path, trials={"rise": 5, "seconds": 0.2}, episode_count=2)
    assert report.results[0]["robots"] == 2
    climblab.export_policy(checkpoint=path, out=tmp_path / "bundle")


@needs_cuda
@pytest.mark.parametrize(("task_id", "rise_cm"), [(TRON1_TASK, 15), (STEP_TASK, 5)])
def test_pretrained_policy_succeeds_as_often_on_cuda_as_on_the_cpu(task_id, rise_cm):
    cpu_result, cuda_result = (
        climblab.evaluate_policy(task_id, trials={"rise": rise_cm}, episode_count=400, device=device).results[0]
        for device in ("cpu", "cuda:0")
    )
    assert cuda_result["success_pct"] == pytest.approx(cpu_result["success_pct"], abs=5)
