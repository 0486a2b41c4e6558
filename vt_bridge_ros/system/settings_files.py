"""Reading the YAML files that users write (profiles and import mappings), with one-line messages for mistakes."""

import difflib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from vt_bridge_ros.core.errors import UserError

MAX_BYTES = 100_000


def read_settings(path: Path, noun: str, starting_point: str) -> dict[str, Any]:
    """Return the keys and values of a YAML file, or raise a `UserError`.

    The messages call the file a `noun`, such as "profile", and suggest `starting_point` if it has no settings.
    """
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
        raise UserError(f"{path} holds no `key: value` settings; start from {starting_point}")
    return settings


def validated[M: BaseModel](model: type[M], settings: dict[str, Any], path: Path, page: str) -> M:
    """Return the settings from `path` as a model, or raise a `UserError`. `page` is the doc that lists the keys."""
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error, model, page)}") from None


def section_of(annotation: Any) -> type[BaseModel] | None:
    """Return the model that a field's annotation holds, as in `M`, `M | None` or `dict[str, M]`, or else None."""
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, BaseModel):
            return candidate
    return None


def _explain(error: ValidationError, model: type[BaseModel], page: str) -> str:
    """Return one line on the most telling of the mistakes that validation found."""
    # A misspelt key also shows as a missing one. The misspelling is the cause, so unknown keys come first.
    unknown_keys = [entry for entry in error.errors() if entry["type"] == "extra_forbidden"]
    first = (unknown_keys or error.errors())[0]
    location = [str(part) for part in first["loc"]]
    key = ".".join(location)
    if unknown_keys:
        valid = _sibling_keys(location, model)
        similar = difflib.get_close_matches(location[-1].lower(), valid, n=1)
        if similar:
            return f"unknown key {key}; did you mean {similar[0]}?"
        return f"unknown key {key}; valid keys: {', '.join(valid)}"
    if first["type"] == "missing":
        return f"{key} is missing; add it ({page} lists the keys)"
    message = first["msg"].removeprefix("Value error, ")
    if isinstance(first["input"], str | int | float | None):
        message += f", not {first['input']!r}"
    return f"{key}: {message}" if key else message


def _sibling_keys(location: list[str], section: type[BaseModel]) -> list[str]:
    """Return the valid keys of the section that holds the key at `location`."""
    for part in location[:-1]:
        if part in section.model_fields:
            section = section_of(section.model_fields[part].annotation) or section
    return list(section.model_fields)
