"""Fast DDS settings that let a new guard be heard soon.

CRISP refuses every target while it counts two publishers, and it counts a killed guard's until that
participant's lease ends: 20 s by default. And a new guard often learns of the controller only by its
next announcement: 3 s by default.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vt_bridge_ros.core.errors import UserError

VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
# Discovery settings, in seconds.
DRIVER = {"leaseAnnouncement": 0.25}
GUARD = DRIVER | {"leaseDuration": 1.0}


@contextmanager
def discovery(durations: Mapping[str, float]) -> Iterator[None]:
    """Give this process and its children the present Fast DDS settings, with these durations."""
    with tempfile.NamedTemporaryFile(prefix="vt-bridge-dds-", suffix=".xml") as file:
        file.write(with_durations(os.environ.get(VARIABLE), durations))
        file.flush()
        os.environ[VARIABLE] = file.name
        yield


def with_durations(path: str | None, durations: Mapping[str, float]) -> bytes:
    try:
        root = ElementTree.fromstring(Path(path).read_bytes()) if path else Element("profiles")
    except ElementTree.ParseError as error:
        raise UserError(f"{path}, which {VARIABLE} names, is not XML ({error}); correct it") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    profiles = root if root.tag == "profiles" else _child(root, "profiles")
    participant = profiles.find("participant[@is_default_profile='true']")
    if participant is None:
        participant = SubElement(profiles, "participant", profile_name="vt_bridge", is_default_profile="true")
    for tag, duration in durations.items():
        (element := reduce(_child, ("rtps", "builtin", "discovery_config", tag), participant)).clear()
        for unit, value in zip(("sec", "nanosec"), divmod(round(duration * 10**9), 10**9), strict=True):
            SubElement(element, unit).text = str(value)
    return bytes(ElementTree.tostring(root))


def _child(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found
