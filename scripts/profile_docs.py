"""Write the table of keys in docs/profile.md from the profile's own declarations."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from vt_bridge_ros.core.config.declaration import Parts
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.system.settings_files import section_of

PAGE = Path(__file__).parents[1] / "docs" / "profile.md"
HEADING = "## Keys\n"
BOUNDS = {"gt": ">", "ge": "≥", "le": "≤"}


def page() -> str:
    lines = ["", "| Key | Default | Allowed | Meaning |", "|---|---|---|---|", *rows(Profile, "")]
    return PAGE.read_text().partition(HEADING)[0] + HEADING + "\n".join(lines) + "\n"


def rows(section: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if inner := section_of(field.annotation):
            if field.description:
                yield f"| `{prefix}{name}` | | | {field.description}: |"
            yield from rows(inner, f"{prefix}{name}.{'NAME.' if get_origin(field.annotation) is dict else ''}")
        else:
            default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
            yield f"| `{prefix}{name}` | {default} | {allowed(field)} | {field.description} |"


def allowed(field: FieldInfo) -> str:
    if Parts in (field.annotation, *get_args(field.annotation)):
        return "[Parts](backbones.md#a-checkpoint-that-you-already-have)"
    for kind in (getattr(field.annotation, "__value__", field.annotation), *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return ", ".join(f"`{choice}`" for choice in get_args(kind))
    limits = ((sign, getattr(rule, key, None)) for rule in field.metadata for key, sign in BOUNDS.items())
    return ", ".join(f"{sign} {value}" for sign, value in limits if value is not None)


if __name__ == "__main__":
    PAGE.write_text(page())
