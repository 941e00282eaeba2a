"""Writes a sweep's report: a self-contained HTML page, its table as CSV, and its plot as PNG."""

from __future__ import annotations

import base64
import csv
import math
from pathlib import Path

import jinja2

from climblab.files import write_atomically
from climblab.registry import TaskSpec
from climblab_runtime.errors import InputError

from .plan import URDF_KEY_SUFFIX, Run
from .plots import plot_variants
from .results import Result
from .summary import summarize_variants

CSV_HEADER = ("variant", "figure", "seeds", "median", "low", "high", "seeds_not_reached")
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet evaluates a cell that starts with one of these."""


def write_report(spec: TaskSpec, runs: list[Run], results: dict[str, Result], directory: Path) -> Path:
    """Writes the three files into ``directory``, and returns the page's path."""
    completed_results = [result for result in results.values() if not result.failure]
    if len(backends := {result.physics for result in completed_results}) > 1:
        raise InputError(
            f"The results in {directory} were evaluated on {' and '.join(sorted(backends))}, so cannot be combined."
        )
    variants: dict[str, list[Result]] = {}
    for result in completed_results:
        variants.setdefault(result.run.variant, []).append(result)
    rows = summarize_variants(variants, spec.family.learning_curve_metrics)
    with write_atomically(directory / "report.csv") as path, path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([CSV_HEADER, *(map(_format_csv_cell, row) for row in rows)])
    with write_atomically(directory / "report.png") as path:
        plot_variants(spec, variants).savefig(path, dpi=80)
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    templates.filters["format_metric"] = _format_metric
    page = templates.get_template("report.html").render(
        title=directory.name,
        runs=runs,
        results=results,
        variants=variants,
        metrics=dict.fromkeys(row.metric for row in rows),
        cells={(row.variant, row.metric): row for row in rows},
        max_seed_count=max(map(len, variants.values()), default=0),
        published=spec.published_results,
        urdf_key_suffix=URDF_KEY_SUFFIX,
        plot_base64=base64.b64encode((directory / "report.png").read_bytes()).decode(),
    )
    with write_atomically(directory / "report.html") as path:
        path.write_text(page, encoding="utf-8")
    return directory / "report.html"


def _format_metric(value: float) -> str:
    return "not reached" if math.isinf(value) else f"{value:.4g}"


def _format_csv_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.5g}"
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_PREFIXES) else value
