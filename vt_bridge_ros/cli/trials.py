"""Running trials, and reporting on them."""

from contextlib import ExitStack
from typing import Annotated

import typer

from vt_bridge_ros.cli.options import Bags, Out, ProfileName, Seed
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

app = typer.Typer()


@app.command()
def evaluate(
    out: Out,
    method: Annotated[
        list[str] | None, typer.Option(help="Repeat it for several. Default: all that the graph offers.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Trials of each method.")] = 20,
    seed: Seed = 0,
    by_hand: Annotated[bool, typer.Option("--by-hand", help="Judge simulated trials yourself, as real ones.")] = False,
    task: Annotated[str, typer.Option(help="The task's name, for trials that you judge.")] = "",
    instruction: Annotated[str, typer.Option(help="What the backbone is told, in trials that you judge.")] = "",
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Run trials on the live graph, one bag each. The arm moves. Run it again to resume."""
    from vt_bridge_ros.evaluation.trials.console import Console
    from vt_bridge_ros.evaluation.trials.live import available_methods, require_method
    from vt_bridge_ros.evaluation.trials.plans import trial_plan
    from vt_bridge_ros.evaluation.trials.protocol import claim_folder, run_trials
    from vt_bridge_ros.evaluation.trials.referees import OperatorReferee, Referee, SimReferee
    from vt_bridge_ros.nodes.graph.client import Client

    settings = load_profile(profile)
    automatic = settings.sim is not None and not by_hand
    if automatic and (task or instruction):
        raise UserError("the simulator gives task and instruction itself; leave them out, or add --by-hand")
    if method and TELEOP in method:
        raise UserError("teleoperation is no policy; record it with `vt-bridge episode`")
    if not (automatic or instruction):
        raise UserError("the backbone needs an instruction; give --instruction")
    with Client(settings) as client, ExitStack() as stack:
        methods = method or available_methods(client)
        for name in methods:
            require_method(client, name)
        referee: Referee
        if automatic:
            referee = SimReferee(client)
        else:
            console = stack.enter_context(Console(client))
            referee = OperatorReferee(client, console, task, instruction)
        plan = trial_plan(out, methods, trials, seed)
        claim_folder(client, out, seed, task, instruction)
        run_trials(client, referee, plan, "evaluate")
    print(f"{len(plan)} trials are in {out}.")


@app.command()
def report(bags: Bags, out: Out, profile: ProfileName = DEFAULT_PROFILE) -> None:
    """Write results.json and report.html from judged bags."""
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.evaluation.report.page import format_summary, write_report
    from vt_bridge_ros.evaluation.report.results import collect_rows

    settings = load_profile(profile)
    rows, left_out = collect_rows(find_bags(bags), settings)
    write_report(rows, left_out, settings, out)
    print(format_summary(rows, out))
