"""A simulation's DDS domain and environment, which keep it away from real robots."""

import os
import socket

import pytest

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE, Reservation, isolated, new_simulation, simulation_domain

# Middleware settings that could let a simulation reach a robot.
LAB = {
    "ROS_DOMAIN_ID": "7",
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    "ROS_STATIC_PEERS": "robot.invalid",
    "ROS_DISCOVERY_SERVER": "robot.invalid:11811",
    "ROS_LOCALHOST_ONLY": "0",
    "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
    "FASTRTPS_DEFAULT_PROFILES_FILE": "lab.xml",
    "FASTDDS_DEFAULT_PROFILES_FILE": "lab.xml",
    "FASTDDS_ENVIRONMENT_FILE": "lab.json",
}


def test_nothing_of_the_labs_middleware_settings_survives():
    environment = isolated(LAB | {"HOME": "home"}, 220)
    assert not environment.items() & LAB.items()
    assert environment["HOME"] == "home"
    assert (environment["ROS_DOMAIN_ID"], environment["ROS_AUTOMATIC_DISCOVERY_RANGE"]) == ("220", "LOCALHOST")


def test_a_domain_is_not_the_users_nor_reserved_nor_in_use(monkeypatch):
    with Reservation() as first, Reservation() as second, Reservation() as third:
        assert len({first.domain, second.domain, third.domain}) == 3
    monkeypatch.setenv("ROS_DOMAIN_ID", str(first.domain))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        # A DDS participant in the second domain would bind this port.
        participant.bind(("127.0.0.1", 7410 + 250 * second.domain))
        with Reservation() as fourth:
            assert fourth.domain not in (first.domain, second.domain)


def test_with_two_simulations_the_user_must_choose(monkeypatch):
    with Reservation(), Reservation() as second:
        with pytest.raises(UserError, match=DOMAIN_VARIABLE):
            simulation_domain()
        monkeypatch.setenv(DOMAIN_VARIABLE, str(second.domain))
        assert simulation_domain() == second.domain


def test_the_environment_comes_back_after_a_simulation():
    before = dict(os.environ)
    with new_simulation():
        assert os.environ["ROS_DOMAIN_ID"] != before["ROS_DOMAIN_ID"]
    assert dict(os.environ) == before
