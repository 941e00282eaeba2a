import csv
import json
import math
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
import torch

from climblab.cli import run_command, train
from climblab.registry import get_task_spec
from climblab.rl import checkpoint
from climblab.sweep.plan import Plan
from climblab.sweep.plots import plot_variants
from climblab.sweep.results import FORMAT_VERSION, CheckpointResult, Result, read_results, write_result
from climblab.sweep.runner import execute_run
from climblab.sweep.summary import compute_run_metrics
from climblab_runtime.io.schemas import parse_file
from ext_ctbc.migrations import MIGRATION
from helpers import ROOT, STEP_TASK, TRON1_TASK, build_command, needs_chromium, open_browser_page
from isolation import list_undocumented_paths, make_isolated_environment

MARKUP_NAME = "=1+<img src=x onerror=alert(1)>$\\x$"
PLAN = f"""
task: {STEP_TASK}
seeds: [1, 2, 3]
variants:
  plain: {{}}
  '{MARKUP_NAME}': {{train: --policy mlp, seeds: [1]}}
"""


def write_sweep_with_results(directory, curves):
    """Writes a sweep with results, and returns its arguments. ``curves`` has every success rate by million steps."""
    (directory / "s.yaml").write_text(PLAN)
    for run, curve in zip(parse_file(directory / "s.yaml", Plan).list_runs(), curves, strict=False):
        trials = ([{"course": "step", "rise_cm": 5, "success_pct": s, "yaw_rate_rms": s / 100}] for s in curve)
        points = [
            {"env_steps": n * 10**6, "training_seconds": 10 * n, "training_cpu_seconds": 7 * n, "results": results}
            for n, results in enumerate(trials, 1)
        ]
        training = {"Train/cpu_seconds": [(1, 1), (2, 2)], "Train/reward_per_s": [(1, 0), (2, 1)]}
        result = Result(format_version=1, run=run, points=points, training=training)
        write_result(result, directory / "s")
    return [str(directory / "s.yaml"), "--report_only"]


def test_report_matches_hand_computed_metrics(tmp_path):
    run_command("sweep", write_sweep_with_results(tmp_path, [(90, 95, 100), (0, 0, 10), (0, 92, 80), (0, 50, 89)]))
    rows = {tuple(row[:2]): row[2:] for row in csv.reader((tmp_path / "s" / "report.csv").read_text().splitlines())}
    assert rows["plain", "Million steps to 90 %"] == ["3", "2", "1", "inf", "1"]
    assert rows["plain", "Success, %: step, 5 cm"] == ["3", "89", "80", "100", "0"]
    assert rows[f"'{MARKUP_NAME}", "Seconds to 90 %"] == ["1", "inf", "inf", "inf", "1"]
    assert rows["plain", "CPU seconds to 90 %"] == ["3", "14", "7", "inf", "1"]
    assert rows["plain", "Spinning: yaw rate, rad/s, mean of the checkpoints"][1:4] == ["0.57333", "0.46333", "0.95"]
    assert not [metric for _, metric in rows if metric.startswith("Heaving")]
    page = " ".join((tmp_path / "s" / "report.html").read_text().split())
    assert '<td>20 <small>(10 to not reached)</small> <small class="caution">2 of 3 seeds reached it' in page
    assert '<td>not reached <small class="caution">from 1 seed</small>' in page


def test_steps_to_target_are_reported_per_trial():
    def create_point(millions, *successes):
        trials = [{"course": "step", "rise_cm": cm, "success_pct": s} for cm, s in zip((5, 7), successes, strict=True)]
        return CheckpointResult(env_steps=millions * 10**6, training_seconds=0, training_cpu_seconds=0, results=trials)

    points = [create_point(1, 80, 0), create_point(2, 95, 10), create_point(3, 100, 30)]
    metrics = dict(compute_run_metrics(Result.model_construct(points=points), {}))
    steps = [metrics[f"Million steps to 90 %{trial}"] for trial in ("", ": step, 5 cm", ": step, 7 cm")]
    assert steps == [math.inf, 2, math.inf]
    assert metrics["Success, %: mean of the trials"] == 65


