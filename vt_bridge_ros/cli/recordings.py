"""Looking into recordings, and bringing them in."""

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
    demonstrations: Annotated[list[Path] | None, typer.Option(help="For the page: bags that give the band.")] = None,
    corrector: Annotated[list[Path] | None, typer.Option(help="For the page: what would this one have done?")] = None,
    profile: Annotated[
        str | None, typer.Option(envvar="VT_BRIDGE_PROFILE", help="Default: guessed from the topics.")
    ] = None,
) -> None:
    """Say what a recording holds, and whether it is fit to train on. Nothing in it is changed."""
    from vt_bridge_ros.data.bags.folders import find_bags
    from vt_bridge_ros.data.quality import inspection
    from vt_bridge_ros.system.progress import progress, say

    found, shown = find_bags(bags), find_bags(demonstrations or [])
    if (demonstrations or corrector) and not page:
        raise UserError("--demonstrations and --corrector are for the page; give --page FILE.html")
    if page and (len(found) > 1 or page.suffix.lower() not in (".html", ".htm")):
        raise UserError("a page is an .html file about one episode; give one bag, and --page FILE.html")
    inspector, summaries = inspection.Inspector(load_profile(profile) if profile else None), []
    for bag in progress(found, "inspect") if len(found) > 1 else found:
        try:
            summary, used = inspector.inspect(bag)
        except (UserError, OSError) as error:
            if len(found) == 1:
                raise UserError(f"{bag}: {explain(error)}") from None
            summary = inspection.unreadable(bag, explain(error))
        summaries.append(summary)
        if not as_json:
            say(inspection.in_full(summary) if len(found) == 1 else inspection.in_brief(summary))
    if as_json:
        print(json.dumps(summaries[0] if len(found) == 1 else inspection.together(summaries), indent=2))
    elif len(found) > 1:
        print(inspection.tally(summaries))
    if page:
        from vt_bridge_ros.evaluation.episode_page.page import write_page

        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            write_page(found[0], summary, used, shown, corrector or [], page)
            print(f"See {page}.")
    raise typer.Exit(strict and any(each["problems"] for each in summaries))


@app.command("import")
def import_(
    sources: Annotated[list[Path], typer.Argument(help="Tables, npz files, folders of them, or LeRobot datasets.")],
    mapping: Annotated[Path, typer.Option(help="A YAML file that names the columns and units: docs/import.md.")],
    out: Out,
) -> None:
    """Turn other recordings into episodes, one bag each. Run it again to resume."""
    from vt_bridge_ros.importing.mapping import load_mapping

    settings = load_mapping(mapping)
    from vt_bridge_ros.importing.importer import import_runs

    written, left_out = import_runs(sources, settings, out)
    if not written:
        raise UserError("no episode could be imported; the reasons are above")
    print(f"{written} of {written + left_out} episodes are in {out}. Check them with `vt-bridge inspect`.")
