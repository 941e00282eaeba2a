"""Logs of a biped's run, simulated or real, as MCAP with JSON messages: one for each policy step, and events."""

from __future__ import annotations

import json
import logging
import os
import queue
import struct
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from time import time_ns
from typing import Any, NamedTuple

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, DataEnd, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, IndexType, Writer

from climblab_runtime.errors import InputError

from .manifest import Manifest
from .schemas import check_file_size, check_format_version

FORMAT_VERSION = 1
STEP_FIELDS = ("gyro", "gravity", "angles", "speeds", "command", "last_action", "targets")
OPTIONAL_STEP_FIELDS = ("privileged",)
"""Only in the log of a policy that has such inputs."""
TOPIC_PROPERTIES: dict[str, dict] = {
    "/step": {name: {"type": "array", "items": {"type": "number"}} for name in STEP_FIELDS + OPTIONAL_STEP_FIELDS},
    "/event": {"text": {"type": "string"}},
}
"""The properties in the JSON schema of each topic."""
MAX_QUEUED_MESSAGES = 3000
"""Further messages are dropped, because the control loop must not block on the disk."""
MAX_LOG_BYTES = 2 << 30
MAX_RECORD_BYTES = 1 << 20
CHUNK_BYTES = 64 << 10


class LogWriter:
    """A thread writes each message unbuffered, so a crash loses only the queued ones. Closing adds the index.

    A message's publish time is the caller's clock. Its log time is the wall clock at the first message, plus the
    caller's time since then.
    """

    def __init__(self, path: Path, manifest: Manifest, source: str, torque_fraction: float = 1.0) -> None:
        """Creates ``path``, which must not exist. ``source`` is the robot's address or the simulator's name."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._file = path.open("xb")
        self._dropped_count = 0
        self._clock_offset_ns: int | None = None
        self._writer = Writer(self._file, use_chunking=False, index_types=IndexType.NONE)
        self._writer.start(library="climblab")
        metadata = {
            "format_version": FORMAT_VERSION,
            "source": source,
            "torque_share": torque_fraction,
            "start_time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "joint_names": manifest.interface["joint_names"],
            "sha256": manifest.sha256,
        }
        self._writer.add_metadata("climblab", {key: json.dumps(value) for key, value in metadata.items()})
        self._channel_ids = {}
        for topic, properties in TOPIC_PROPERTIES.items():
            schema = json.dumps({"type": "object", "properties": properties}).encode()
            schema_id = self._writer.register_schema(f"climblab.{topic[1:]}", "jsonschema", schema)
            self._channel_ids[topic] = self._writer.register_channel(topic, "json", schema_id)
        self._queue: queue.Queue = queue.Queue(MAX_QUEUED_MESSAGES)
        self._thread = threading.Thread(target=self._write_messages, daemon=True)
        self._thread.start()

    def __enter__(self) -> LogWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.put(None)
        self._thread.join()
        with suppress(OSError), self._file:
            self._writer.finish()
        try:
            _add_index(self._path)
        except (OSError, McapError, struct.error) as error:
            logging.warning("%s has no index: %s", self._path, error)
        if self._dropped_count:
            logging.warning("%s lacks %d messages: the disk was full or too slow.", self._path, self._dropped_count)

    def write_step(self, time: float, values: dict[str, np.ndarray], wait: bool = False) -> None:
        """Queues one policy step. If the queue is full, this blocks with ``wait`` and otherwise drops the step."""
        self._enqueue_message("/step", time, {name: array.round(6).tolist() for name, array in values.items()}, wait)

    def write_event(self, time: float, text: str) -> None:
        """Queues an event without blocking."""
        self._enqueue_message("/event", time, {"text": text}, wait=False)

    def _enqueue_message(self, topic: str, time: float, content: dict[str, Any], wait: bool) -> None:
        publish_time_ns = round(1e9 * time)
        if self._clock_offset_ns is None:
            self._clock_offset_ns = time_ns() - publish_time_ns
        log_time_ns = publish_time_ns + self._clock_offset_ns
        try:
            self._queue.put((self._channel_ids[topic], log_time_ns, publish_time_ns, content), wait)
        except queue.Full:
            self._dropped_count += 1

    def _write_messages(self) -> None:
        for channel_id, log_time_ns, publish_time_ns, content in iter(self._queue.get, None):
            data = json.dumps(content, separators=(",", ":")).encode()
            try:
                self._writer.add_message(channel_id, log_time_ns, data, publish_time_ns)
                self._file.flush()
            except OSError:
                self._dropped_count += 1


def _add_index(path: Path) -> None:
    """Replaces the log with an indexed copy. An index needs chunks, and a crash would lose the open one."""
    temporary_path = path.with_name(f"{path.name}.indexing")
    try:
        with path.open("rb") as source, temporary_path.open("wb") as target:
            writer = Writer(target, chunk_size=CHUNK_BYTES, compression=CompressionType.NONE)
            writer.start(library="climblab")
            # Schemas and channels keep their ids, since they are registered in the same order.
            for record in StreamReader(source).records:
                if isinstance(record, Message):
                    writer.add_message(record.channel_id, record.log_time, record.data, record.publish_time)
                elif isinstance(record, Metadata):
                    writer.add_metadata(record.name, record.metadata)
                elif isinstance(record, Schema):
                    writer.register_schema(record.name, record.encoding, record.data)
                elif isinstance(record, Channel):
                    writer.register_channel(record.topic, record.message_encoding, record.schema_id)
                elif isinstance(record, DataEnd):
                    break
            writer.finish()
            target.flush()
            os.fsync(target.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


class Recording(NamedTuple):
    """The content of a log. Times are in seconds from the first policy step."""

    metadata: dict[str, Any]
    times: np.ndarray
    steps: dict[str, np.ndarray]
    events: list[tuple[float, str]]
    is_complete: bool
    """False if the file is truncated, as after a crash."""


def read_log(path: Path) -> Recording:
    """Reads a log, up to the first record that is truncated or corrupt."""
    check_file_size(path, MAX_LOG_BYTES)
    metadata: dict[str, Any] = {}
    topics = {}
    rows = []
    events = []
    is_complete = True
    with path.open("rb") as file:
        try:
            for record in StreamReader(file, record_size_limit=MAX_RECORD_BYTES).records:
                if isinstance(record, Metadata) and record.name == "climblab":
                    metadata = {key: json.loads(value) for key, value in record.metadata.items()}
                    check_format_version(path, metadata["format_version"], FORMAT_VERSION)
                elif isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Message):
                    time = record.publish_time / 1e9
                    content = json.loads(record.data)
                    if topics[record.channel_id] == "/event":
                        events.append((time, content["text"]))
                    else:
                        names = [*STEP_FIELDS, *(content.keys() & OPTIONAL_STEP_FIELDS)]
                        rows.append({"time": time} | {name: np.array(content[name], float) for name in names})
        except (McapError, ValueError, KeyError, struct.error):
            is_complete = False
    if not metadata:
        raise InputError(f"{path} is not a climblab log.")
    if not rows:
        raise InputError(" ".join([f"The policy never ran in {path}.", *(text for _, text in events)]))
    steps = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    times = steps.pop("time")
    events = [(time - times[0], text) for time, text in events]
    return Recording(metadata, times - times[0], steps, events, is_complete)
