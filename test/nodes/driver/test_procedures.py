"""Starting each robot's controller, and bringing it back from a stop."""

import pytest
from support.profiles import lab_profile
from support.vendor_robot import VendorRobot

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.driver import procedures
from vt_bridge_ros.system.profiles import load_profile

PROTECTIVE = "the robot is in a protective stop"


@pytest.fixture
def connect(tmp_path):
    def connect(name):
        profile = load_profile(lab_profile(tmp_path, name))
        vendor = VendorRobot(profile)
        return vendor, procedures.ROBOTS[profile.driver.kind](vendor, profile)

    return connect


def assert_active_without_a_jump(vendor):
    """The controller is active, and was never activated with a target or a wrench from before."""
    assert vendor.states[vendor.controller] == "active"
    assert not vendor.leapt


@pytest.mark.parametrize("name", ["fr3", "ur5e"])
def test_the_controller_starts_once_and_with_nothing_left_over(connect, name):
    vendor, robot = connect(name)
    robot.supervise()
    assert_active_without_a_jump(vendor)
    vendor.calls.clear()
    robot.supervise()
    robot.recover()
    assert vendor.calls == []


def test_a_franka_gets_the_profiles_stop_force(connect):
    vendor, robot = connect("fr3")
    robot.supervise()
    thresholds = vendor.requests["set_full_collision_behavior"]
    assert thresholds["upper_force_thresholds_nominal"][:3] == [vendor.profile.limits.robot_stop_force] * 3


@pytest.mark.parametrize(
    ("name", "mistake", "sentence"),
    [
        ("fr3", {"tool": "fr3_link8"}, "tool.link is 'fr3_hand_tcp', which the robot's description lacks.*fr3_link8"),
        ("fr3", {"offset": 0.003}, "3.0 mm .* Desk"),
        ("ur5e", {"offset": 0.0015}, "1.5 mm .* calibration"),
        ("fr3", {"is_recent": False}, "too old; install crisp_controllers 2.0"),
        ("ur5e", {"managers": 2}, "2 nodes are named /controller_manager"),
        ("fr3", {"managers": 0}, "has never reached the robot"),
        ("ur5e", {"states": {}}, "cartesian_compliance_controller is not loaded"),
    ],
)
def test_a_wrong_installation_is_named_and_nothing_is_activated(connect, monkeypatch, name, mistake, sentence):
    monkeypatch.setattr(procedures, "CONNECTION_TIMEOUT_S", 0)
    monkeypatch.setattr(procedures, "LOADING_TIMEOUT_S", 0)
    vendor, robot = connect(name)
    vars(vendor).update(mistake)
    with pytest.raises(UserError, match=sentence):
        robot.supervise()
    assert vendor.calls == []


def test_a_reflex_is_left_to_the_user_and_then_recovered_in_order(connect):
    vendor, robot = connect("fr3")
    robot.supervise()
    vendor.halt('command not possible in the current mode ("Reflex")')
    with pytest.raises(UserError, match="stopped with a reflex"):
        robot.supervise()
    assert vendor.states[vendor.controller] == "inactive"
    vendor.calls.clear()
    robot.recover()
    assert vendor.calls == [
        "error_recovery",
        "set_hardware_component_state",
        "configure_controller",
        "set_full_collision_behavior",
        "switch_controller",
    ]
    assert_active_without_a_jump(vendor)


@pytest.mark.parametrize(
    ("refusal", "sentence"),
    [
        ('command not possible in the current mode ("User stopped")', "stop button is pressed"),
        ("libfranka: TCP connection got interrupted.", "lost its link .* start the launch file again"),
    ],
)
def test_a_recovery_that_fails_names_the_true_cause(connect, refusal, sentence):
    vendor, robot = connect("fr3")
    robot.supervise()
    vendor.halt(refusal, recoverable=False)
    with pytest.raises(UserError, match=sentence):
        robot.recover()
    assert vendor.states[vendor.controller] == "inactive"


@pytest.mark.parametrize("braked", [False, True])
def test_a_ur_forgets_its_last_wrench_before_its_program_runs_again(connect, braked):
    vendor, robot = connect("ur5e")
    topic = vendor.profile.topics.safety_mode
    robot.supervise()
    vendor.halt()
    vendor.braked = braked
    robot.set_stop_reason(topic, PROTECTIVE)
    with pytest.raises(UserError, match="protective"):
        robot.supervise()
    assert vendor.states[vendor.controller] == "inactive"
    assert not vendor.stale
    vendor.calls.clear()
    robot.recover()
    brake_calls = ["brake_release"] if braked else []
    assert vendor.calls[1:] == ["unlock_protective_stop", *brake_calls, "stop", "resend_robot_program"]
    robot.set_stop_reason(topic, "")
    robot.supervise()
    assert_active_without_a_jump(vendor)


def test_an_emergency_stop_is_never_undone_by_software(connect):
    vendor, robot = connect("ur5e")
    robot.supervise()
    robot.set_stop_reason(vendor.profile.topics.safety_mode, "the emergency stop is pressed")
    with pytest.raises(UserError, match="emergency"):
        robot.recover()
    assert not {"unlock_protective_stop", "brake_release", "resend_robot_program"} & set(vendor.calls)
