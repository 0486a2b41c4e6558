"""Sources into bags. All are checked before any is written, since only some may show a mistake in the mapping."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.importing import plausibility
from vt_bridge_ros.importing.converting import convert
from vt_bridge_ros.importing.lerobot_dataset import INFO, LeRobotSource
from vt_bridge_ros.importing.mapping import Mapping
from vt_bridge_ros.importing.npz import read_npz
from vt_bridge_ros.importing.runs import Run
from vt_bridge_ros.importing.text_table import read_table
from vt_bridge_ros.importing.writing import UnreadableError, write_run
from vt_bridge_ros.system.progress import progress, say

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".npz")


def import_runs(paths: Sequence[Path], mapping: Mapping, out: Path) -> tuple[int, int]:
    """Return how many episodes are in `out`, and how many were left out."""
    sources = _sources(paths)
    fit, reasons, stiffness = _check(sources, mapping)
    if not fit:
        raise UserError(next(iter(reasons.values())))
    for reason in reasons.values():
        say(f"left out {reason}")
    if stiffness and not mapping.stiffness:
        say(f"The data implies a stiffness of {stiffness:.0f} N/m. If you know it, give `stiffness` in the mapping.")
        mapping = mapping.model_copy(update={"stiffness": stiffness})
    written = 0
    for name, run in progress(_runs({k: v for k, v in sources.items() if k not in reasons}, mapping), "import"):
        if name in fit:
            try:
                write_run(out / name, run, mapping, fit[name], first=not written)
                written += 1
            except UnreadableError as error:
                say(f"left out {name}: {error}")
    return written, len(reasons) + len(fit) - written


def _sources(paths: Sequence[Path]) -> dict[str, Path]:
    """By the names of their episodes. Where two files share a name, their folders tell them apart."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist; give tables, npz files or a LeRobot dataset")
        whole = path.is_file() or (path / INFO).is_file()
        files = [path] if whole else sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in SUFFIXES)
        if not files:
            raise UserError(f"{path} has no {INFO} and no file that ends in {', '.join(SUFFIXES)}; name the files")
        found |= {each.resolve(): each for each in files}
    stems = {place: path.stem if path.is_file() else place.name for place, path in found.items()}
    counts = Counter(stems.values())
    named = {f"{place.parent.name}_" * (counts[stem] > 1) + stem: found[place] for place, stem in stems.items()}
    if len(named) < len(found):
        raise UserError(f"several sources are named {counts.most_common(1)[0][0]}; rename them, or give each an --out")
    return named


def _runs(sources: dict[str, Path], mapping: Mapping) -> Iterator[tuple[str, Run]]:
    for name, path in sources.items():
        if path.is_dir():
            for run in LeRobotSource(path).runs(mapping.columns, list(mapping.cameras.values())):
                yield f"{name}_{run.name}", run
        elif mapping.cameras:
            raise UserError("only a LeRobot dataset has images; remove `cameras` from the mapping")
        else:
            yield name, (read_npz if path.suffix.lower() == ".npz" else read_table)(path, mapping.columns)


def _check(sources: dict[str, Path], mapping: Mapping) -> tuple[dict[str, Path], dict[str, str], float | None]:
    """The source of each plausible run, why each other is not, and the stiffness that they imply.

    A doubt about most of the runs that can tell is one about the mapping, and stops all.
    """
    fit, reasons, stiffnesses = {}, {}, []
    votes: dict[str, list[str]] = {}
    for source, path in progress(sources.items(), "check", inner=True):
        try:
            for name, run in _runs({source: path}, mapping):
                place = f"{path}, episode {run.name}" if run.name else str(path)
                try:
                    doubts = plausibility.doubts(run, mapping, data := convert(run, mapping))
                except UserError as error:
                    reasons[name] = f"{place}: {error}"
                    continue
                for subject, doubt in doubts.items():
                    votes.setdefault(subject, []).extend([] if doubt is None else [doubt and f"{place}: {doubt}"])
                if doubt := next(filter(None, doubts.values()), ""):
                    reasons[name] = f"{place}: {doubt}"
                    continue
                fit[name] = path
                stiffnesses += [found.stiffness] if (found := plausibility.contact(data, mapping)) else []
        except (UserError, OSError) as error:
            reasons[source] = f"{path}: {explain(error)}"
            fit = {name: each for name, each in fit.items() if each != path}
    for cast in votes.values():
        if 2 * len(against := list(filter(None, cast))) > len(cast):
            raise UserError(against[0])
    return fit, reasons, float(f"{np.median(stiffnesses):.2g}") if stiffnesses else None
