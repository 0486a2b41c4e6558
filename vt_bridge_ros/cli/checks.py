"""Checking a graph before it moves, and the guard under faults."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from vt_bridge_ros.cli.options import ProfileName, Seed
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

if TYPE_CHECKING:
    from vt_bridge_ros.checks.drill.scoring import Score

app = typer.Typer()

MOCKS = ("fr3_sim", "ur5e_sim")


@app.command()
def doctor(
    backbone: Annotated[str | None, typer.Option(help="A checkpoint or server to check against the profile.")] = None,
    corrector: Annotated[Path | None, typer.Option(help="Its corrector.")] = None,
    bags: Annotated[list[Path] | None, typer.Option(help="Demonstrations, whose peak the limits must clear.")] = None,
    push: Annotated[bool, typer.Option(help="Guide you through a push on the tool. It needs a terminal.")] = True,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Check a live graph against its profile. Nothing moves. The exit status is 1 if a check fails."""
    from vt_bridge_ros.checks.doctor.findings import Level
    from vt_bridge_ros.checks.doctor.graph import check_checkpoints, check_graph
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.nodes.graph.client import Client

    settings, found, levels = load_profile(profile), find_bags(bags or []), []
    for finding in check_checkpoints(profile, backbone, corrector):
        print(finding, flush=True)
        levels.append(finding.level)
    with Client(settings) as client:
        for finding in check_graph(client, found, push=push and (bool(settings.sim) or sys.stdin.isatty())):
            print(finding, flush=True)
            levels.append(finding.level)
    passed, warned, failed = map(levels.count, Level)
    print(f"\n{passed} passed, {warned} with a warning, {failed} failed.")
    raise typer.Exit(Level.FAIL in levels)


@app.command()
def latency(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    corrector: Annotated[Path | None, typer.Option(help="Default: two untrained ones.")] = None,
    rate: Annotated[int | None, typer.Option(min=50, max=1000, help="Default: the profile's state_rate.")] = None,
    seconds: Annotated[float, typer.Option(min=0.2, max=1500, help="For each round trip.")] = 10,
    record: Annotated[bool, typer.Option("--record", help="While the recorder takes all, with two cameras.")] = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Measure whether this computer holds the control rate. It has a DDS domain of its own, and reaches no robot."""
    settings = load_profile(profile)
    from vt_bridge_ros.latency.measuring import measure
    from vt_bridge_ros.latency.text import tell

    figures = measure(settings, corrector and corrector.absolute(), rate or settings.state_rate, seconds, record=record)
    print(json.dumps(figures, indent=2) if as_json else tell(figures))


@app.command()
def drill(
    profiles: Annotated[
        list[str] | None, typer.Option("--profile", help="Mocks or rehearsals. Default: both mocks.")
    ] = None,
    fault: Annotated[list[str] | None, typer.Option(help="Repeat it for several. Default: all.")] = None,
    sweep: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="Draw so many cases at random moments, without DDS.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="For --sweep: a task, a scene or a task's Python file. Default: all.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="For --sweep: keep finished cases here, and resume.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    seed: Seed = 0,
) -> None:
    """Inject faults while simulated robots work. The exit status is 1 if a response is unsafe."""
    from vt_bridge_ros.core.errors import UserError

    for name in profiles or ():
        if not (settings := load_profile(name)).sim:
            raise UserError(
                f"{name} is a real robot, which the drill never moves; give a mock's or a rehearsal's profile"
            )
        if sweep and settings.rehearsed:
            raise UserError(f"{name} is a rehearsal, and a sweep runs only on mocks; leave out --sweep, or give a mock")
    if (task or out) and not sweep:
        raise UserError("--task and --out are for a sweep; add --sweep with the number of cases")
    table = sys.stderr if as_json else sys.stdout
    if sweep:
        scores = _sweep(profiles or [], task or [], fault or [], sweep, seed, out, table)
    else:
        scores = _drill_live(profiles or MOCKS, fault or [], seed, table)
    safe = sum(score.safe for score in scores)
    print(f"\n{safe} of {len(scores)} responses are safe, in simulation.", file=table)
    if as_json:
        print(json.dumps({"faults": [asdict(score) for score in scores]}, indent=2))
    raise typer.Exit(safe < len(scores))


def _drill_live(profiles: Sequence[str], faults: list[str], seed: int, table: TextIO) -> Sequence["Score"]:
    from vt_bridge_ros.checks.drill.live import FAULTS, run_drill, why_not
    from vt_bridge_ros.checks.drill.scoring import HEADING, choose

    names, scores = choose(faults, FAULTS) or list(FAULTS), []
    print(HEADING, file=table, flush=True)
    for profile in profiles:
        obstacles = {name: why_not(name, load_profile(profile)) for name in names}
        for score in run_drill(profile, [name for name in names if not obstacles[name]], seed):
            print(score, file=table, flush=True)
            scores.append(score)
        for name in filter(obstacles.get, names):
            print(f"Not run with {profile}: {name}, since {obstacles[name]}.", file=table, flush=True)
    return scores


def _sweep(
    profiles: list[str], tasks: list[str], faults: list[str], count: int, seed: int, out: Path | None, table: TextIO
) -> Sequence["Score"]:
    """Only the unsafe cases are listed."""
    from vt_bridge_ros.checks.drill.cases import FAULTS
    from vt_bridge_ros.checks.drill.scoring import HEADING, choose
    from vt_bridge_ros.checks.drill.sweep import default_profiles, sweep

    settings = [load_profile(name) for name in profiles] or default_profiles()
    rows = sweep(settings, tasks, choose(faults, FAULTS), count, seed, out)
    if unsafe := [row for row in rows if not row.safe]:
        print(HEADING, *unsafe, sep="\n", file=table)
    held = sum(row.held for row in rows)
    print(f"In {held} cases no safe release was possible, so the arm held and said that force remains.", file=table)
    return rows
