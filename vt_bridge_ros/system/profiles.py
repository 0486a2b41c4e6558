"""Reading a profile from YAML."""

from collections.abc import Iterator
from functools import reduce
from itertools import count
from pathlib import Path
from typing import Any
from zlib import crc32

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.resources import DEFAULT_PROFILE, share_directory
from vt_bridge_ros.system.settings_files import read_settings, validated

MAX_FILES = 32


def load_profile(name: str) -> Profile:
    """Read a YAML file, or one of the shipped profiles by its name."""
    path = find_profile(name)
    return validated(Profile, _read(path, (), count()), path, "docs/profile.md")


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


def _read(path: Path, children: tuple[Path, ...], files: Iterator[int]) -> dict[str, Any]:
    if path.resolve() in children:
        raise UserError(f"{path} extends itself; remove one `extends`")
    if next(files) >= MAX_FILES:
        raise UserError(f"{children[0]} extends more than {MAX_FILES} profiles; merge some")
    settings = read_settings(path, "profile", f"`extends: {DEFAULT_PROFILE}`")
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
