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


def check_drivers(client: Client) -> Iterator[Finding]:
    """The versions are those that the driver node finds, on the computer where it runs."""
    profile = client.profile
    if not (profile.driver and client.runs("driver")):
        return
    for package in PACKAGES[profile.driver.kind]:
        yield check_version(package, client.health["driver"].facts.get(package, ""))
    # Only now: importing rclpy binds the middleware that the environment names, which the client has set.
    from vt_bridge_ros.nodes.driver.vendor import Vendor

    (name, parameters), release = controller_of(profile), CONTROLLER_RELEASES[profile.driver.kind]
    expected = flattened({key: value for key, value in parameters.items() if key != "type"})
    try:
        with closing(Vendor(client.loop.node.context, f"{client.loop.node.get_name()}_calls", timeout=3.0)) as vendor:
            actual = vendor.parameters(name, [*expected, release.parameter])
    except UserError:
        yield Finding(Level.FAIL, "version", f"{name} does not answer, so it is unchecked; mend the driver's failure")
        return
    too_old = "" if release.parameter in actual else f"{name} is too old; install {release.name}"
    yield verdict("version", too_old, f"{name} has the parameters of {release.name}")
    yield verdict("controller", parameter_mismatch(expected, actual), "its parameters are ours and the profile's")


def check_version(package: str, version: str) -> Finding:
    support, numbers = SUPPORTED[package], version_numbers(version)
    if not numbers:
        return Finding(Level.WARN, "version", f"{package} is unchecked; source its workspace before starting the graph")
    if numbers < version_numbers(support.oldest):
        return Finding(Level.FAIL, "version", f"{package} {version} is too old; install {support.tested}")
    if numbers[0] > version_numbers(support.tested)[0]:
        return Finding(Level.WARN, "version", f"{package} {version} is untested; rehearse, or install {support.tested}")
    return Finding(Level.OK, "version", f"{package} {version}, where we tested {support.tested}")


def parameter_mismatch(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> str:
    for name, ours in expected.items():
        theirs = actual.get(name)
        if not (math.isclose(ours, theirs, rel_tol=0.01) if type(ours) is type(theirs) is float else ours == theirs):
            return (
                f"it runs with {name} = {theirs}, not {ours}; start it through our launch files, "
                "or with the parameters in config/controllers and the profile's stiffness"
            )
    return ""


def flattened(parameters: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With ROS's dotted names."""
    flat: dict[str, Any] = {}
    for key, value in parameters.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
