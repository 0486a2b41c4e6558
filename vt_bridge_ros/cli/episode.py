"""The `episode` commands: recording episodes, and marking, moving, cutting and repairing their bags."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from vt_bridge_ros.cli.options import Bags, FallbackInstruction, Instruction, ProfileName, Seed, Task
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

app = typer.Typer(
    help="Record a demonstration or a rollout; mark, discard, keep, cut or repair its bag.", no_args_is_help=True
)

Folder = Annotated[Path, typer.Option("--out", help="The folder of bags.")]
Verdict = Literal["strict", "loose", "failed", "unmarked"]
Method = Annotated[
    str, typer.Option(help="What moves the arm: teleop, replay, backbone, or the method of a running --corrector.")
]
Shadow = Annotated[bool, typer.Option("--shadow", help="Record the corrections, but do not apply them.")]
Reduced = Annotated[
    bool, typer.Option("--reduced", help="Scale speed and force limits by the profile's limits.reduced.")
]


@app.command()
def record(
    instruction: Instruction,
    out: Folder = Path("episodes"),
    task: Task = "",
    method: Method = TELEOP,
    shadow: Shadow = False,
    reduced: Reduced = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Record one episode after another with single keys, and watch the force."""
    from vt_bridge_ros.data.labels import Labels
    from vt_bridge_ros.evaluation.trials.console import Console
    from vt_bridge_ros.evaluation.trials.recording import Recording
    from vt_bridge_ros.nodes.graph.client import Client

    labels = Labels(task=task, method=method, instruction=instruction, shadow=shadow, reduced=reduced)
    with Client(load_profile(profile)) as client, Console(client) as console:
        client.require(["guard", "recorder"], healthy=False)
        Recording(client, console, out, labels).run()


@app.command()
def start(
    instruction: Instruction,
    out: Folder = Path("episodes"),
    task: Task = "",
    method: Method = TELEOP,
    shadow: Shadow = False,
    reduced: Reduced = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Start recording, tare, and let the arm move."""
    from vt_bridge_ros.data.bags.folders import next_bag
    from vt_bridge_ros.data.labels import Labels
    from vt_bridge_ros.evaluation.trials.live import begin_episode
    from vt_bridge_ros.nodes.graph.client import Client

    path = next_bag(out)
    labels = Labels(task=task, method=method, instruction=instruction, shadow=shadow, reduced=reduced)
    with Client(load_profile(profile)) as client:
        begin_episode(client, path, labels)
    print(f"Recording {path}; the arm follows {method}. End with `vt-bridge episode stop`.")


@app.command()
def stop(
    outcome: Annotated[Verdict, typer.Option(case_sensitive=False, help="How the episode went.")] = "unmarked",
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Take the force off, and close the bag."""
    from vt_bridge_ros.evaluation.trials.live import close_bag, come_to_rest
    from vt_bridge_ros.nodes.graph.client import Client

    with Client(load_profile(profile)) as client:
        try:
            come_to_rest(client)
        finally:
            bag = close_bag(client, {"outcome": outcome})
            print(f"Saved {bag} as {outcome}.")
        if client.status.reason:
            print(f"The guard tripped: {client.status.reason}. Run `vt-bridge arm reset`.")


@app.command()
def mark(bag: Path, outcome: Annotated[Verdict, typer.Argument(case_sensitive=False)]) -> None:
    """Change a bag's outcome."""
    from vt_bridge_ros.data import labels

    labels.mark(bag, labels.Outcome(outcome))
    print(f"Marked {bag} as {outcome}.")


@app.command()
def discard(bags: Bags) -> None:
    """Move bags into `discarded` beside them, where no command looks. Nothing is deleted."""
    from vt_bridge_ros.data.bags import folders

    for bag in folders.find_bags(bags):
        print(f"Moved {bag} to {folders.discard(bag)}.")


@app.command()
def keep(bags: Bags) -> None:
    """Bring discarded bags back."""
    from vt_bridge_ros.data.bags import folders

    for bag in folders.find_bags(bags):
        print(f"Kept as {folders.keep(bag)}.")


@app.command()
def cut(
    bag: Path,
    out: Folder,
    span: Annotated[
        list[str] | None, typer.Option(help="FROM:TO, in seconds from the bag's start. Repeat it for each episode.")
    ] = None,
    pause: Annotated[
        float, typer.Option(min=0.5, max=3600, help="A rest of this many seconds separates two episodes.")
    ] = 2,
    instruction: FallbackInstruction = "",
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Copy a long bag's episodes into bags of their own: each --span, the guard's episodes, or those between pauses."""
    from vt_bridge_ros.data.bags.cutting import cut_bag

    count = cut_bag(bag, span or [], pause, instruction, load_profile(profile), out)
    print(f"{count} episodes are in {out}.")


@app.command()
def repair(bag: Path, out: Annotated[Path, typer.Option(help="The new bag's folder.")]) -> None:
    """Copy all that is intact in a damaged or unfinished bag into a whole one, which `ros2 bag` opens."""
    from vt_bridge_ros.data.bags.cutting import repair_bag

    print(f"{repair_bag(bag, out)} messages are in {out}.")


@app.command()
def scripted(
    out: Folder = Path("episodes"),
    count: Annotated[int, typer.Option(min=1, max=10_000, help="The number of bags to have in the end.")] = 50,
    seed: Seed = 0,
    in_process: Annotated[bool, typer.Option("--in-process", help="Without a running graph, on all cores.")] = False,
    profile: ProfileName = DEFAULT_PROFILE,
) -> None:
    """Record the simulator's scripted operator. Run it again to resume."""
    from vt_bridge_ros.data.labels import read_labels
    from vt_bridge_ros.evaluation.trials.plans import demonstration_plan

    settings = load_profile(profile)
    plan = demonstration_plan(out, count, seed)
    if not settings.sim:
        raise UserError(f"{profile} describes a real robot, which has no scripted operator; use `episode start`")
    if in_process:
        from vt_bridge_ros.evaluation.trials.offline import record_in_process

        record_in_process(settings, plan)
    else:
        from vt_bridge_ros.evaluation.trials.protocol import run_trials
        from vt_bridge_ros.evaluation.trials.referees import SimReferee
        from vt_bridge_ros.nodes.graph.client import Client

        with Client(settings) as client:
            run_trials(client, SimReferee(client), plan, "record")
    outcomes = Counter(read_labels(trial.path).outcome for trial in plan)
    tally = ", ".join(f"{number} {outcome}" for outcome, number in outcomes.items())
    print(f"{count} demonstrations in {out}: {tally}.")
