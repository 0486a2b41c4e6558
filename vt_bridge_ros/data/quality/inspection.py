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
from vt_bridge_ros.data.loading.guessing import NO_ROBOT, Guesser
from vt_bridge_ros.data.loading.imported import adopt
from vt_bridge_ros.data.quality.fitness import Examination, examine
from vt_bridge_ros.data.quality.problems import EVERYTHING, Problem, Use

type Summary = dict[str, Any]
USES = {
    Use.DATASET: "dataset",
    Use.DESIRED: "dataset --actions desired",
    Use.RESIDUALS: "residuals",
    Use.DUAL_RATE: "train --method dual-rate",
}
_MEASURES = {
    "motion_s": "{:.1f} s of motion",
    "contact_share": "{:.0%} in contact",
    "peak_force_n": "peak {:.1f} N",
    "bias_n": "bias {:.1f} N",
    "stiffness_n_m": "implied stiffness {:.0f} N/m",
    "stiffness_share": "implied stiffness {:.0%} of the profile's",
}
_COLUMNS = {
    "count": ("Messages", "{}"),
    "rate_hz": ("Hz", "{:.1f}"),
    "longest_gap_s": ("Longest gap", "{:.3f} s"),
    "delay_s": ("Delay", "{:.3f} s"),
    "type": ("Type", "{}"),
}


class Inspector:
    """Without a profile, it guesses one for each bag."""

    def __init__(self, profile: Profile | None) -> None:
        self._profile = profile or Guesser()

    def inspect(self, bag: Path) -> tuple[Summary, Profile]:
        capture, given = read_capture(bag), self._profile
        profile, assumed = given.profile(capture) if isinstance(given, Guesser) else (given, "")
        profile = adopt(profile, capture.labels)
        examination = examine(capture, profile, images=True, stiffness_known=not assumed)
        if assumed == NO_ROBOT:
            text = "it has no PoseStamped and no WrenchStamped, so it is no recording of a robot"
            examination.problems = [*map(Problem, capture.damage), Problem(text, EVERYTHING)]
        return _summary(capture, examination, "" if assumed == NO_ROBOT else assumed), profile


def unreadable(path: object, reason: str) -> Summary:
    return {"path": str(path), "messages": 0, "duration_s": 0.0, "topics": {}, "problems": [reason], "fit_for": []}


def together(summaries: Sequence[Summary]) -> Summary:
    counts: Counter[tuple[str, str]] = Counter()
    for each in summaries:
        counts.update({(name, topic["type"]): topic["count"] for name, topic in each["topics"].items()})
    return {
        "messages": counts.total(),
        "duration_s": sum(each["duration_s"] for each in summaries),
        "topics": {name: {"type": kind, "count": count} for (name, kind), count in sorted(counts.items())},
        "problems": [f"{each['path']}: {text}" for each in summaries for text in each["problems"]],
        "bags": list(summaries),
    }


def in_full(summary: Summary) -> str:
    rows = [["Topic", *(heading for heading, _ in _COLUMNS.values())]]
    for name, topic in summary["topics"].items():
        cells = ("" if topic[key] is None else form.format(topic[key]) for key, (_, form) in _COLUMNS.items())
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1]), row[-1]]) for row in rows]
    labels = [
        f"{key} {summary['labels'][key]!r}" for key in ("robot", "instruction", "outcome") if key in summary["labels"]
    ]
    head = f"{summary['path']}: {summary['messages']} messages in {summary['duration_s']:.2f} s"
    assumed = f"With no --profile, assumed {summary['assumed']}." if summary["assumed"] else ""
    lines = [
        "; ".join([head, *labels]),
        "",
        *table,
        "",
        assumed,
        measures(summary),
        *_problems(summary),
        verdict(summary),
    ]
    return _printable([line for number, line in enumerate(lines) if line or number < len(table) + 3])


def in_brief(summary: Summary) -> str:
    return _printable([f"{summary['path']}: {verdict(summary)} {measures(summary)}", *_problems(summary)])


def tally(summaries: Sequence[Summary]) -> str:
    counts = Counter(map(verdict, summaries))
    return "\n".join(["", *(f"{count} of {len(summaries)}: {text}" for text, count in counts.most_common())])


def verdict(summary: Summary) -> str:
    fit = summary["fit_for"]
    if len(fit) == len(USES):
        return "Fit to train on."
    return f"Fit only for `{'` and `'.join(fit)}`." if fit else "NOT fit to train on."


def measures(summary: Summary) -> str:
    found = summary.get("measures", {})
    return ", ".join(form.format(found[key]) for key, form in _MEASURES.items() if key in found) + "." * bool(found)


def _summary(capture: Capture, examination: Examination, assumed: str) -> Summary:
    tracks, episode = capture.tracks, examination.episode
    times = [int(each(track.received)) for track in tracks.values() if track.count for each in (np.min, np.max)]
    return {
        "path": str(capture.path),
        "messages": sum(track.count for track in tracks.values()),
        "duration_s": seconds(max(times) - min(times)) if times else 0.0,
        "topics": {name: _topic(tracks[name]) for name in sorted(tracks)},
        "problems": [each.text for each in examination.problems],
        "fit_for": [name for use, name in USES.items() if not examination.refusal(use)],
        "measures": {key: round(value, 3) for key, value in examination.measures.items()},
        "labels": (episode.labels if episode else capture.labels).model_dump(mode="json", exclude_defaults=True),
        "assumed": assumed,
    }


def _problems(summary: Summary) -> list[str]:
    return [f"  - {text}" for text in summary["problems"]]


def _printable(lines: list[str]) -> str:
    """A bag's text must not steer the terminal."""
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)


def _topic(track: Track) -> Summary:
    """By its stamps, or by the times of arrival where it has none."""
    repair = stamps.repair(track.stamps, track.received)
    times, stamped = repair.stamps, repair.zero <= track.count / 2 and len(repair.rows)
    return {
        "type": track.topic.kind,
        "count": track.count,
        "rate_hz": round((len(times) - 1) * SECOND / int(np.ptp(times)), 2) if len(times) > 1 else None,
        "longest_gap_s": seconds(int(np.diff(times).max())) if len(times) > 1 else None,
        "delay_s": seconds(int(np.median(track.received[repair.rows] - times))) if stamped else None,
    }
