"""The doctor's checks of the real driver and its controller: their versions, and the controller's parameters."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.controllers import controller_of
from vt_bridge_ros.system.versions import CONTROLLER_RELEASES, PACKAGES, SUPPORTED, version_numbers

PARAMETER_TIMEOUT_S = 3.0
# The relative tolerance for a controller's floating-point parameters.
PARAMETER_TOLERANCE = 0.01


def check_drivers(client: Client) -> Iterator[Finding]:
    """Check the drivers' versions, the controller's release, and that the controller runs with our parameters.

    The versions are those that the driver node finds on its own computer.
    """
    profile = client.profile
    if not (profile.driver and client.node_is_running("driver")):
        return
    for package in PACKAGES[profile.driver.kind]:
        yield check_version(package, client.health["driver"].facts.get(package, ""))
    # Imported only now, since importing rclpy binds the middleware that the client has set in the environment.
    from vt_bridge_ros.nodes.driver.vendor import Vendor

    name, parameters = controller_of(profile)
    release = CONTROLLER_RELEASES[profile.driver.kind]
    expected = _flattened({key: value for key, value in parameters.items() if key != "type"})
    node = client.loop.node
    try:
        with closing(Vendor(node.context, f"{node.get_name()}_calls", timeout_s=PARAMETER_TIMEOUT_S)) as vendor:
            actual = vendor.parameters(name, [*expected, release.parameter])
    except UserError:
        yield Finding(Level.FAIL, "version", f"{name} does not answer, so it is unchecked; mend the driver's failure")
        return
    too_old = "" if release.parameter in actual else f"{name} is too old; install {release.name}"
    yield verdict("version", too_old, f"{name} has the parameters of {release.name}")
    yield verdict("controller", parameter_mismatch(expected, actual), "its parameters are ours and the profile's")


def check_version(package: str, version: str) -> Finding:
    """Compare a package's installed version, which is "" if it is unknown, with the oldest and the tested one."""
    support = SUPPORTED[package]
    numbers = version_numbers(version)
    if not numbers:
        return Finding(Level.WARN, "version", f"{package} is unchecked; source its workspace before starting the graph")
    if numbers < version_numbers(support.oldest):
        return Finding(Level.FAIL, "version", f"{package} {version} is too old; install {support.tested}")
    if numbers[0] > version_numbers(support.tested)[0]:
        return Finding(Level.WARN, "version", f"{package} {version} is untested; rehearse, or install {support.tested}")
    return Finding(Level.OK, "version", f"{package} {version}, where we tested {support.tested}")


def parameter_mismatch(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> str:
    """Describe the first of the expected parameters that the controller does not run with, or return ""."""
    for name, expected_value in expected.items():
        value = actual.get(name)
        if type(expected_value) is float and type(value) is float:
            matches = math.isclose(expected_value, value, rel_tol=PARAMETER_TOLERANCE)
        else:
            matches = expected_value == value
        if not matches:
            return (
                f"it runs with {name} = {value}, not {expected_value}; start it through our launch files, "
                "or with the parameters in config/controllers and the profile's stiffness"
            )
    return ""


def _flattened(parameters: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested parameters as one mapping with ROS's dotted names, such as `task.k_pos_z`."""
    flat: dict[str, Any] = {}
    for key, value in parameters.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
