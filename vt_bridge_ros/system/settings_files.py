"""YAML files that users type: profiles and mappings."""

import difflib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from vt_bridge_ros.core.errors import UserError

MAX_BYTES = 100_000


def read_settings(path: Path, noun: str, beginning: str) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES} bytes; give a {noun}")
    try:
        settings = YAML(typ="safe", pure=True).load(path.read_bytes())
    except MarkedYAMLError as error:
        raise UserError(f"{path}, line {error.problem_mark.line + 1}: {error.problem}; correct the YAML") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply; give a {noun}") from None
    except YAMLError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not isinstance(settings, dict):
        raise UserError(f"{path} holds no `key: value` settings; start from {beginning}")
    return settings


def validated[M: BaseModel](kind: type[M], settings: dict[str, Any], path: Path, page: str) -> M:
    """`page` is the one that lists the keys."""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error, kind, page)}") from None


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds, plainly, optionally or by name."""
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _explain(error: ValidationError, kind: type[BaseModel], page: str) -> str:
    # A misspelt key also shows as a missing one; the misspelling is the cause.
    first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    location = [str(part) for part in first["loc"]]
    key = ".".join(location)
    if first["type"] == "extra_forbidden":
        valid = _keys_beside(location, kind)
        close = difflib.get_close_matches(location[-1].lower(), valid, n=1)
        return f"unknown key {key}; " + (f"did you mean {close[0]}?" if close else f"valid keys: {', '.join(valid)}")
    if first["type"] == "missing":
        return f"{key} is missing; add it ({page} lists the keys)"
    message = first["msg"].removeprefix("Value error, ")
    if isinstance(first["input"], str | int | float | None):
        message += f", not {first['input']!r}"
    return f"{key}: {message}" if key else message


def _keys_beside(location: list[str], section: type[BaseModel]) -> list[str]:
    for part in location[:-1]:
        if part in section.model_fields:
            section = section_of(section.model_fields[part].annotation) or section
    return list(section.model_fields)
