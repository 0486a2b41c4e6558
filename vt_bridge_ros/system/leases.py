"""DDS settings that let a new guard be heard soon.

CRISP refuses every target while it counts two publishers, and it counts a killed guard's until that
participant's lease ends: by default 20 s in Fast DDS, and 10 s in Cyclone DDS.
And a new guard often learns of the controller only by its next announcement: 3 s by default in Fast DDS.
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
CYCLONE_VARIABLE = "CYCLONEDDS_URI"
CYCLONE_NAMES = {"leaseAnnouncement": "SPDPInterval", "leaseDuration": "LeaseDuration"}
# Discovery settings, in seconds and under Fast DDS's names.
DRIVER = {"leaseAnnouncement": 0.25}
GUARD = DRIVER | {"leaseDuration": 1.0}


@contextmanager
def discovery(durations: Mapping[str, float]) -> Iterator[None]:
    """Give this process and its children the present DDS settings, with these durations."""
    with tempfile.NamedTemporaryFile(prefix="vt-bridge-dds-", suffix=".xml") as file:
        file.write(with_durations(os.environ.get(VARIABLE), durations))
        file.flush()
        os.environ[VARIABLE] = file.name
        os.environ[CYCLONE_VARIABLE] = cyclone_with_durations(os.environ.get(CYCLONE_VARIABLE), durations)
        yield


def cyclone_with_durations(sources: str | None, durations: Mapping[str, float]) -> str:
    """Cyclone DDS reads a list of files and pieces of XML, of which the later ones prevail."""
    settings = (f"<{CYCLONE_NAMES[name]}>{1000 * duration:.0f} ms</>" for name, duration in durations.items())
    return ",".join(filter(None, [sources, f"<Discovery>{''.join(settings)}</Discovery>"]))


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
