"""The supported versions of the drivers and controllers, and the versions that are installed."""

import os
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Support(NamedTuple):
    """A package is supported from `oldest` on, within the major version of the one that was `tested`."""

    oldest: str
    tested: str


# By ROS package.
SUPPORTED = {
    "controller_manager": Support(oldest="4.0.0", tested="4.46.0"),
    "franka_hardware": Support(oldest="3.3.0", tested="3.4.0"),
    "ur_robot_driver": Support(oldest="3.8.0", tested="3.8.0"),
}
# The packages that each `driver.kind` needs.
PACKAGES = {"franka": ("controller_manager", "franka_hardware"), "ur": ("controller_manager", "ur_robot_driver")}


class Release(NamedTuple):
    """The supported release of a controller, recognised by a parameter that older releases lack.

    Neither controller has its version in its package.xml.
    """

    name: str
    parameter: str


# By `driver.kind`.
CONTROLLER_RELEASES = {
    "franka": Release("crisp_controllers 2.0 or later", "enable_introspection"),
    "ur": Release("cartesian_controllers for Jazzy", "solver.publish_state_feedback"),
}


def installed_version(package: str) -> str:
    """Return a ROS package's version in the first sourced workspace that has it, or an empty string if none has."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        manifest = Path(prefix, "share", package, "package.xml")
        if manifest.is_file():
            return ElementTree.parse(manifest).findtext("version", "").strip()
    return ""


def version_numbers(version: str) -> tuple[int, ...]:
    """Return a version such as "3.4.0" as numbers that can be compared."""
    return tuple(int(part) for part in version.split(".") if part.isdecimal())
