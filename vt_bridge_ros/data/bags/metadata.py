"""A bag's metadata.yaml."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vt_bridge_ros.system.files import write_whole

METADATA = "metadata.yaml"
MAX_BYTES = 10_000_000
_ROOT = "rosbag2_bagfile_information"


def read_metadata(bag: Path) -> dict[str, Any]:
    """Empty if it is missing or unreadable."""
    path = bag / METADATA
    return parse(path.read_bytes()) if path.is_file() and path.stat().st_size <= MAX_BYTES else {}


def parse(text: bytes | str) -> dict[str, Any]:
    """The file's text, or the copy inside a storage file, which has no root."""
    with suppress(YAMLError, RecursionError, ValueError):
        if isinstance(found := YAML(typ="safe").load(text), dict):
            found = found.get(_ROOT, found)
            return found if isinstance(found, dict) and "version" in found else {}
    return {}


def write_metadata(bag: Path, metadata: Mapping[str, Any]) -> None:
    write_whole(bag / METADATA, dump({_ROOT: metadata}).encode())


def dump(value: object) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(value, text)
    return text.getvalue()


def entries(metadata: Mapping[str, Any], key: str) -> list[Any]:
    return found if isinstance(found := metadata.get(key), list) else []
