"""What `inspect` says of a bag, as data and as text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.robot import stamps
from vt_bridge_ros.core.units import SECOND, seconds
from vt_bridge_ros.data.loading.capture import Capture, Track, read_capture
from vt_bridge_ros.data.loading.guessing import NO_ROBOT, ProfileGuesser
from vt_bridge_ros.data.loading.imported import with_imported_robot
from vt_bridge_ros.data.quality.fitness import Examination, examine
from vt_bridge_ros.data.quality.problems import ALL_USES, Problem, Use

# What `inspect --json` prints. docs/formats.md lists the keys.
type Summary = dict[str, Any]

COMMAND_OF_USE = {
    Use.DATASET: "dataset",
    Use.DESIRED: "dataset --actions desired",
    Use.RESIDUALS: "residuals",
    Use.DUAL_RATE: "train --method dual-rate",
}
_MEASURE_FORMATS = {
    "motion_s": "{:.1f} s of motion",
    "contact_share": "{:.0%} in contact",
    "peak_force_n": "peak {:.1f} N",
    "bias_n": "bias {:.1f} N",
    "stiffness_n_m": "implied stiffness {:.0f} N/m",
    "stiffness_share": "implied stiffness {:.0%} of the profile's",
}
# The heading and the format of each column in the table of topics.
_TOPIC_COLUMNS = {
    "count": ("Messages", "{}"),
    "rate_hz": ("Hz", "{:.1f}"),
    "longest_gap_s": ("Longest gap", "{:.3f} s"),
    "delay_s": ("Delay", "{:.3f} s"),
    "type": ("Type", "{}"),
}


class Inspector:
    """Inspects bags by one profile or, without one, by a profile that it guesses for each bag."""

    def __init__(self, profile: Profile | None) -> None:
        self._profile_source = profile or ProfileGuesser()

    def inspect(self, bag: Path) -> tuple[Summary, Profile]:
        """Return a bag's summary, and the profile by which it was checked."""
        capture = read_capture(bag)
        if isinstance(self._profile_source, ProfileGuesser):
            profile, assumed = self._profile_source.guess(capture)
        else:
            profile = self._profile_source
            assumed = ""
        profile = with_imported_robot(profile, capture.labels)
        examination = examine(capture, profile, images=True, stiffness_known=not assumed)
        if assumed == NO_ROBOT:
            text = "it has no PoseStamped and no WrenchStamped, so it is no recording of a robot"
            examination.problems = [*map(Problem, capture.damage), Problem(text, ALL_USES)]
            assumed = ""
        return _summarise(capture, examination, assumed), profile


def unreadable_summary(path: Path, reason: str) -> Summary:
    """Return the summary of a bag that could not be read."""
    return {"path": str(path), "messages": 0, "duration_s": 0.0, "topics": {}, "problems": [reason], "fit_for": []}


def combined_summary(summaries: Sequence[Summary]) -> Summary:
    """Return the totals of several bags, with each bag's own summary under "bags"."""
    counts: Counter[tuple[str, str]] = Counter()
    for summary in summaries:
        counts.update({(name, topic["type"]): topic["count"] for name, topic in summary["topics"].items()})
    return {
        "messages": counts.total(),
        "duration_s": sum(summary["duration_s"] for summary in summaries),
        "topics": {name: {"type": kind, "count": count} for (name, kind), count in sorted(counts.items())},
        "problems": [f"{summary['path']}: {text}" for summary in summaries for text in summary["problems"]],
        "bags": list(summaries),
    }


def format_full(summary: Summary) -> str:
    """Describe one bag at length: its labels, a table of its topics, its measures, its problems and the verdict."""
    size = f"{summary['path']}: {summary['messages']} messages in {summary['duration_s']:.2f} s"
    labels = summary["labels"]
    label_texts = [f"{key} {labels[key]!r}" for key in ("robot", "instruction", "outcome") if key in labels]
    lines = ["; ".join([size, *label_texts]), "", *_topic_table(summary), ""]
    if summary["assumed"]:
        lines.append(f"With no --profile, assumed {summary['assumed']}.")
    if figures := format_measures(summary):
        lines.append(figures)
    return _printable([*lines, *_problem_lines(summary), format_verdict(summary)])


