import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from vt_bridge_ros.cli import app
from vt_bridge_ros.correctors.methods import shipped_methods
from vt_bridge_ros.importing.mapping import Mapping, load_mapping
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.settings_files import section_of
from vt_bridge_ros.wire import topics

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_profile_page_lists_the_keys_as_declared():
    script = runpy.run_path(str(ROOT / "scripts" / "profile_docs.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/profile_docs.py"


def test_every_topic_and_service_is_on_the_nodes_page():
    names = [
        each.name
        for each in (*vars(topics).values(), *services.ALL)
        if isinstance(each, topics.Topic | services.Service)
    ]
    page = (ROOT / "docs" / "nodes.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_declarations_on_the_backbones_page_load(tmp_path):
    blocks = re.findall(r"```yaml\n(?:extends: .*\n)?(policy:[^`]*)```", (ROOT / "docs" / "backbones.md").read_text())
    assert len(blocks) == 2
    for block in blocks:
        (tmp_path / "lab.yaml").write_text(f"extends: fr3_demo\n{block}")
        assert load_profile(str(tmp_path / "lab.yaml")).backbone


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_each_command_that_is_shown_in_full_has_the_options_that_it_needs_and_no_others():
    texts = [path.read_text() for path in (*PAGES, *ROOT.glob("examples/*.py"))]
    lines = [line for text in texts for line in re.findall(r"(?m)^ *vt-bridge (.*)", text.replace("\\\n", ""))]
    assert len(lines) > 40
    for line in lines:
        command, words = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


def test_the_methods_page_lists_each_method_and_setting():
    page = (ROOT / "docs" / "methods.md").read_text()
    names = {name for kind in shipped_methods().values() for name in (kind.method, *kind.settings.model_dump())}
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_import_page_has_a_mapping_that_loads_and_every_key(tmp_path):
    page = (ROOT / "docs" / "import.md").read_text()
    (tmp_path / "mapping.yaml").write_text(re.findall(r"```yaml\n([^`]*)```", page)[0])
    assert load_mapping(tmp_path / "mapping.yaml").cameras
    for key, field in Mapping.model_fields.items():
        section = section_of(field.annotation) if key != "desired" else None
        for name in [f"{key}.{each}" for each in section.model_fields] if section else [key]:
            assert f"`{name}`" in page
