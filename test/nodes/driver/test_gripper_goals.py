"""How widths become a real gripper's goals, and how their results are reported."""

import pytest
from support.profiles import changed, lab_profile
from support.vendor_robot import VendorRobot

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver.gripper import MAX_WIDTH_AGE_NS, Gripper
from vt_bridge_ros.system.profiles import load_profile


@pytest.fixture
def vendor(tmp_path):
    return VendorRobot(load_profile(lab_profile(tmp_path, "fr3")))


@pytest.fixture
def hand(vendor):
    return Gripper(vendor, vendor.profile, lambda _: None)


def request_and_step(gripper, width, measured=0.04):
    gripper.request_width(width, 0, by_user=False)
    gripper.step(measured, 0, tripped=False)


def test_a_failed_grasp_is_reported_and_can_be_asked_for_again(vendor, hand):
    request_and_step(hand, 0.0)
    assert hand.finished_requests == 0
    vendor.goals[0].result = "blocked"
    hand.step(0.04, 0, tripped=False)
    assert hand.finished_requests == 1
    assert "did not reach its goal (blocked)" in hand.failure
    request_and_step(hand, 0.0)
    vendor.goals[1].result = ""
    hand.step(0.03, 0, tripped=False)
    assert [goal.name for goal in vendor.goals] == ["grasp", "grasp"]
    assert hand.finished_requests == 2
    assert hand.failure == ""


def test_an_opening_that_waits_never_goes_out_after_a_trip(vendor, hand):
    request_and_step(hand, 0.0)
    request_and_step(hand, 0.08)
    vendor.goals[0].result = ""
    hand.step(0.03, 0, tripped=True)
    hand.step(0.03, 0, tripped=False)
    assert [goal.name for goal in vendor.goals] == ["grasp"]


def test_a_width_from_long_ago_moves_nothing(vendor, hand):
    hand.request_width(0.08, 0, by_user=False)
    hand.step(0.03, MAX_WIDTH_AGE_NS + 1, tripped=False)
    assert vendor.goals == []
    assert "came late" in hand.failure


def test_a_robotiq_moves_its_fingers_only_once_the_user_has_activated_it(vendor):
    robotiq = Gripper(vendor, changed(vendor.profile, gripper={"kind": "robotiq_2f85", "port": "/dev/tty9"}), print)
    with pytest.raises(UserError, match="not active yet"):
        robotiq.require_active()
    assert vendor.calls == []
    robotiq.activate()
    robotiq.require_active()
    request_and_step(robotiq, 0.085)
    assert vendor.goals[0].fields.command.position == [0.0]
