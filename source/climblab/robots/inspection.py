"""The interface through which a task's customizer supports ``doctor --robot``."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

Finding = tuple[Literal["ok", "PROBLEM"], str]
"""A status and a message."""


class RobotInspector(ABC):
    """Shows how a robot file was understood, and tests the model."""

    @abstractmethod
    def inspect_robot(self, task_id: str, path: Path, picture_path: Path, backends: Iterable[str]) -> Iterator[Finding]:
        """Yields the findings for the file at ``path``, draws it to ``picture_path``, and tests it on ``backends``."""
