"""The commands that check a setup: `doctor`, `latency` and `drill`."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from vt_bridge_ros.cli.options import CORRECTORS, ProfileName, Seed
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

if TYPE_CHECKING:
    from vt_bridge_ros.checks.drill.scoring import Score

app = typer.Typer()

DEFAULT_DRILL_PROFILES = ("fr3_sim", "ur5e_sim")


@app.command()
def doctor(
    backbone: Annotated[str | None, typer.Option(help="A checkpoint or server to check against the profile.")] = None,
    corrector: Annotated[Path | None, typer.Option(help=f"{CORRECTORS}, to check against the profile.")] = None,
    bags: Annotated[
        list[Path] | None, typer.Option(help="Demonstrations, whose peak force must lie under the limits.")
    ] = None,
    push: Annotated[bool, typer.Option(help="Guide you through a push on the tool. It needs a terminal.")] = True,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Check a live graph against its profile. Nothing moves. The exit status is 1 if a check fails."""
    from vt_bridge_ros.checks.doctor.findings import Finding, Level
    from vt_bridge_ros.checks.doctor.graph import check_checkpoints, check_graph
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.nodes.graph.client import Client

    settings = load_profile(profile)
    demonstrations = find_bags(bags or [])
    counts: Counter[Level] = Counter()

    def show(findings: Iterable[Finding]) -> None:
        for finding in findings:
            print(finding, flush=True)
            counts[finding.level] += 1

    show(check_checkpoints(profile, backbone, corrector))
    with Client(settings) as client:
        # A simulator pushes the tool itself. A person needs a terminal to be guided in.
        can_push = bool(settings.sim) or sys.stdin.isatty()
        show(check_graph(client, demonstrations, push=push and can_push))
    print(f"\n{counts[Level.OK]} passed, {counts[Level.WARN]} with a warning, {counts[Level.FAIL]} failed.")
    raise typer.Exit(1 if counts[Level.FAIL] else 0)


@app.command()
def latency(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    corrector: Annotated[Path | None, typer.Option(help=f"{CORRECTORS}. Default: two untrained ones.")] = None,
    rate: Annotated[
        int | None, typer.Option(min=50, max=1000, help="The control rate, Hz. Default: the profile's state_rate.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.2, max=1500, help="How long each corrector is timed.")] = 10,
    record: Annotated[
        bool, typer.Option("--record", help="Measure while all topics and two cameras are recorded.")
    ] = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Measure whether this computer holds the control rate. It has a DDS domain of its own, and reaches no robot."""
    settings = load_profile(profile)
    from vt_bridge_ros.latency.measuring import measure
    from vt_bridge_ros.latency.text import format_figures

    corrector = corrector.absolute() if corrector else None
    figures = measure(settings, corrector, rate or settings.state_rate, seconds, record=record)
    print(json.dumps(figures, indent=2) if as_json else format_figures(figures))


@app.command()
def drill(
    profiles: Annotated[
        list[str] | None, typer.Option("--profile", help="Mocks or rehearsals. Default: both mocks.")
    ] = None,
    fault: Annotated[list[str] | None, typer.Option(help="Repeat it for several. Default: all.")] = None,
    sweep: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Run this many cases at random moments of a task, without DDS."),
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="For --sweep: a task, a scene or a task's Python file. Default: all.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="For --sweep: keep finished cases here, and resume.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    seed: Seed = 0,
) -> None:
    """Inject faults while simulated robots work. The exit status is 1 if a response is unsafe."""
    for name in profiles or ():
        settings = load_profile(name)
        if not settings.sim:
            raise UserError(
                f"{name} is a real robot, which the drill never moves; give a mock's or a rehearsal's profile"
            )
        if sweep and settings.rehearsed:
            raise UserError(f"{name} is a rehearsal, and a sweep runs only on mocks; leave out --sweep, or give a mock")
    if (task or out) and not sweep:
        raise UserError("--task and --out are for a sweep; add --sweep with the number of cases")
    # With --json, standard output holds nothing else.
    table = sys.stderr if as_json else sys.stdout
    if sweep:
        scores = _sweep(profiles or [], task or [], fault or [], sweep, seed, out, table)
    else:
        scores = _drill_live(profiles or DEFAULT_DRILL_PROFILES, fault or [], seed, table)
    safe = sum(score.safe for score in scores)
    print(f"\n{safe} of {len(scores)} responses are safe, in simulation.", file=table)
    if as_json:
        print(json.dumps({"faults": [asdict(score) for score in scores]}, indent=2))
    raise typer.Exit(0 if safe == len(scores) else 1)


def _drill_live(profiles: Sequence[str], faults: list[str], seed: int, table: TextIO) -> Sequence["Score"]:
    """Inject each fault into a live graph of each profile, and print each score to `table` as it comes."""
    from vt_bridge_ros.checks.drill.live import run_drill, skip_reason
    from vt_bridge_ros.checks.drill.live_faults import FAULTS
    from vt_bridge_ros.checks.drill.scoring import HEADING, select_faults

    names = select_faults(faults, FAULTS) or list(FAULTS)
    scores = []
    print(HEADING, file=table, flush=True)
    for profile in profiles:
        settings = load_profile(profile)
        skip_reasons = {name: skip_reason(name, settings) for name in names}
        for score in run_drill(profile, [name for name in names if not skip_reasons[name]], seed):
            print(score, file=table, flush=True)
            scores.append(score)
        for name, reason in skip_reasons.items():
            if reason:
                print(f"Not run with {profile}: {name}, since {reason}.", file=table, flush=True)
    return scores


def _sweep(
    profiles: list[str], tasks: list[str], faults: list[str], count: int, seed: int, out: Path | None, table: TextIO
) -> Sequence["Score"]:
    """Run `count` random cases and return all their scores, but print only the unsafe ones to `table`."""
    from vt_bridge_ros.checks.drill.cases import FAULTS
    from vt_bridge_ros.checks.drill.scoring import HEADING, select_faults
    from vt_bridge_ros.checks.drill.sweep import default_profiles, sweep

    settings = [load_profile(name) for name in profiles] or default_profiles()
    scores = sweep(settings, tasks, select_faults(faults, FAULTS), count, seed, out)
    if unsafe := [score for score in scores if not score.safe]:
        print(HEADING, *unsafe, sep="\n", file=table)
    held = sum(score.held for score in scores)
    print(f"In {held} cases no safe release was possible, so the arm held and said that force remains.", file=table)
    return scores
