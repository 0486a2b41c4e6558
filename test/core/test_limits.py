import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core import limits, poses
from vt_bridge_ros.core.trail import Trail
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.core.watchdog import Now, Watchdog

offsets = st.tuples(*[st.floats(-0.6, 0.6)] * 6).map(np.array)


@given(offsets, offsets, offsets)
def test_no_input_makes_the_target_leap(profile, previous, wanted, measured):
    previous, wanted, measured = (poses.displace(profile.home.pose, each) for each in (previous, wanted, measured))
    speed = poses.difference(limits.next_target(previous, wanted, measured, 0.01, profile), previous) / 0.01
    assert poses.length(speed[:3]) <= 0.2 + 1e-9
    assert speed[:3] @ poses.tool_axis(measured) <= 0.1 + 1e-9
    assert poses.length(speed[3:]) <= 0.5 + 1e-9


@given(offsets, st.sampled_from([0.27, 0.04]))
def test_the_target_settles_within_the_lead_and_the_workspace(profile, offset, height):
    target = measured = np.array([0.68, 0, height, 1, 0, 0, 0])
    for _ in range(20):
        target = limits.next_target(target, poses.displace(measured, offset), measured, 0.1, profile)
    lead = poses.difference(target, measured)
    assert 900 * poses.length(lead[:3]) <= 65 + 1e-6
    assert 60 * poses.length(lead[3:]) <= 9 + 1e-6
    assert target[0] <= 0.7 + 1e-9
    assert target[2] >= 0.03 - 1e-9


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
    wrench, velocity = np.array(wrench, float), np.array(velocity, float)
    assert key in limits.overload(wrench, profile.home.pose, velocity, profile.limits)
    assert limits.overload(0.8 * wrench, profile.home.pose, 0.8 * velocity, profile.limits) is None


def retreat_after(profile, targets):
    """The path back from targets that met a surface at height zero."""
    trail = Trail(profile, targets[0])
    for target in targets:
        trail.extend(target, np.array([*target[:2], max(target[2], 0)]), np.array([0, 0, -900 * min(target[2], 0)]))
    retreat, path = trail.way_back(targets[-1]), [targets[-1]]
    while not retreat.finished:
        path.append(retreat.advance(0.001))
    return np.array(path)


@given(st.lists(st.floats(-0.06, -0.005), min_size=1, max_size=5))
def test_a_retreat_only_ever_eases_off_and_ends_clear(profile, depths):
    heights = np.interp(np.linspace(0, len(depths), 400), range(len(depths) + 1), [0.01, *depths])
    path = retreat_after(profile, np.outer(heights, [0, 0, 1]))
    assert (np.diff(path[:, 2]) >= -1e-12).all()
    assert np.diff(path[:, 2]).max() <= 0.2 * 0.001 + 1e-12
    assert 0 < path[-1, 2] < 0.005


def test_after_sliding_the_retreat_lifts_off_instead_of_dragging_back(profile):
    targets = np.concatenate([np.linspace([0, 0, 0.01], [0, 0, -0.01]), np.linspace([0, 0, -0.01], [0.1, 0, -0.01])])
    path = retreat_after(profile, targets)
    assert path[:, 0] == pytest.approx(0.1)
    assert path[-1, 2] > 0


def test_a_watchdog_notices_absence_silence_and_old_stamps():
    watchdog = Watchdog("wrench", 0.1)
    assert "no wrench" in watchdog.problem(Now(0, 0))
    watchdog.feed(50 * SECOND, Now(50 * SECOND, SECOND))
    assert watchdog.problem(Now(50 * SECOND, SECOND)) is None
    assert "silent for 1.00 s" in watchdog.problem(Now(50 * SECOND, 2 * SECOND))
    assert "stamped 2.00 s in the past" in watchdog.problem(Now(52 * SECOND, SECOND))
    assert "stamped 2.00 s in the future" in watchdog.problem(Now(48 * SECOND, SECOND))
