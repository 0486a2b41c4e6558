"""Rewrite the table of keys in docs/profile.md from the fields of `Profile`. The text above the table is kept."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from vt_bridge_ros.core.config.declaration import Parts
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.config.section import choices_of
from vt_bridge_ros.system.settings_files import section_of

PAGE = Path(__file__).parents[1] / "docs" / "profile.md"
HEADING = "## Keys\n"
# The sign for each of pydantic's numeric constraints.
BOUND_SIGNS = {"gt": ">", "ge": "≥", "le": "≤"}


def page() -> str:
    """Return what the page should hold."""
    introduction = PAGE.read_text().partition(HEADING)[0]
    table = ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows(Profile, "")]
    return introduction + HEADING + "\n" + "\n".join(table) + "\n"


def rows(section: type[BaseModel], prefix: str) -> Iterator[str]:
    """Yield a table row for each key of a section and of its subsections. `prefix` is the section's dotted path."""
    for name, field in section.model_fields.items():
        key = prefix + name
        subsection = section_of(field.annotation)
        if subsection is None:
            default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
            yield f"| `{key}` | {default} | {allowed(field)} | {field.description} |"
            continue
        if field.description:
            yield f"| `{key}` | | | {field.description}: |"
        named_by_user = get_origin(field.annotation) is dict
        yield from rows(subsection, f"{key}.NAME." if named_by_user else f"{key}.")


def allowed(field: FieldInfo) -> str:
    """Return the cell that lists a key's choices or its numeric bounds."""
    if Parts in (field.annotation, *get_args(field.annotation)):
        return "[Parts](backbones.md#a-checkpoint-that-you-already-have)"
    if choices := choices_of(field.annotation):
        return ", ".join(f"`{choice}`" for choice in choices)
    bounds = []
    for constraint in field.metadata:
        for name, sign in BOUND_SIGNS.items():
            value = getattr(constraint, name, None)
            if value is not None:
                bounds.append(f"{sign} {value}")
    return ", ".join(bounds)


if __name__ == "__main__":
    PAGE.write_text(page())
