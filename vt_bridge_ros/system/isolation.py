"""Keeping a simulation away from real robots.

A simulation uses the real drivers' topic names, so a robot that discovered it would obey it. Its
processes therefore ignore the user's middleware settings, discover only on this computer, and take a
domain that is neither the user's nor in use here.
"""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.files import is_locked, try_lock
from vt_bridge_ros.system.resources import share_directory

# The DDS domains for simulations. The highest are rarely chosen, and their ports lie above Linux's ephemeral range.
DOMAINS = range(215, 233)
# The environment variable that says which simulation a command talks to.
DOMAIN_VARIABLE = "VT_BRIDGE_SIM_DOMAIN"
# What a rehearsal's simulated robot prints once a driver can connect to it.
ROBOT_READY_MESSAGE = "The simulated robot is ready for its driver."
# The prefixes of environment variables that name peers, servers, transports or another middleware.
_MIDDLEWARE_SETTINGS = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_",
    "FASTDDS_",
    "FASTRTPS_",
    "RMW_",
)
# RTPS, the protocol of DDS, gives each domain a block of UDP ports.
_FIRST_RTPS_PORT = 7400
_PORTS_PER_DOMAIN = 250
_PORT_COUNT = 65536


def isolated(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """Return a copy of an environment in which ROS uses this domain, and discovers only on this computer."""
    kept = {name: value for name, value in environment.items() if not name.startswith(_MIDDLEWARE_SETTINGS)}
    return kept | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # Fast DDS would otherwise read DEFAULT_FASTRTPS_PROFILES.xml from the working folder.
        "SKIP_DEFAULT_XML_FILE": "1",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(share_directory() / "config" / "fastdds_simulation.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(domain),
        DOMAIN_VARIABLE: str(domain),
    }


def rehearsal_address(domain: int) -> str:
    """Return the address on which that domain's simulated robot listens. All of 127.0.0.0/8 is loopback."""
    return f"127.0.0.{domain}"


class Reservation:
    """A free DDS domain for one simulation, held through a file lock until `close` or the end of this process."""

    def __init__(self) -> None:
        users_domain = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0")
        for domain in DOMAINS:
            if str(domain) == users_domain or _ports_taken(domain):
                continue
            lock = try_lock(_lock_name(domain))
            if lock is not None:
                self.domain = domain
                self._lock = lock
                return
        raise UserError(f"DDS domains {DOMAINS[0]} to {DOMAINS[-1]} are all in use; stop another simulation")

    def close(self) -> None:
        os.close(self._lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def new_simulation() -> Iterator[None]:
    """Reserve a domain, and put this process and its children in it until the context ends."""
    original = dict(os.environ)
    with Reservation() as reservation:
        _replace_environment(isolated(original, reservation.domain))
        try:
            yield
        finally:
            _replace_environment(original)


def join_simulation() -> None:
    """Point this process at the running simulation. Call it before ROS starts."""
    _replace_environment(isolated(os.environ, simulation_domain()))


def running_simulations() -> list[int]:
    """Return the domains of this user's running simulations."""
    return [domain for domain in DOMAINS if is_locked(_lock_name(domain))]


def simulation_domain() -> int:
    """Return the domain of the only running simulation, or of the one that VT_BRIDGE_SIM_DOMAIN names."""
    running = list(map(str, running_simulations()))
    chosen = os.environ.get(DOMAIN_VARIABLE)
    if not running:
        raise UserError("no simulation is running; start `vt-bridge up` or a rehearsal, or give your robot's --profile")
    if chosen not in running and (chosen or len(running) > 1):
        raise UserError(f"simulations run on domains {', '.join(running)}; set {DOMAIN_VARIABLE} to one of them")
    return int(chosen or running[0])


def _replace_environment(environment: Mapping[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)


def _lock_name(domain: int) -> str:
    return f"domain-{domain}"


def _ports_taken(domain: int) -> bool:
    """Return whether one of the domain's ports is bound, as it is if any DDS participant here is in the domain."""
    first = _FIRST_RTPS_PORT + _PORTS_PER_DOMAIN * domain
    for port in range(first, min(first + _PORTS_PER_DOMAIN, _PORT_COUNT)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("", port))
            except OSError:
                return True
    return False
