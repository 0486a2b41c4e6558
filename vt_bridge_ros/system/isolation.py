"""Keeping a simulation away from real robots.

A simulation uses the real drivers' topic names, so a robot that discovered it would obey it. Its
processes therefore ignore the user's middleware settings, discover only on this computer, and take a
domain that is neither the user's nor in use here.
"""

import fcntl
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.files import try_lock
from vt_bridge_ros.system.resources import share_directory

# The highest domains: rarely chosen, and their ports lie above Linux's ephemeral range.
DOMAINS = range(215, 233)
DOMAIN_VARIABLE = "VT_BRIDGE_SIM_DOMAIN"
# What a rehearsal's simulated robot prints once a driver can connect to it.
ROBOT_LISTENS = "The simulated robot is ready for its driver."
# Settings that name peers, servers, transports or another middleware.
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


def isolated(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not name.startswith(_MIDDLEWARE_SETTINGS)} | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # Fast DDS would otherwise read DEFAULT_FASTRTPS_PROFILES.xml from the working folder.
        "SKIP_DEFAULT_XML_FILE": "1",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(share_directory() / "config" / "fastdds_simulation.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(domain),
        DOMAIN_VARIABLE: str(domain),
    }


def rehearsal_address(domain: int) -> str:
    """Where the simulated robot of that domain listens. All of 127.0.0.0/8 is loopback."""
    return f"127.0.0.{domain}"


class Reservation:
    """A domain for one simulation, held through a file lock until `close` or the end of this process."""

    def __init__(self) -> None:
        for domain in DOMAINS:
            if str(domain) == os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0") or _ports_taken(domain):
                continue
            if (lock := try_lock(f"domain-{domain}")) is not None:
                self.domain, self._lock = domain, lock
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
    """Reserve a domain, and put this process and its children in it for a while."""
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
    return [domain for domain in DOMAINS if _is_reserved(domain)]


def simulation_domain() -> int:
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


def _is_reserved(domain: int) -> bool:
    if (lock := try_lock(f"domain-{domain}", fcntl.LOCK_SH)) is not None:
        os.close(lock)
    return lock is None


def _ports_taken(domain: int) -> bool:
    """Whether any DDS participant on this computer is in the domain. RTPS gives each domain 250 ports."""
    first = 7400 + 250 * domain
    for port in range(first, min(first + 250, 65536)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("", port))
            except OSError:
                return True
    return False
