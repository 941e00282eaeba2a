"""Test helpers that import only ``climblab_runtime``, so that its tests also run where it alone is installed."""

import ctypes.util
import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from climblab_runtime.arguments import run_main
from climblab_runtime.deploy import command as deploy_command

ROOT = Path(__file__).parents[1]
TRON1_TASK = "Isaac-CTBC-Tron1"
STEP_TASK = "Isaac-TransformWheel-Step"
PRETRAINED_BUNDLE = ROOT / "assets" / "policies" / "ctbc_tron1"
NAVIGATION_TASK = "Isaac-CTBC-Tron1-Navigation"
NAVIGATION_BUNDLE = PRETRAINED_BUNDLE.with_name("ctbc_tron1_navigation")
VENDOR_DIRECTORY = ROOT.parent / "shared" / "tron1"
SMALL_OVERRIDES = ["env.scene.num_envs=16", "env.scene.terrain.levels=3"]

needs_vendor_files = pytest.mark.skipif(
    not VENDOR_DIRECTORY.is_dir(), reason="LimX's files are not beside the checkout"
)
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
needs_osmesa = pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="OSMesa is not installed")


def build_command(script, *args):
    return [str(ROOT / "isaaclab.sh"), "-p", str(ROOT / "scripts" / f"{script}.py"), *map(str, args)]


def run_script(script, *args, **options):
    return subprocess.run(build_command(script, *args), capture_output=True, text=True, **options)


def run_deploy_command(*arguments):
    """Runs ``python -m climblab_runtime.deploy`` in this process."""
    run_main("deploy", deploy_command.main, list(map(str, arguments)))


def run_evaluation(tmp_path, *arguments):
    """Runs the evaluate command in this process, and returns its results."""
    from climblab.cli import run_command

    run_command("evaluate", [*map(str, arguments), "--json", str(tmp_path / "results.json")])
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")
    return json.loads((tmp_path / "results.json").read_text())["results"]


@contextmanager
def open_browser_page():
    """Yields a page of headless Chromium, and the list of errors that the page raises."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    loopback_only_flag = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        options = [*flags, loopback_only_flag, "--enable-unsafe-swiftshader"]
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=options).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page, errors
