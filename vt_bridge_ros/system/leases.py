"""How long a dead guard stays in the DDS graph.

CRISP refuses every target while it counts two publishers, and it counts a killed guard's until that
participant's lease ends: 20 s by Fast DDS's default.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vt_bridge_ros.core.errors import UserError

VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
LEASE = {"leaseDuration": (1, 0), "leaseAnnouncement": (0, 200_000_000)}


@contextmanager
def short_lease() -> Iterator[None]:
    """Give this process and its children the present Fast DDS settings, with a lease of one second."""
    with tempfile.NamedTemporaryFile(prefix="vt-bridge-guard-", suffix=".xml") as file:
        file.write(with_short_lease(os.environ.get(VARIABLE)))
        file.flush()
        os.environ[VARIABLE] = file.name
        yield


def with_short_lease(path: str | None) -> bytes:
    try:
        root = ElementTree.fromstring(Path(path).read_bytes()) if path else Element("profiles")
    except ElementTree.ParseError as error:
        raise UserError(f"{path}, which {VARIABLE} names, is not XML ({error}); correct it") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    profiles = root if root.tag == "profiles" else _child(root, "profiles")
    section = profiles.find("participant[@is_default_profile='true']")
    if section is None:
        section = SubElement(profiles, "participant", profile_name="vt_bridge_guard", is_default_profile="true")
    for tag in ("rtps", "builtin", "discovery_config"):
        section = _child(section, tag)
    for tag, duration in LEASE.items():
        (element := _child(section, tag)).clear()
        for unit, value in zip(("sec", "nanosec"), duration, strict=True):
            SubElement(element, unit).text = str(value)
    return bytes(ElementTree.tostring(root))


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found
