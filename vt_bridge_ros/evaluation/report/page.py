"""Writing results.json, and a report.html with its plots and videos embedded."""

import json
from base64 import b64encode
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.evaluation.report.clip import side_by_side
from vt_bridge_ros.evaluation.report.pairs import Comparison, compare
from vt_bridge_ros.evaluation.report.plots import height_and_force_plot
from vt_bridge_ros.evaluation.report.results import HEADINGS, Row, format_table
from vt_bridge_ros.system.files import write_atomically

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"


def write_report(rows: Sequence[Row], left_out: Sequence[str], profile: Profile, out: Path) -> None:
    """Write both files into `out`. A task's rows must be adjacent. `left_out` has a line for each unused bag."""
    comparisons = compare(rows)
    sections = [
        _task_section(list(task_rows), comparisons, profile) for _, task_rows in groupby(rows, lambda row: row.task)
    ]
    page = render_template(
        "report/report.html.jinja", headings=HEADINGS, rows=rows, sections=sections, left_out=left_out, median=median
    )
    write_atomically(out / REPORT_FILE, page.encode())
    results = {
        "rows": [row.as_json() for row in rows],
        "pairs": [comparison.as_json() for comparison in comparisons],
    }
    write_atomically(out / RESULTS_FILE, json.dumps(results, indent=2).encode())


def render_template(template: str, **values: object) -> str:
    """Fill in a Jinja template, given by its path under `evaluation`. All values are escaped as HTML."""
    environment = Environment(
        loader=PackageLoader("vt_bridge_ros", "evaluation"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template(template).render(values)


def format_summary(rows: Sequence[Row], out: Path) -> str:
    """Return the text for the terminal: the table of results, and where the report is."""
    note = "Simulated trials. " if all(row.simulated for row in rows) else ""
    files = f"{out / REPORT_FILE} and {out / RESULTS_FILE}"
    return f"\n{format_table(rows)}\n\n{note}Brackets hold 95% intervals. See {files}."


def _task_section(rows: list[Row], comparisons: Sequence[Comparison], profile: Profile) -> dict[str, Any]:
    """Return what the template shows for the rows of one task."""
    without_condition = [row for row in rows if not row.condition]
    # Each method's first trial, whatever its outcome: nothing is picked for its looks.
    examples = [row.rollouts[0] for row in without_condition]
    best = max(without_condition, key=lambda row: row.strict.fraction)
    # The best method against each other one, and each method against itself under a condition.
    pairs = [pair for pair in comparisons if pair.one is best or (pair.other.condition and pair.one.task == best.task)]
    return {
        "rows": rows,
        "examples": examples,
        "plot": b64encode(height_and_force_plot(without_condition, examples)).decode(),
        "clip": b64encode(side_by_side(examples, profile)).decode(),
        "pairs": pairs,
    }
