"""Reading and writing a bag's metadata.yaml."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from vt_bridge_ros.system.files import write_atomically

METADATA = "metadata.yaml"
# A larger file counts as unreadable.
MAX_METADATA_BYTES = 10_000_000
_ROOT_KEY = "rosbag2_bagfile_information"


def read_metadata(bag: Path) -> dict[str, Any]:
    """Return a bag's metadata without its root key, or an empty dict if the file is missing or unreadable."""
    path = bag / METADATA
    if not path.is_file() or path.stat().st_size > MAX_METADATA_BYTES:
        return {}
    return parse_metadata(path.read_bytes())


def parse_metadata(text: bytes | str) -> dict[str, Any]:
    """Parse metadata.yaml, or its copy inside a storage file, which has no root key. Invalid text gives {}."""
    try:
        document = YAML(typ="safe").load(text)
    except (YAMLError, RecursionError, ValueError):
        return {}
    if not isinstance(document, dict):
        return {}
    metadata = document.get(_ROOT_KEY, document)
    return metadata if isinstance(metadata, dict) and "version" in metadata else {}


def write_metadata(bag: Path, metadata: Mapping[str, Any]) -> None:
    write_atomically(bag / METADATA, to_yaml({_ROOT_KEY: metadata}).encode())


def to_yaml(value: object) -> str:
    """Write a value as YAML in block style, without anchors and aliases."""
    yaml = YAML(typ="safe")
    yaml.default_flow_style = False
    yaml.representer.ignore_aliases = lambda _: True
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue()


def list_at(metadata: Mapping[str, Any], key: str) -> list[Any]:
    """Return the list under a key, or an empty one if the key is missing or holds something else."""
    value = metadata.get(key)
    return value if isinstance(value, list) else []
