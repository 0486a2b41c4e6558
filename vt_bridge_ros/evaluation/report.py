"""results.json, and a report.html that needs no other file."""

import json
from base64 import b64encode
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.evaluation.clip import side_by_side
from vt_bridge_ros.evaluation.plots import press_plot
from vt_bridge_ros.evaluation.results import HEADINGS, Rollout, Row, collect
from vt_bridge_ros.system.files import write_whole

RESULTS, PAGE = "results.json", "report.html"


def write_report(bags: Sequence[Path], profile: Profile, out: Path) -> list[Row]:
    rows, left_out = collect(bags, profile)
    sections = [_section(list(group), profile) for _, group in groupby(rows, lambda row: row.task)]
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html.jinja").render(
        headings=HEADINGS, rows=rows, sections=sections, left_out=left_out, median=median
    )
    write_whole(out / PAGE, page.encode())
    write_whole(out / RESULTS, json.dumps({"rows": [row.as_json() for row in rows]}, indent=2).encode())
    return rows


def _section(rows: list[Row], profile: Profile) -> dict[str, Any]:
    # Each method's first trial, whatever its outcome: nothing is picked for its looks.
    examples: list[Rollout] = [row.rollouts[0] for row in rows]
    plot, clip = press_plot(rows, examples), side_by_side(examples, profile)
    return {"rows": rows, "examples": examples, "plot": b64encode(plot).decode(), "clip": b64encode(clip).decode()}
