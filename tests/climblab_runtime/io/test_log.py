"""A log as other MCAP readers see it."""

import time
from datetime import datetime

import numpy as np
import pytest
from mcap.reader import SeekingReader

from climblab_runtime.io.log import STEP_FIELDS, LogWriter, read_log
from climblab_runtime.io.manifest import Manifest
from helpers import PRETRAINED_BUNDLE

VALUES = {name: np.ones(8) for name in STEP_FIELDS}


def test_log_has_wall_clock_times_and_an_index(tmp_path):
    before_ns = time.time_ns()
    with LogWriter(tmp_path / "run.mcap", Manifest.load(PRETRAINED_BUNDLE), "simulation") as log:
        log.write_event(7.0, "Started")
        after_ns = time.time_ns()
        for step in range(1000):
            log.write_step(7.0 + 0.02 * step, VALUES, wait=True)
    assert [file.name for file in tmp_path.iterdir()] == ["run.mcap"]
    with (tmp_path / "run.mcap").open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True)
        summary = reader.get_summary()
        start_ns = summary.statistics.message_start_time
        last_second = list(reader.iter_messages("/step", start_time=start_ns + 19 * 10**9))
    assert before_ns <= start_ns <= after_ns
    assert len(summary.chunk_indexes) > 1
    assert [schema.name for schema, _, _ in last_second] == ["climblab.step"] * 50
    recording = read_log(tmp_path / "run.mcap")
    assert recording.times == pytest.approx(0.02 * np.arange(1000), abs=1e-9)
    assert (recording.events, recording.is_complete) == ([(0.0, "Started")], True)
    assert datetime.fromisoformat(recording.metadata["start_time"]).timestamp() == pytest.approx(
        before_ns / 1e9, abs=60
    )


def test_log_is_readable_before_it_is_closed(tmp_path):
    with LogWriter(tmp_path / "run.mcap", Manifest.load(PRETRAINED_BUNDLE), "simulation") as log:
        log.write_step(0.0, VALUES | {"privileged": np.array([0.5, -np.inf])})
        deadline = time.monotonic() + 30
        while b'"targets":[1.0' not in (tmp_path / "run.mcap").read_bytes() and time.monotonic() < deadline:
            time.sleep(0.01)
        recording = read_log(tmp_path / "run.mcap")
    assert (len(recording.times), recording.is_complete) == (1, False)
    assert recording.steps["privileged"].tolist() == [[0.5, -np.inf]]
