"""The commands `inspect` and `import`. Each imports its modules only when it runs, so that `--help` is quick."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from vt_bridge_ros.cli.options import Bags, Out
from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.system.profiles import load_profile

app = typer.Typer()


@app.command()
def inspect(
    bags: Bags,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 1 if any bag has a problem.")] = False,
    page: Annotated[Path | None, typer.Option(help="Explain one episode in this HTML file.")] = None,
    demonstrations: Annotated[
        list[Path] | None, typer.Option(help="For the page: bags whose usual wrench is drawn.")
    ] = None,
    corrector: Annotated[list[Path] | None, typer.Option(help="For the page: a corrector to compare with.")] = None,
    profile: Annotated[
        str | None, typer.Option(envvar="VT_BRIDGE_PROFILE", help="Default: guessed from the topics.")
    ] = None,
) -> None:
    """Say what a recording holds, and whether it is fit to train on. Nothing in it is changed."""
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.data.quality import inspection
    from vt_bridge_ros.system.progress import print_line, progress

    paths = find_bags(bags)
    demonstration_paths = find_bags(demonstrations or [])
    several = len(paths) > 1
    if (demonstrations or corrector) and not page:
        raise UserError("--demonstrations and --corrector are for the page; give --page FILE.html")
    if page and (several or page.suffix.lower() not in (".html", ".htm")):
        raise UserError("a page is an .html file about one episode; give one bag, and --page FILE.html")
    inspector = inspection.Inspector(load_profile(profile) if profile else None)
    summaries = []
    for bag in progress(paths, "inspect") if several else paths:
        try:
            summary, bag_profile = inspector.inspect(bag)
        except (UserError, OSError) as error:
            if not several:
                raise UserError(f"{bag}: {explain(error)}") from None
            summary = inspection.unreadable_summary(bag, explain(error))
        summaries.append(summary)
        if not as_json:
            print_line(inspection.format_brief(summary) if several else inspection.format_full(summary))
    if as_json:
        print(json.dumps(inspection.combined_summary(summaries) if several else summaries[0], indent=2))
    elif several:
        print(inspection.format_totals(summaries))
    if page:
        from vt_bridge_ros.evaluation.episode_page.page import write_page

        # With --json, standard output must hold nothing else.
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            write_page(paths[0], summaries[0], bag_profile, demonstration_paths, corrector or [], page)
            print(f"See {page}.")
    if strict and any(summary["problems"] for summary in summaries):
        raise typer.Exit(1)


@app.command("import")
def import_(
    sources: Annotated[list[Path], typer.Argument(help="Tables, npz files, folders of them, or LeRobot datasets.")],
    mapping: Annotated[Path, typer.Option(help="A YAML file that names the columns and units: docs/import.md.")],
    out: Out,
) -> None:
    """Turn other recordings into episodes, one bag each. Run it again to resume."""
    from vt_bridge_ros.importing.mapping import load_mapping

    # A mistake in the mapping shows before the importer's libraries are loaded.
    settings = load_mapping(mapping)
    from vt_bridge_ros.importing.importer import import_runs

    written, left_out = import_runs(sources, settings, out)
    if not written:
        raise UserError("no episode could be imported; the reasons are above")
    print(f"{written} of {written + left_out} episodes are in {out}. Check them with `vt-bridge inspect`.")
