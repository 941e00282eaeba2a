"""An evaluation's results, as tables and as files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from climblab import registry
from climblab.files import write_json
from climblab_runtime.evaluation.outcomes import FAILURE_CAUSES
from climblab_runtime.interfaces import RobotFamily

FORMAT_VERSION = 1

TrialResult = dict[str, Any]
"""The result fields of one trial, from ``RobotFamily.summarize_episodes``."""


@dataclass(frozen=True)
class EvaluationReport:
    """The results of an evaluation, with its task, seed and backend."""

    family: RobotFamily
    content: dict[str, Any]
    """The contents of the JSON file, without its format version."""
    varies_conditions: bool = False
    """Whether the trials are those of ``--around``."""

    @property
    def results(self) -> list[TrialResult]:
        """The result of each trial."""
        return self.content["results"]

    def print_tables(self) -> None:
        """Prints the success rates of any earlier checkpoints, and then the results."""
        for earlier in self.content.get("earlier", ()):
            success_rates = (f"{result['success_pct']:4.0f} %" for result in earlier["results"])
            print(f"{earlier['env_steps'] / 1e6:6.2f}M steps:", *success_rates)
        console = Console(width=180, markup=False, emoji=False)
        for is_flat, columns in enumerate(self.family.result_tables):
            if results := [result for result in self.results if ("speed_error" in result) == is_flat]:
                console.print(_build_table(results, columns))
        console.print("docs/evaluation.md defines each metric.")

    def save(self, path: str | Path) -> Path:
        """Writes the JSON file ``path`` and a plot beside it. Returns the plot's path."""
        from .plots import plot_success, plot_success_by_condition

        path = Path(path)
        write_json(path, {"format_version": FORMAT_VERSION} | self.content)
        plot_path = path.with_name(f"{path.name.removesuffix('.json')}.png")
        if self.varies_conditions:
            plot_success_by_condition(self.results, plot_path)
        else:
            task = self.content["task"]
            published = registry.get_task_spec(task).published_results if task in registry.list_tasks() else None
            plot_success(self.results, next(iter(self.family.courses)), published, plot_path)
        return plot_path


def _build_table(results: list[TrialResult], family_columns: Mapping[str, str]) -> Table:
    columns = {heading: key for heading, key in family_columns.items() if any(key in result for result in results)}
    cause_headings = (cause.replace("_", "\n", 1).replace("_", " ") for cause in FAILURE_CAUSES)
    headings = ["course", "rise\ncm", "success %\n(95 % interval)", *cause_headings, *columns]
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for result in results:
        low, high = result["interval_pct"]
        table.add_row(
            result["course"],
            f"{result['rise_cm']:g}" if result["rise_cm"] else "",
            f"{result['success_pct']:.1f} ({low:.0f}-{high:.0f})",
            *(str(result["failure_causes"][cause]) for cause in FAILURE_CAUSES),
            *(_format_metric(result.get(key)) for key in columns.values()),
        )
    return table


def _format_metric(value: float | None) -> str:
    if value is None:
        return ""
    decimal_count = 2 if value < 1 else 1 if value < 30 else 0
    return f"{value:.{decimal_count}f}"