def test_variant_is_plotted_beside_its_published_results():
    trials = [{"course": "closed", "rise_cm": cm, "success_pct": s} for cm, s in ((8, 90), (22, 50))]
    point = CheckpointResult(env_steps=1, training_seconds=0, training_cpu_seconds=0, results=trials)
    runs = [Result.model_construct(points=[point], training={"Train/cpu_seconds": [], "Train/reward_per_s": []})]
    lines = plot_variants(get_task_spec(TRON1_TASK), {"mine": runs, "without_trigger": runs}).axes[0].lines
    assert [(line.get_color(), list(line.get_ydata())) for line in lines] == [
        ("C0", [90, 50]),
        ("C1", [90, 50]),
        ("C1", [62, 60, 56, 46, 18, 2, 0]),
        ("gray", [100, 100, 100, 98, 96, 86, 70]),
    ]


@needs_chromium
def test_report_is_self_contained_and_escapes_names(tmp_path):
    run_command("sweep", write_sweep_with_results(tmp_path, [(90, 95, 100), (0, 0, 10)]))
    with open_browser_page() as (page, errors):
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_content((tmp_path / "s" / "report.html").read_text())
        assert page.locator("table").first.locator("th").all_inner_texts() == ["", "plain", MARKUP_NAME]
        assert page.locator("img").evaluate("image => image.naturalWidth") > 500
        assert not errors and all(url.startswith("data:") for url in requests)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("variants:", "evaluate: --robots 5\nvariants:", "plain-1.json was made with another 'evaluate'"),
        ("plain: {}", "plain: {train: presets=curriculum}", "another 'train'"),
        ("plain: {}", "plain: {trian: x}", "variants.plain.trian: There is no such key"),
        ("plain: {}", "plain: {}\n  Plain: {}", "'Plain' is repeated on line 6"),
        ("plain: {}", "plain: {train: --seed=4}", "the sweep sets --seed=4 itself"),
        ("plain: {}", "plain: {train: --terr t.yaml}", "--terr may abbreviate --terrain"),
        ("plain: {}", "plain: {train: --see=4}", "--see may abbreviate --seed"),
        ("plain: {}", "plain: {train: --policy mlp\N{NO-BREAK SPACE}--seed 4}", "the sweep sets --seed itself"),
        ("[1, 2, 3]", "[]", "seeds: List should have at least 1"),
    ],
)
def test_invalid_file_and_mismatched_results_are_refused(tmp_path, old, new, message):
    arguments = write_sweep_with_results(tmp_path, [(0, 0, 0)])
    (tmp_path / "s.yaml").write_text(PLAN.replace(old, new))
    with pytest.raises(SystemExit, match=message):
        run_command("sweep", arguments)


def test_result_is_refused_after_its_robot_file_is_edited(tmp_path):
    (robot := tmp_path / "r.yaml").write_text("tyre: {radius: 9 cm}")
    (tmp_path / "s.yaml").write_text(PLAN.replace("plain: {}", f"plain: {{train: --robot={robot}}}"))
    write_result(Result(format_version=1, run=parse_file(tmp_path / "s.yaml", Plan).list_runs()[0]), tmp_path / "s")
    robot.write_text("tyre: {radius: 18 cm}")
    with pytest.raises(SystemExit, match="made with another 'train'"):
        run_command("sweep", [str(tmp_path / "s.yaml"), "--report_only"])


