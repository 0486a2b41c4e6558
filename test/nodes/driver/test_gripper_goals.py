"""Widths into a real gripper's goals, and what becomes of their results."""

import pytest
from support.profiles import changed, lab_profile
from support.vendor_robot import VendorRobot

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver.gripper import OLDEST_WIDTH, Gripper
from vt_bridge_ros.system.profiles import load_profile


@pytest.fixture
def vendor(tmp_path):
    return VendorRobot(load_profile(lab_profile(tmp_path, "fr3")))


@pytest.fixture
def hand(vendor):
    return Gripper(vendor, vendor.profile, lambda _: None)


def ask(gripper, width, measured=0.04):
    gripper.want(width, 0, by_user=False)
    gripper.work(measured, 0, tripped=False)


def test_a_failed_grasp_is_reported_and_can_be_asked_for_again(vendor, hand):
    ask(hand, 0.0)
    assert hand.answered == 0
    vendor.goals[0].result = "blocked"
    hand.work(0.04, 0, tripped=False)
    assert (hand.answered, "did not reach its goal (blocked)" in hand.failure) == (1, True)
    ask(hand, 0.0)
    vendor.goals[1].result = ""
    hand.work(0.03, 0, tripped=False)
    assert ([goal.name for goal in vendor.goals], hand.answered, hand.failure) == (["grasp", "grasp"], 2, "")


def test_an_opening_that_waits_never_goes_out_after_a_trip(vendor, hand):
    ask(hand, 0.0)
    ask(hand, 0.08)
    vendor.goals[0].result = ""
    hand.work(0.03, 0, tripped=True)
    hand.work(0.03, 0, tripped=False)
    assert [goal.name for goal in vendor.goals] == ["grasp"]


def test_a_width_from_long_ago_moves_nothing(vendor, hand):
    hand.want(0.08, 0, by_user=False)
    hand.work(0.03, OLDEST_WIDTH + 1, tripped=False)
    assert (vendor.goals, "came late" in hand.failure) == ([], True)


def test_a_robotiq_moves_its_fingers_only_once_the_user_has_activated_it(vendor):
    robotiq = Gripper(vendor, changed(vendor.profile, gripper={"kind": "robotiq_2f85", "port": "/dev/tty9"}), print)
    with pytest.raises(UserError, match="not active yet"):
        robotiq.require_active()
    assert vendor.calls == []
    robotiq.activate()
    robotiq.require_active()
    ask(robotiq, 0.085)
    assert vendor.goals[0].fields.command.position == [0.0]
