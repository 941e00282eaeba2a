"""The viewer in a real browser, videos, and the plot of rewards."""

import csv
import os
import re
import signal
import subprocess
import sys

import imageio.v3 as imageio
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from climblab.cli import run_command
from helpers import (
    SMALL_OVERRIDES,
    STEP_TASK,
    TRON1_TASK,
    build_command,
    needs_chromium,
    needs_osmesa,
    open_browser_page,
)

SLOW_PAGE_SCRIPT = """
for (const name of ["drawElements", "drawArrays", "drawElementsInstanced", "drawArraysInstanced", "clear"])
    WebGL2RenderingContext.prototype[name] = () => {};
window.requestAnimationFrame = callback => setTimeout(() => callback(performance.now()), 1000 - Date.now() % 1000);
window.cancelAnimationFrame = clearTimeout;
"""
"""Limits a page to one frame a second, and skips rasterization, which is slow without a GPU."""
SCENE_SCRIPT = """() => {
    const nodes = window.__viserMutable.nodeRefFromName;
    const matrix = nodes["/tile/robot/base_Link"].matrixWorld.elements;
    return {
        baseDistance: Math.hypot(...matrix.slice(12, 15)),
        boxCount: Object.keys(nodes).filter(name => name.startsWith("/tile/terrain/box_") && nodes[name]).length,
    };
}"""
"""Returns the distance from the camera's target to the robot's base as last drawn, and the number of terrain boxes."""


@needs_chromium
def test_viewer_listens_on_loopback_and_its_controls_change_the_simulation():
    command = build_command("play", "--task", TRON1_TASK, "--rise", 8, "--steps", 1, "--port", 18080)
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as player:
        try:
            address = next(line.split()[1] for line in player.stdout if line.startswith("Open"))
            assert {socket.laddr.ip for socket in player.net_connections("inet")} == {"127.0.0.1"}
            with open_browser_page() as (page, errors):
                page.set_viewport_size({"width": 800, "height": 500})
                page.set_default_timeout(60_000)
                page.add_init_script(SLOW_PAGE_SCRIPT)
                page.goto(address)
                status = page.get_by_text(re.compile(r" s, at x = ")).locator("..")

                def wait_until(pattern):
                    expect(status).to_contain_text(re.compile(pattern), timeout=120_000)

                def click_button(name):
                    page.get_by_role("button", name=name, exact=True).dispatch_event("click")

                wait_until("Automatic")
                expect(page.get_by_text("Estimated obstacle force, N (left, right)")).to_be_attached()
                page.keyboard.type("p ")
                wait_until("Manual.*paused")
                click_button("Restart")
                wait_until(r"^0\.00 s")
                click_button("Step")
                wait_until(r"^0\.02 s")
                click_button("Left")
                wait_until("pushed left by 0.5 m/s")
                click_button("Restart")
                wait_until(r"^0\.00 s")

                # The finish line is at x = 2.6 m.
                page.keyboard.type("iiip")
                wait_until(r"x = [3-7]\.")
                scene = page.evaluate(SCENE_SCRIPT)
                assert scene["baseDistance"] < 0.05 and scene["boxCount"] == 3
                speed_field = page.get_by_role("textbox").nth(-2)
                speed_field.fill("5")
                expect(speed_field).to_have_value("1", timeout=60_000)
                click_button("Stop")
                expect(speed_field).to_have_value("0", timeout=60_000)
                click_button("Automatic")
                wait_until("Automatic")
                assert not errors
        finally:
            player.send_signal(signal.SIGINT)
    assert player.returncode == 130


@pytest.fixture(scope="module")
def video_directory(tmp_path_factory):
    """The outputs of ``play`` and ``train`` with no display. They need a new process to select OSMesa."""
    directory = tmp_path_factory.mktemp("videos")
    play = ["--task", TRON1_TASK, "--video_length", "20", "--rewards", "r.png", "--video", "physics=mujoco_cpu"]
    clips = ["--video", "--video_length", "6", "--video_interval", "20"]
    train = ["--task", TRON1_TASK, "--max_iterations", "2", *clips, *SMALL_OVERRIDES]
    script = f"from climblab.cli import run_command; run_command('play', {play}); run_command('train', {train})"
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "MUJOCO_GL"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=directory, env=environment, text=True)
    assert "running after 0.4 s" in output
    return directory


@needs_osmesa
def test_play_records_video_and_reward_terms(video_directory):
    frames = imageio.imread(video_directory / "outputs" / "play.mp4")
    assert len(frames) == 10 and np.abs(frames[0] - frames[-1].astype(int)).max() > 100
    rows = list(csv.DictReader((video_directory / "r.csv").read_text().splitlines()))
    assert [(float(row["seconds"]), float(row["alive"])) for row in rows[:2]] == [(0.02, 2.0), (0.04, 2.0)]
    assert imageio.imread(video_directory / "r.png").std() > 10


@needs_osmesa
def test_train_records_a_clip_at_each_interval(video_directory):
    lengths = {file.name: len(imageio.imread(file)) for file in video_directory.glob("logs/*/*/*/videos/*")}
    assert lengths == {"step_0.mp4": 3, "step_20.mp4": 2}


def test_success_reward_is_given_once_at_the_crossing(tmp_path, capsys):
    run_command("play", ["--task", STEP_TASK, "--rise", "3", "--rewards", str(tmp_path / "r.png")])
    assert re.search("crossed|success", capsys.readouterr().out)
    rewards = [float(row["success"]) for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines())]
    assert not any(rewards[:-1]) and rewards[-1] * 0.02 == pytest.approx(4.0)