@pytest.mark.parametrize("name", ["long_legs.urdf", "shell.stl"])
def test_result_is_refused_after_its_urdf_or_mesh_is_edited(tmp_path, name):
    robot_file = shutil.copy(ROOT / "assets/robots/long_legs.yaml", tmp_path)
    link = '<link name="base"><visual><geometry><mesh filename="shell.stl"/></geometry></visual></link>'
    (tmp_path / "long_legs.urdf").write_text(f"<robot>{link}</robot>")
    (tmp_path / "shell.stl").write_text("solid shell")
    (tmp_path / "s.yaml").write_text(PLAN.replace("plain: {}", f"plain: {{train: --robot {robot_file}}}"))
    planned_run = parse_file(tmp_path / "s.yaml", Plan).list_runs()[0]
    write_result(Result(format_version=FORMAT_VERSION, run=planned_run), tmp_path / "s")
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("base", "trunk") + " ")
    with pytest.raises(SystemExit, match="made with another 'train'"):
        run_command("sweep", [str(tmp_path / "s.yaml"), "--report_only"])
    assert "edited after the sweep started" in execute_run(planned_run, tmp_path / "logs", tmp_path).failure


def test_result_over_one_mebibyte_is_read(tmp_path):
    write_sweep_with_results(tmp_path, [[50] * 8000])
    assert (tmp_path / "s" / "plain-1.json").stat().st_size > 1 << 20
    assert (
        len(read_results(parse_file(tmp_path / "s.yaml", Plan).list_runs(), tmp_path / "s")["plain-1"].points) == 8000
    )


def test_format_1_result_is_migrated_and_reported_beside_published_results(tmp_path, monkeypatch):
    fixtures = ROOT / "tests" / "fixtures" / "format_1"
    shutil.copytree(fixtures / "sweep", tmp_path / "sweep")
    (tmp_path / "sweep.yaml").write_text((fixtures / "sweep.yaml").read_text().replace(".levels=", ".rows="))
    monkeypatch.setitem(MIGRATION.renamed, "env.scene.terrain.levels", "env.scene.terrain.rows")
    run_command("sweep", [str(tmp_path / "sweep.yaml"), "--report_only"])
    page = (tmp_path / "sweep" / "report.html").read_text()
    assert "done at 2d5537a" in page
    assert "<td>our run</td>" in page
    assert "<td>20 cm</td><td>86</td><td>58</td><td>2</td><td>0</td>" in page


@pytest.mark.parametrize("file", sorted((ROOT / "sweeps").glob("*.yaml")), ids=lambda file: file.name)
def test_committed_results_match_their_sweep_files(file, monkeypatch):
    monkeypatch.chdir(ROOT)
    results = read_results(parse_file(file, Plan).list_runs(), file.with_suffix(""))
    assert set(results) == {path.stem for path in file.with_suffix("").glob("*.json")}


