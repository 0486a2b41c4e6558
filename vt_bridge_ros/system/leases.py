"""DDS discovery settings that let the controller accept a replacement guard quickly.

CRISP refuses every target while it counts two publishers, and it counts a killed guard's publisher until that
participant's lease ends: by default after 20 s in Fast DDS, and 10 s in Cyclone DDS. So the guard gets a short lease.
A new guard also often discovers the controller only by its next announcement, which Fast DDS sends every 3 s by
default. So both announce themselves more often.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import SECOND, nanoseconds

FAST_DDS_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
CYCLONE_VARIABLE = "CYCLONEDDS_URI"
# Cyclone DDS's name for each of Fast DDS's settings.
CYCLONE_NAMES = {"leaseAnnouncement": "SPDPInterval", "leaseDuration": "LeaseDuration"}
# The discovery settings of a driver's process and of the guard's, in seconds and under Fast DDS's names.
DRIVER = {"leaseAnnouncement": 0.25}
GUARD = DRIVER | {"leaseDuration": 1.0}


@contextmanager
def discovery(durations: Mapping[str, float]) -> Iterator[None]:
    """Add these durations to the user's DDS settings, for this process and its children.

    Start ROS inside the context, since Fast DDS's settings are in a temporary file. The environment is not restored.
    """
    with tempfile.NamedTemporaryFile(prefix="vt-bridge-dds-", suffix=".xml") as file:
        file.write(fast_dds_with_durations(os.environ.get(FAST_DDS_VARIABLE), durations))
        file.flush()
        os.environ[FAST_DDS_VARIABLE] = file.name
        os.environ[CYCLONE_VARIABLE] = cyclone_with_durations(os.environ.get(CYCLONE_VARIABLE), durations)
        yield


def cyclone_with_durations(uri: str | None, durations: Mapping[str, float]) -> str:
    """Return CYCLONEDDS_URI with the durations appended. It lists files and pieces of XML, and later ones prevail."""
    settings = "".join(
        f"<{CYCLONE_NAMES[name]}>{1000 * duration_s:.0f} ms</>" for name, duration_s in durations.items()
    )
    ours = f"<Discovery>{settings}</Discovery>"
    return f"{uri},{ours}" if uri else ours


def fast_dds_with_durations(path: str | None, durations: Mapping[str, float]) -> bytes:
    """Return the Fast DDS profiles file at `path`, or an empty one, with the durations in its default participant."""
    try:
        root = ElementTree.fromstring(Path(path).read_bytes()) if path else Element("profiles")
    except ElementTree.ParseError as error:
        raise UserError(f"{path}, which {FAST_DDS_VARIABLE} names, is not XML ({error}); correct it") from None
    # Drop the XML namespace from every tag.
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    profiles = root if root.tag == "profiles" else _child(root, "profiles")
    participant = profiles.find("participant[@is_default_profile='true']")
    if participant is None:
        participant = SubElement(profiles, "participant", profile_name="vt_bridge", is_default_profile="true")
    for tag, duration_s in durations.items():
        element = participant
        for child_tag in ("rtps", "builtin", "discovery_config", tag):
            element = _child(element, child_tag)
        element.clear()
        sec, nanosec = divmod(nanoseconds(duration_s), SECOND)
        SubElement(element, "sec").text = str(sec)
        SubElement(element, "nanosec").text = str(nanosec)
    return bytes(ElementTree.tostring(root))


def _child(parent: Element, tag: str) -> Element:
    """Return the child with this tag, after adding it if there is none."""
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found
