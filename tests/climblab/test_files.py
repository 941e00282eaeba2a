"""A failed or interrupted write raises a one-line error and leaves no partial file."""

import resource
import signal
import subprocess
import sys

import pytest
import torch

from climblab.files import write_json
from climblab.rl import checkpoint
from climblab_runtime.errors import InputError

WRITER = """
import sys, time
from pathlib import Path
from climblab.files import write_atomically
from climblab.process import take_process_ownership
take_process_ownership()
with write_atomically(Path(sys.argv[1])) as directory:
    directory.mkdir()
    print(flush=True)
    time.sleep(600)
"""


def test_failed_checkpoint_write_names_the_file_and_keeps_the_old_one(tmp_path):
    path = tmp_path / "model_1.pt"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(InputError, match=r"model_1\.pt was not written: File too large"):
            checkpoint.save(path, {"weights": torch.zeros(1 << 20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_temporary_directory_does_not_outlive_its_process(tmp_path, number):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "bundle"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_json(tmp_path / "other.json", {})
        count_while_running = len(list(tmp_path.iterdir()))
        process.send_signal(number)
    if number == signal.SIGKILL:
        # No process can handle SIGKILL, so the next write to the directory cleans up.
        write_json(tmp_path / "other.json", {})
    assert count_while_running == 2
    assert [path.name for path in tmp_path.iterdir()] == ["other.json"]
