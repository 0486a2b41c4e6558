"""Reading a profile from YAML."""

import difflib
from collections.abc import Iterator
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any, get_args
from zlib import crc32

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE, share_directory

MAX_BYTES = 100_000
MAX_FILES = 32


def load_profile(name: str) -> Profile:
    """Read a YAML file, or one of the shipped profiles by its name."""
    path = find_profile(name)
    try:
        return Profile.model_validate(_read(path, (), count()))
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error)}") from None


def find_profile(name: str, folder: Path = Path()) -> Path:
    shipped = {path.stem: path for path in sorted((share_directory() / "config").glob("*.yaml"))}
    path = shipped.get(name, folder / Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"no profile {name!r}; give a YAML file or one of: {', '.join(shipped)}")
    return path.absolute()


def with_simulation(profile: Profile, **changes: object) -> Profile:
    assert profile.sim
    return profile.model_copy(update={"sim": profile.sim.model_copy(update=changes)})


def digest(profile: Profile) -> str:
    """Equal for equal settings, however the files are laid out."""
    return f"{crc32(profile.model_dump_json().encode()):08x}"


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds, plainly, optionally or by name."""
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _read(path: Path, children: tuple[Path, ...], files: Iterator[int]) -> dict[str, Any]:
    if path.resolve() in children:
        raise UserError(f"{path} extends itself; remove one `extends`")
    if next(files) >= MAX_FILES:
        raise UserError(f"{children[0]} extends more than {MAX_FILES} profiles; merge some")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES} bytes; give a profile")
    try:
        settings = YAML(typ="safe", pure=True).load(path.read_bytes())
    except MarkedYAMLError as error:
        raise UserError(f"{path}, line {error.problem_mark.line + 1}: {error.problem}; correct the YAML") from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply; give a profile") from None
    except YAMLError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not isinstance(settings, dict):
        raise UserError(f"{path} holds no `key: value` settings; start from `extends: {DEFAULT_PROFILE}`")
    if isinstance(sim := settings.get("sim"), dict) and str(sim.get("task")).endswith(".py"):
        sim["task"] = str(path.parent / Path(str(sim["task"])).expanduser())
    if "extends" not in settings:
        return settings
    parents = settings.pop("extends")
    parents = parents if isinstance(parents, list) else [parents]
    inherited = (_read(find_profile(str(name), path.parent), (*children, path.resolve()), files) for name in parents)
    return _merge(reduce(_merge, inherited, {}), settings)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        # A section whose keys are all commented out must not drop the inherited one, least of all `sim`.
        if value is None and isinstance(base.get(key), dict):
            continue
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_sections else value
    return merged


def _explain(error: ValidationError) -> str:
    # A misspelt key also shows as a missing one; the misspelling is the cause.
    first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    location = [str(part) for part in first["loc"]]
    key = ".".join(location)
    if first["type"] == "extra_forbidden":
        valid = _keys_beside(location)
        close = difflib.get_close_matches(location[-1].lower(), valid, n=1)
        return f"unknown key {key}; " + (f"did you mean {close[0]}?" if close else f"valid keys: {', '.join(valid)}")
    if first["type"] == "missing":
        return f"{key} is missing; add it (docs/profile.md lists the keys)"
    message = first["msg"].removeprefix("Value error, ")
    if isinstance(first["input"], str | int | float | None):
        message += f", not {first['input']!r}"
    return f"{key}: {message}" if key else message


def _keys_beside(location: list[str]) -> list[str]:
    section: type[BaseModel] = Profile
    for part in location[:-1]:
        if part in section.model_fields:
            section = section_of(section.model_fields[part].annotation) or section
    return list(section.model_fields)
