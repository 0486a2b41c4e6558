"""The whole pipeline on the simulated pump, by the commands that a user would type."""

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from vt_bridge_ros.cli.options import Out, Seed
from vt_bridge_ros.core.messages import BACKBONE
from vt_bridge_ros.system.files import refuse_existing
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.records import Record

Robot = Literal["fr3_demo", "fr3_joint_demo", "ur5e_demo"]
LIVE_DEMONSTRATIONS = 2
# The demo shows this beside the default method.
PAPERS_METHOD = "vt-bridge"
# The pump needs fewer training steps than the other tasks.
PUMP_STEPS = {PAPERS_METHOD: 700}
RECORD = "demo.json"
FOLDERS = ("demonstrations", "dataset", "backbone", "residuals", "correctors", "rollouts")

app = typer.Typer()


class DemoRecord(Record):
    """The settings that a demo's folder was begun with. It resumes only with the same."""

    profile: str
    seed: int
    demonstrations: int
    backbone_steps: int
    corrector_steps: int | None


@app.command()
def demo(
    context: typer.Context,
    out: Out = Path("out/demo"),
    seed: Seed = 0,
    demonstrations: Annotated[int, typer.Option(min=2, max=10_000, help="Demonstrations to record.")] = 50,
    backbone_steps: Annotated[int, typer.Option(min=1, help="Training steps of the stand-in backbone.")] = 1500,
    corrector_steps: Annotated[int | None, typer.Option(min=1, help="Training steps of each corrector.")] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Trials of each method.")] = 10,
    name: Annotated[Robot, typer.Option("--profile", help="The simulated robot.")] = "fr3_demo",
) -> None:
    """Take a simulated arm from demonstrations to a pressed pump. Run it again to resume."""
    from vt_bridge_ros.backbones.checkpoints import MODEL_FOLDER
    from vt_bridge_ros.correctors.methods import DEFAULT_METHODS
    from vt_bridge_ros.data.datasets.residuals import INDEX_FILE
    from vt_bridge_ros.evaluation.trials.plans import demonstration_plan, remaining_trials, trial_plan

    record = DemoRecord(
        profile=name,
        seed=seed,
        demonstrations=demonstrations,
        backbone_steps=backbone_steps,
        corrector_steps=corrector_steps,
    )
    if not (out / RECORD).exists():
        for each in (*FOLDERS, "results.json", "report.html"):
            refuse_existing(out / each)
    record.claim(out / RECORD)
    bags, dataset, backbone, residuals, trained, rollouts = (out / each for each in FOLDERS)
    default_method = DEFAULT_METHODS[load_profile(name).action_space]
    correctors = {method: trained / method for method in (PAPERS_METHOD, default_method)}
    steps = _Steps(context)
    profile = ("--profile", name)
    seeded = ("--seed", seed)
    scripted = ("episode", "scripted", *profile, *seeded, "--out", bags)
    try:
        if steps.begin(
            "Record through the live graph", remaining_trials(demonstration_plan(bags, LIVE_DEMONSTRATIONS, seed))
        ):
            with _graph(name):
                steps.run(*scripted, "--count", LIVE_DEMONSTRATIONS)
        if steps.begin("Record the rest in-process", remaining_trials(demonstration_plan(bags, demonstrations, seed))):
            steps.run(*scripted, "--count", demonstrations, "--in-process")
        if steps.begin("Export a LeRobot dataset", not dataset.exists()):
            steps.run("dataset", bags, *profile, "--out", dataset)
        if steps.begin("Train the stand-in backbone", not (backbone / MODEL_FOLDER).exists()):
            steps.run("finetune", dataset, *seeded, "--steps", backbone_steps, "--out", backbone)
        if steps.begin("Replay it for residuals", not (residuals / INDEX_FILE).exists()):
            steps.run("residuals", bags, *profile, *seeded, "--backbone", backbone, "--out", residuals)
        untrained = [folder for folder in correctors.values() if not folder.exists()]
        steps.begin("Train the correctors", untrained)
        for folder in untrained:
            count = corrector_steps or PUMP_STEPS.get(folder.name)
            length = ("--steps", count) if count else ()
            steps.run("train", residuals, "--method", folder.name, *seeded, *length, "--out", folder)
        plan = trial_plan(rollouts, [BACKBONE, *correctors], trials, seed)
        if steps.begin("Run unseen placements live", remaining_trials(plan)):
            with _graph(name, backbone, *correctors.values()):
                steps.run("evaluate", *profile, *seeded, "--trials", trials, "--out", rollouts)
        steps.begin("Report", True)
        steps.run("report", rollouts, *profile, "--out", out)
    except KeyboardInterrupt:
        print("\nInterrupted. The same command resumes.")
        raise


class _Steps:
    """Announces the demo's steps, and runs their commands."""

    COUNT = 8

    def __init__(self, context: typer.Context) -> None:
        self._command = context.find_root().command
        self._number = 0
        self._began = time.monotonic()

    def begin(self, title: str, needed: object) -> bool:
        """Print the next step's title, and return whether it is still to do."""
        self._number += 1
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(
            f"\n[{self._number}/{self.COUNT}, {minutes}:{seconds:02d}] {title}{'' if needed else ': done'}", flush=True
        )
        return bool(needed)

    def run(self, *arguments: object) -> None:
        """Show a command and run it in this process, which so imports torch and lerobot only once."""
        words = _show(*arguments)
        with self._command.make_context("vt-bridge", words) as context:
            self._command.invoke(context)


@contextmanager
def _graph(profile: str, backbone: Path | None = None, *correctors: Path) -> Iterator[None]:
    from vt_bridge_ros.nodes.graph.description import describe_graph
    from vt_bridge_ros.nodes.graph.running import running_graph

    options = [word for each in correctors for word in ("--corrector", each)]
    _show("up", "--profile", profile, *(("--backbone", backbone) if backbone else ()), *options)
    with running_graph(describe_graph(profile, str(backbone) if backbone else None, correctors)):
        yield


def _show(*arguments: object) -> list[str]:
    """Print a command as a user would type it, and return its words."""
    words = list(map(str, arguments))
    print(f"$ vt-bridge {shlex.join(words)}", flush=True)
    return words
