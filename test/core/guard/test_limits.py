"""Target shaping, the limits that trip, and the watchdog, each without a simulator."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.guard import limits, shaping
from vt_bridge_ros.core.guard.watchdog import Watchdog
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import SECOND, Now

NO_FORCE = np.zeros(3)
offsets = st.tuples(*[st.floats(-0.6, 0.6)] * 6).map(np.array)


@given(offsets, offsets, offsets)
def test_no_input_makes_the_target_leap(profile, previous, wanted, measured):
    previous, wanted, measured = (poses.displace(profile.home.pose, offset) for offset in (previous, wanted, measured))
    target = shaping.next_target(space_of(profile), previous, wanted, measured, NO_FORCE, 0.01, profile.limits)
    speed = poses.difference(target, previous) / 0.01
    assert poses.length(speed[:3]) <= 0.2 + 1e-9
    assert speed[:3] @ poses.tool_axis(measured) <= 0.1 + 1e-9
    assert poses.length(speed[3:]) <= 0.5 + 1e-9


@given(offsets, st.sampled_from([0.27, 0.04]))
def test_the_target_settles_within_the_lead_and_the_workspace(profile, offset, height):
    target = measured = np.array([0.68, 0, height, 1, 0, 0, 0])
    for _ in range(20):
        target = shaping.next_target(
            space_of(profile), target, poses.displace(measured, offset), measured, NO_FORCE, 0.1, profile.limits
        )
    lead = poses.difference(target, measured)
    assert profile.controller.stiffness * poses.length(lead[:3]) <= profile.limits.lead_force + 1e-6
    assert profile.controller.rotational_stiffness * poses.length(lead[3:]) <= profile.limits.lead_torque + 1e-6
    assert target[0] <= 0.7 + 1e-9
    assert target[2] >= 0.03 - 1e-9


@given(offsets, st.sampled_from([1, -1, 1.005]))
def test_a_command_within_all_limits_is_the_target_with_a_unit_quaternion_of_the_last_sign(profile, offset, scale):
    home = profile.home.pose
    wanted = poses.displace(home, 1e-4 * offset)
    command = np.append(wanted[:3], scale * wanted[3:])
    target = shaping.next_target(space_of(profile), home, command, home, NO_FORCE, 0.01, profile.limits)
    assert target == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize(
    ("wrench", "velocity", "key"),
    [
        ([0, 0, 61, 0, 0, 0], [0] * 6, "limits.force"),
        ([31, 0, 0, 0, 0, 0], [0] * 6, "limits.side_force"),
        ([0, 0, 0, 0, 9, 0], [0] * 6, "limits.torque"),
        ([0] * 6, [0.6, 0, 0, 0, 0, 0], "limits.trip_speed"),
        ([0] * 6, [0, 0, 0, 0, 0, 2.1], "limits.trip_angular_speed"),
    ],
)
def test_each_overload_names_its_limit(profile, wrench, velocity, key):
    wrench = np.array(wrench, float)
    velocity = np.array(velocity, float)
    pose = profile.home.pose
    bounds = profile.limits
    assert key in limits.overload(wrench, pose, bounds) + limits.overspeed(velocity, bounds)
    assert limits.overload(0.8 * wrench, pose, bounds) + limits.overspeed(0.8 * velocity, bounds) == ""


angles = st.tuples(*[st.floats(-0.3, 0.3)] * 7).map(np.array)


@given(angles, angles)
def test_in_joint_space_the_same_bounds_hold_for_the_tool(joint_profile, away, wanted):
    space = space_of(joint_profile)
    bounds = joint_profile.limits
    target = measured = space.inverse_kinematics(joint_profile.home.pose) + 0.2 * away
    for _ in range(100):
        previous = target
        target = shaping.next_target(space, target, measured + wanted, measured, NO_FORCE, 0.01, bounds)
        speed = poses.difference(space.pose(target), space.pose(previous)) / 0.01
        assert speed[:3] @ poses.tool_axis(space.pose(previous)) <= 0.101
        assert poses.length(speed[:3]) <= 0.202
        assert max(poses.length(speed[3:]), *np.abs(target - previous) / 0.01) <= 0.505
    pull = space.spring_wrench(target, measured)
    assert poses.length(pull[:3]) <= bounds.lead_force + 1e-6
    assert poses.length(pull[3:]) <= bounds.lead_torque + 1e-6


def test_in_joint_space_the_target_stops_at_the_floor_of_the_workspace(joint_profile):
    space = space_of(joint_profile)
    up = np.eye(7)[2]
    target = space.inverse_kinematics(joint_profile.home.pose - 0.22 * up)
    wanted = space.inverse_kinematics(joint_profile.home.pose - 0.3 * up, target)
    for _ in range(100):
        target = shaping.next_target(space, target, wanted, target, NO_FORCE, 0.01, joint_profile.limits)
    assert space.pose(target)[2] == pytest.approx(0.03, abs=0.0011)


def test_a_watchdog_notices_absence_silence_and_old_stamps():
    watchdog = Watchdog("wrench", 0.1)
    assert "no wrench" in watchdog.problem(Now(0, 0))
    watchdog.feed(50 * SECOND, Now(50 * SECOND, SECOND))
    assert watchdog.problem(Now(50 * SECOND, SECOND)) == ""
    assert "silent for 1.00 s" in watchdog.problem(Now(50 * SECOND, 2 * SECOND))
    assert "silent for 0.09 s" in watchdog.problem(Now(50 * SECOND + 101 * 10**6, SECOND + 90 * 10**6))
    assert "stamped 2.00 s in the past" in watchdog.problem(Now(52 * SECOND, SECOND))
    assert "stamped 2.00 s in the future" in watchdog.problem(Now(48 * SECOND, SECOND))
