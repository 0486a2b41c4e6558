"""Importing sources as bags. All are checked before any is written, since only some may show a mapping's mistake.

A source is a file or a LeRobot dataset. It holds one run or several, and each run becomes one episode.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.importing.converting import convert
from vt_bridge_ros.importing.lerobot_dataset import INFO_FILE, LeRobotSource
from vt_bridge_ros.importing.mapping import Mapping
from vt_bridge_ros.importing.npz import read_npz
from vt_bridge_ros.importing.plausibility import PASSED, check_run, contact_balance
from vt_bridge_ros.importing.runs import Run
from vt_bridge_ros.importing.text_table import read_table
from vt_bridge_ros.importing.writing import UnreadableImagesError, write_run
from vt_bridge_ros.system.progress import print_line, progress

# The files that a folder stands for.
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".npz")


@dataclass
class _Findings:
    """What checking the runs has shown so far."""

    # The source of each plausible run, by the run's name.
    accepted: dict[str, Path] = field(default_factory=dict)
    # Why each other run, or each source that cannot be read, is left out, by its name.
    rejected: dict[str, str] = field(default_factory=dict)
    # For each check, the result of each run that it could judge: PASSED, or what is wrong and where.
    results: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # What each plausible run with firm contact implies.
    stiffnesses_n_m: list[float] = field(default_factory=list)


def import_runs(paths: Sequence[Path], mapping: Mapping, out: Path) -> tuple[int, int]:
    """Write each plausible run as a bag in `out`. Return how many are there now, and how many were left out."""
    sources = _find_sources(paths)
    findings = _check_sources(sources, mapping)
    if not findings.accepted:
        raise UserError(next(iter(findings.rejected.values())))
    for reason in findings.rejected.values():
        print_line(f"left out {reason}")
    if findings.stiffnesses_n_m and not mapping.stiffness:
        # Two significant digits.
        stiffness = float(f"{np.median(findings.stiffnesses_n_m):.2g}")
        print_line(
            f"The data implies a stiffness of {stiffness:.0f} N/m. If you know it, give `stiffness` in the mapping."
        )
        mapping = mapping.model_copy(update={"stiffness": stiffness})
    runs = (
        named_run
        for source_name, path in sources.items()
        if source_name not in findings.rejected
        for named_run in _read_runs(source_name, path, mapping)
    )
    written = 0
    for name, run in progress(runs, "import"):
        if name in findings.accepted:
            try:
                write_run(out / name, run, mapping, findings.accepted[name], show_start=written == 0)
                written += 1
            except UnreadableImagesError as error:
                print_line(f"left out {name}: {error}")
    return written, len(findings.rejected) + len(findings.accepted) - written


def _find_sources(paths: Sequence[Path]) -> dict[str, Path]:
    """Return the sources by the names of their episodes. Where two share a name, their folders tell them apart."""
    by_resolved_path = {source.resolve(): source for path in paths for source in _sources_at(path)}
    stems = {resolved: path.stem if path.is_file() else resolved.name for resolved, path in by_resolved_path.items()}
    counts = Counter(stems.values())
    sources = {}
    for resolved, stem in stems.items():
        name = f"{resolved.parent.name}_{stem}" if counts[stem] > 1 else stem
        sources[name] = by_resolved_path[resolved]
    if len(sources) < len(by_resolved_path):
        raise UserError(f"several sources are named {counts.most_common(1)[0][0]}; rename them, or give each an --out")
    return sources


def _sources_at(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path} does not exist; give tables, npz files or a LeRobot dataset")
    if path.is_file() or (path / INFO_FILE).is_file():
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in SUFFIXES)
    if not files:
        raise UserError(f"{path} has no {INFO_FILE} and no file that ends in {', '.join(SUFFIXES)}; name the files")
    return files


def _read_runs(source_name: str, path: Path, mapping: Mapping) -> Iterator[tuple[str, Run]]:
    """Yield each run of a source, with the name of its episode."""
    if path.is_dir():
        for run in LeRobotSource(path).runs(mapping.columns, list(mapping.cameras.values())):
            yield f"{source_name}_{run.name}", run
    elif mapping.cameras:
        raise UserError("only a LeRobot dataset has images; remove `cameras` from the mapping")
    elif path.suffix.lower() == ".npz":
        yield source_name, read_npz(path, mapping.columns)
    else:
        yield source_name, read_table(path, mapping.columns)


def _check_sources(sources: dict[str, Path], mapping: Mapping) -> _Findings:
    """Check every run. If a check fails for most of the runs that it can judge, the mapping is wrong: raise."""
    findings = _Findings()
    for source_name, path in progress(sources.items(), "check", inner=True):
        try:
            for name, run in _read_runs(source_name, path, mapping):
                _record_checks(findings, name, path, run, mapping)
        except (UserError, OSError) as error:
            findings.rejected[source_name] = f"{path}: {explain(error)}"
            findings.accepted = {name: source for name, source in findings.accepted.items() if source != path}
    for results in findings.results.values():
        failures = [result for result in results if result != PASSED]
        if 2 * len(failures) > len(results):
            raise UserError(failures[0])
    return findings


def _record_checks(findings: _Findings, name: str, path: Path, run: Run, mapping: Mapping) -> None:
    """Check one run, and add the results to `findings`."""
    location = f"{path}, episode {run.name}" if run.name else str(path)
    try:
        data = convert(run, mapping)
        results = check_run(run, mapping, data)
    except UserError as error:
        findings.rejected[name] = f"{location}: {error}"
        return
    failures = []
    for check, result in results.items():
        all_results = findings.results[check]
        if result == PASSED:
            all_results.append(PASSED)
        elif result is not None:
            failures.append(f"{location}: {result}")
            all_results.append(failures[-1])
    if failures:
        findings.rejected[name] = failures[0]
        return
    findings.accepted[name] = path
    if balance := contact_balance(data, mapping):
        findings.stiffnesses_n_m.append(balance.stiffness)