def format_brief(summary: Summary) -> str:
    """Describe one of several bags: a line with the verdict and the measures, and one for each problem."""
    return _printable(
        [f"{summary['path']}: {format_verdict(summary)} {format_measures(summary)}", *_problem_lines(summary)]
    )


def format_totals(summaries: Sequence[Summary]) -> str:
    """Say how many bags got each verdict."""
    counts = Counter(map(format_verdict, summaries))
    return "\n".join(["", *(f"{count} of {len(summaries)}: {text}" for text, count in counts.most_common())])


def format_verdict(summary: Summary) -> str:
    """Say in one sentence which commands a bag is fit for."""
    commands = summary["fit_for"]
    if len(commands) == len(COMMAND_OF_USE):
        return "Fit to train on."
    if commands:
        return f"Fit only for `{'` and `'.join(commands)}`."
    return "NOT fit to train on."


def format_measures(summary: Summary) -> str:
    """Give a bag's duration, contact, forces and stiffness in one sentence, or "" if it makes no episode."""
    values = summary.get("measures", {})
    if not values:
        return ""
    return ", ".join(template.format(values[key]) for key, template in _MEASURE_FORMATS.items() if key in values) + "."


def _summarise(capture: Capture, examination: Examination, assumed: str) -> Summary:
    tracks = capture.tracks
    arrivals = [track.received for track in tracks.values() if track.count]
    first = min((int(times.min()) for times in arrivals), default=0)
    last = max((int(times.max()) for times in arrivals), default=0)
    labels = examination.episode.labels if examination.episode else capture.labels
    return {
        "path": str(capture.path),
        "messages": sum(track.count for track in tracks.values()),
        "duration_s": seconds(last - first),
        "topics": {name: _summarise_topic(tracks[name]) for name in sorted(tracks)},
        "problems": [problem.text for problem in examination.problems],
        "fit_for": [command for use, command in COMMAND_OF_USE.items() if not examination.refusal(use)],
        "measures": {key: round(value, 3) for key, value in examination.measures.items()},
        "labels": labels.model_dump(mode="json", exclude_defaults=True),
        "assumed": assumed,
    }


def _summarise_topic(track: Track) -> Summary:
    """Give a topic's count, rate, longest gap and delay, by its stamps or, without those, by its times of arrival."""
    repair = stamps.repair(track.stamps, track.received)
    times = repair.stamps
    stamped = repair.zero <= track.count / 2 and len(repair.rows) > 0
    return {
        "type": track.topic.kind,
        "count": track.count,
        "rate_hz": round((len(times) - 1) * SECOND / int(np.ptp(times)), 2) if len(times) > 1 else None,
        "longest_gap_s": seconds(int(np.diff(times).max())) if len(times) > 1 else None,
        "delay_s": seconds(int(np.median(track.received[repair.rows] - times))) if stamped else None,
    }


def _topic_table(summary: Summary) -> list[str]:
    """Lay out a line for each topic under a line of headings. Names are aligned left, and numbers right."""
    rows = [["Topic", *(heading for heading, _ in _TOPIC_COLUMNS.values())]]
    for name, topic in summary["topics"].items():
        row = [name]
        for key, (_, template) in _TOPIC_COLUMNS.items():
            row.append("" if topic[key] is None else template.format(topic[key]))
        rows.append(row)
    name_width, *number_widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([name.ljust(name_width), *map(str.rjust, numbers, number_widths), kind])
        for name, *numbers, kind in rows
    ]


def _problem_lines(summary: Summary) -> list[str]:
    return [f"  - {text}" for text in summary["problems"]]


def _printable(lines: list[str]) -> str:
    """Join lines and escape their control characters, so that text from a bag cannot steer the terminal."""
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)