@pytest.mark.parametrize("file", sorted((ROOT / "sweeps").glob("*.yaml")), ids=lambda file: file.name)
def test_train_accepts_every_variant_of_committed_sweeps(file, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    for run in {run.variant: run for run in parse_file(file, Plan).list_runs()}.values():
        args = train.parse_arguments(["--task", run.task, "--log_dir", str(tmp_path), *run.train.arguments])
        task, _ = train.resolve_arguments(args)
        assert task.name == run.task


SMALL_PLAN = f"""
task: {STEP_TASK}
seeds: [1]
train: --policy mlp --num_envs 8 --max_iterations 20 agent.save_interval=5
evaluate: --rise 5 --robots 2 --seconds 0.1 --every_checkpoint
"""


def wait_for_file(directory, pattern, process):
    while not list(directory.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.02)


def get_run_log_directory(directory, name):
    """Returns the log directory of a run, after checking that it saved every checkpoint exactly once."""
    (log_directory,) = directory.glob(f"logs/sweeps/s/{name}-*")
    assert sorted(map(checkpoint.get_iteration, log_directory.glob("*/*/*/model_*.pt"))) == [5, 10, 15, 20]
    return log_directory


@pytest.fixture(scope="module")
def killed_and_restarted(tmp_path_factory):
    directory = tmp_path_factory.mktemp("local")
    (directory / "s.yaml").write_text(
        SMALL_PLAN + "variants: {complete: {}, killed: {seeds: [2]}, invalid: {train: --num_envs 0}}"
    )
    sweep = build_command("sweep", "s.yaml", "--jobs", 1)
    environment = make_isolated_environment(directory / "home")
    with subprocess.Popen(sweep, cwd=directory, env=environment, start_new_session=True) as first:
        wait_for_file(directory, "logs/sweeps/s/killed-*/*/*/*/model_5.pt", first)
        os.killpg(first.pid, signal.SIGKILL)
    return directory, subprocess.run(sweep, cwd=directory, env=environment, capture_output=True, text=True)


def test_sweep_writes_only_where_documented(killed_and_restarted):
    directory, _ = killed_and_restarted
    assert sorted(path.name for path in directory.iterdir()) == ["home", "logs", "s", "s.yaml"]
    assert not list_undocumented_paths(directory / "home")


def test_sigterm_to_a_sweep_stops_its_training_command(tmp_path):
    (tmp_path / "s.yaml").write_text(SMALL_PLAN + "variants: {endless: {train: --max_iterations 1000000}}")
    with psutil.Popen(build_command("sweep", "s.yaml"), cwd=tmp_path) as sweep:
        wait_for_file(tmp_path, "logs/sweeps/s/*/*/*/*/model_5.pt", sweep)
        (trainer,) = sweep.children()
        sweep.terminate()
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while trainer.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.1)
        trainer.kill()
    assert "to resume" in next(tmp_path.glob("logs/sweeps/s/*/output.txt")).read_text()


def test_killed_sweep_resumes_without_repeating_runs_and_reports_failures(killed_and_restarted):
    directory, second = killed_and_restarted
    assert "1 of 3 runs are done" in second.stdout and "try them again: invalid-1" in second.stderr
    assert "failed: train ended with status 1: train: argument --num_envs" in (directory / "s/report.html").read_text()
    for name, start_count in (("complete-1", 1), ("killed-2", 2)):
        result = json.loads((directory / "s" / f"{name}.json").read_text())
        assert [point["env_steps"] for point in result["points"]] == [8 * 16 * n for n in (5, 10, 15, 20)]
        assert len(checkpoint.load(get_run_log_directory(directory, name))["infos"]["commands"]) == start_count


def test_ray_uses_loopback_survives_a_killed_worker_and_matches_local_results(killed_and_restarted, tmp_path):
    (tmp_path / "s.yaml").write_text(SMALL_PLAN + "variants: {killed: {seeds: [2]}}")
    with psutil.Popen(build_command("sweep", "s.yaml", "--ray"), cwd=tmp_path) as sweep:
        wait_for_file(tmp_path, "logs/sweeps/s/killed-*/*/*/*/model_5.pt", sweep)
        (trainer,) = (child for child in sweep.children(recursive=True) if "/killed-2-" in " ".join(child.cmdline()))
        cluster = [sweep, *(child for child in sweep.children(recursive=True) if "climblab.cli" not in child.cmdline())]
        sockets = [socket for process in cluster for socket in process.net_connections("inet")]
        for process in (trainer.parent(), trainer):
            process.kill()
    assert sweep.returncode == 0
    assert {socket.laddr.ip.removeprefix("::ffff:") for socket in sockets} == {"127.0.0.1"}
    assert len(checkpoint.load(get_run_log_directory(tmp_path, "killed-2"))["infos"]["commands"]) == 2
    # The two runs are killed at different times, so only their first checkpoints are comparable.
    directories = (killed_and_restarted[0], tmp_path)
    local, from_ray = (
        checkpoint.load(get_run_log_directory(directory, "killed-2") / "model_5.pt")["actor_state_dict"]
        for directory in directories
    )
    assert all(torch.equal(local[name], from_ray[name]) for name in local)
    local, from_ray = (
        json.loads((directory / "s" / "killed-2.json").read_text())["points"] for directory in directories
    )
    assert local[0]["results"] == from_ray[0]["results"]
