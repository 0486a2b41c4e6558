"""Comparing methods in simulation."""

from typing import Annotated

import typer

from vt_bridge_ros.cli.options import Out

app = typer.Typer()


@app.command()
def benchmark(
    out: Out,
    task: Annotated[
        list[str] | None, typer.Option(help="pump, whiteboard, plug, switch, or a task's Python file. Default: all.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="backbone, backbone-desired, a shipped corrector, or your own Python file. Default: all."),
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(min=0, max=2**31 - 1, help="Of the training and the trials. Default: 0.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, max=10_000, help="Trials for each task, method and seed.")] = 20,
    condition: Annotated[
        list[str] | None,
        typer.Option(help="Add rows for no-force, 10-demonstrations, 25-demonstrations, soft, drift or delay."),
    ] = None,
    demonstrations: Annotated[int, typer.Option(min=2, max=1000, help="Demonstrations of each task.")] = 50,
    backbone_steps: Annotated[int, typer.Option(min=1, help="Training steps of the stand-in backbone.")] = 1500,
    corrector_steps: Annotated[int | None, typer.Option(min=1, help="Default: each method's own.")] = None,
    profile: Annotated[str, typer.Option(help="The simulated robot.")] = "fr3_demo",
) -> None:
    """Record, train and compare methods in simulation, on all cores.

    --task, --method, --seed and --condition may be repeated. Whatever --out already holds is used, so the same
    command resumes, and another one adds only what is new.
    """
    from vt_bridge_ros.benchmark.cells import Study, choose_cells
    from vt_bridge_ros.benchmark.running import run_benchmark
    from vt_bridge_ros.evaluation.report.page import format_summary, write_report
    from vt_bridge_ros.system.files import lock_folder
    from vt_bridge_ros.system.profiles import load_profile

    study = Study(out, demonstrations, trials, backbone_steps, corrector_steps)
    settings = load_profile(profile)
    cells = choose_cells(study, settings, task or [], method or [], seed or [0], condition or [])
    with lock_folder(out):
        try:
            rows = run_benchmark(cells)
        except KeyboardInterrupt:
            print("\nInterrupted. The same command resumes.")
            raise
        write_report(rows, [], settings, out)
    print(format_summary(rows, out))
