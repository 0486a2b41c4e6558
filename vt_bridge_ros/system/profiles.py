"""Loading a profile from a YAML file and from the profiles that it `extends`."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from zlib import crc32

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.resources import DEFAULT_PROFILE, share_directory
from vt_bridge_ros.system.settings_files import read_settings, validated

# The most files that are read for one profile.
MAX_FILES = 32


def load_profile(name: str | Path) -> Profile:
    """Return the validated profile in a YAML file, or a shipped profile by its name, such as "fr3_sim".

    Any mistake in it raises a `UserError` that names the key.
    """
    path = find_profile(str(name))
    return validated(Profile, _read_with_parents(path, (), count()), path, "docs/profile.md")


def find_profile(name: str, folder: Path = Path()) -> Path:
    """Return the absolute path of the shipped profile with this name, or else of that file relative to `folder`."""
    shipped = {path.stem: path for path in sorted((share_directory() / "config").glob("*.yaml"))}
    path = shipped.get(name, folder / Path(name).expanduser())
    if not path.is_file():
        raise UserError(f"no profile {name!r}; give a YAML file or one of: {', '.join(shipped)}")
    return path.absolute()


def with_simulation(profile: Profile, **changes: object) -> Profile:
    """Return a simulated profile with these keys of its `sim` section changed. They are not validated."""
    assert profile.sim
    return profile.model_copy(update={"sim": profile.sim.model_copy(update=changes)})


def digest(profile: Profile) -> str:
    """Return a checksum that is equal for equal settings, however their files are laid out."""
    return f"{crc32(profile.model_dump_json().encode()):08x}"


def _read_with_parents(path: Path, children: tuple[Path, ...], file_counter: Iterator[int]) -> dict[str, Any]:
    """Return a file's settings, merged over those it extends. `children` is the chain of files that led to it."""
    if path.resolve() in children:
        raise UserError(f"{path} extends itself; remove one `extends`")
    if next(file_counter) >= MAX_FILES:
        raise UserError(f"{children[0]} extends more than {MAX_FILES} profiles; merge some")
    settings = read_settings(path, "profile", f"`extends: {DEFAULT_PROFILE}`")

    # A task file's path is relative to the profile that names it.
    sim = settings.get("sim")
    if isinstance(sim, dict) and str(sim.get("task")).endswith(".py"):
        sim["task"] = str(path.parent / Path(str(sim["task"])).expanduser())

    parents = settings.pop("extends", [])
    if not isinstance(parents, list):
        parents = [parents]
    inherited: dict[str, Any] = {}
    for name in parents:
        parent = find_profile(str(name), path.parent)
        inherited = _merge(inherited, _read_with_parents(parent, (*children, path.resolve()), file_counter))
    return _merge(inherited, settings)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes` applied. Sections are merged key by key, and other values are replaced."""
    merged = dict(base)
    for key, value in changes.items():
        inherits_section = isinstance(base.get(key), dict)
        # A section whose keys are all commented out must not drop the inherited one, least of all `sim`.
        if inherits_section and value is None:
            continue
        if inherits_section and isinstance(value, dict):
            merged[key] = _merge(base[key], value)
        else:
            merged[key] = value
    return merged
