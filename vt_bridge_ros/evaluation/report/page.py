"""results.json, and a report.html that needs no other file."""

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
from vt_bridge_ros.evaluation.report.plots import press_plot
from vt_bridge_ros.evaluation.report.results import HEADINGS, Rollout, Row, table
from vt_bridge_ros.system.files import write_whole

RESULTS, PAGE = "results.json", "report.html"


def write_report(rows: Sequence[Row], left_out: Sequence[str], profile: Profile, out: Path) -> None:
    pairs = compare(rows)
    sections = [_section(list(group), pairs, profile) for _, group in groupby(rows, lambda row: row.task)]
    page = render(
        "report/report.html.jinja", headings=HEADINGS, rows=rows, sections=sections, left_out=left_out, median=median
    )
    write_whole(out / PAGE, page.encode())
    results = {"rows": [row.as_json() for row in rows], "pairs": [each.as_json() for each in pairs]}
    write_whole(out / RESULTS, json.dumps(results, indent=2).encode())


def render(template: str, **values: object) -> str:
    templates = Environment(
        loader=PackageLoader("vt_bridge_ros", "evaluation"), autoescape=True, undefined=StrictUndefined
    )
    return templates.get_template(template).render(values)


def summary(rows: Sequence[Row], out: Path) -> str:
    note = "Simulated trials. " if all(row.simulated for row in rows) else ""
    return f"\n{table(rows)}\n\n{note}Brackets hold 95% intervals. See {out / PAGE} and {out / RESULTS}."


def _section(rows: list[Row], pairs: Sequence[Comparison], profile: Profile) -> dict[str, Any]:
    plain = [row for row in rows if not row.condition]
    # Each method's first trial, whatever its outcome: nothing is picked for its looks.
    examples: list[Rollout] = [row.rollouts[0] for row in plain]
    plot, clip = (b64encode(each).decode() for each in (press_plot(plain, examples), side_by_side(examples, profile)))
    best = max(plain, key=lambda row: row.strict.successes / row.strict.trials)
    shown = [each for each in pairs if each.one is best or (each.other.condition and each.one.task == best.task)]
    return {"rows": rows, "examples": examples, "plot": plot, "clip": clip, "pairs": shown}
