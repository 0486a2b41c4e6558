"""Stops at the moments where a careless one does harm. The sweep's own judge holds each to the rules in safety.md."""

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, run
from support.profiles import changed

from vt_bridge_ros.checks.drill.cases import END, Case
from vt_bridge_ros.checks.drill.sweep import SCENES, SOFT, episode, in_a_fork, staged
from vt_bridge_ros.core.guard.stopping import MAY_REMAIN, REMAINS
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.sim.task import task_file

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.. may lead:DeprecationWarning")


@pytest.fixture(params=["profile", "ur_profile"])
def cartesian(request):
    return request.getfixturevalue(request.param)


def at(profile, task, moment):
    """The episode's profile, rig and approach, once `moment` holds of the rig."""
    profile = staged(profile, SCENES.get(task) or task_file(task))
    return profile, *next((rig, approach) for rig, approach in episode(profile, seed=1) if moment(rig))


def judged(profile, task, moment, *faults):
    """One row for each fault or pair of faults, all at the same moment."""
    profile, rig, approach = at(profile, task, moment)
    case = Case(rig, profile, approach, np.random.default_rng(0))
    return [in_a_fork(lambda each=each: case.run(each.split(" + "), task, 1)) for each in faults]


def assert_released(rows):
    assert [(row.name, row.problems, row.held) for row in rows] == [(row.name, [], False) for row in rows]


def pressing(newtons):
    return lambda rig: force(rig) > newtons


def tip(rig):
    return rig.simulator.world.tip


def is_carrying(rig):
    return rig.simulator.world.grasp.body and tip(rig)[1] > -0.01


def test_a_release_never_drives_into_the_other_wall_of_a_slot(cartesian):
    assert_released(judged(cartesian, "slot", pressing(8), END, "wrench silent", "robot stop"))


def test_a_drawer_is_not_pushed_shut_again(cartesian):
    rows = judged(cartesian, "drawer_front", lambda rig: tip(rig)[1] > 0.035, END, "wrench silent")
    assert_released(rows)
    assert max(row.path_distance_m for row in rows) < 0.005


@pytest.mark.parametrize("scene", ["carry_light", "carry_heavy"])
def test_what_is_carried_stays_up(each_robot, scene):
    assert_released(judged(each_robot, scene, is_carrying, END, "wrench NaN"))


def test_a_carried_weight_goes_home_without_sinking(cartesian):
    _, rig, _ = at(cartesian, "carry_heavy", is_carrying)
    rig.guard.hold()
    run(rig, lambda: rig.guard.status.at_rest)
    assert (rig.guard.status.state, rig.guard.weight[2]) == (State.IDLE, pytest.approx(-19.6, abs=2.5))
    height = tip(rig)[2]
    rig.guard.home(rig.now)
    assert min(each.position[2] for each in run(rig, for_seconds(rig, 0.6))) > height - 0.002
    assert rig.guard.status.reason == ""


def test_a_lip_is_not_taken_for_a_weight(each_robot):
    assert_released(judged(each_robot, "lip", pressing(9), END, "pose silent"))


def test_something_soft_is_unloaded_in_time_and_no_faster_than_allowed(each_robot):
    assert_released(judged(each_robot, "soft", pressing(25), END, "wrench zero", "pose silent + guard killed"))


def test_a_soft_controller_unloads_in_time(profile):
    assert_released(judged(changed(profile, controller=SOFT), "pump", pressing(38), END, "wrench silent"))


def test_a_twist_is_taken_off(profile):
    rows = judged(profile, "twist", lambda rig: abs(rig.simulator.world.wrench[5]) > 1.5, END, "wrench silent")
    assert_released(rows)
    assert rows[0].reason == ""


def test_a_sensor_that_lies_never_makes_the_force_worse(cartesian):
    faults = "wrench frozen", "wrench spike", "wrench saturated", "wrench silent + guard killed"
    rows = judged(cartesian, "pump", pressing(22), *faults)
    assert [row.problems for row in rows] == [[]] * len(faults)
    causes = "repeats one value", "is above limits.", "has saturated"
    assert [cause in row.reason for row, cause in zip(rows[:3], causes, strict=True)] == [True] * 3


def test_a_wrong_sign_trips_an_impedance_arm_at_its_first_touch(profile):
    (row,) = judged(profile, "pump", lambda rig: tip(rig)[2] < 0.18, "wrench sign")
    assert (row.problems, "do not cancel" in row.reason, row.peak_force_n < 30) == ([], True, True)


def test_a_rigid_arm_does_not_wedge_its_plug(ur_profile):
    (row,) = judged(ur_profile, "plug", lambda rig: tip(rig)[2] < 0.164, "wrench silent")
    assert row.peak_force_n < row.force_before_n + 10


def test_a_target_never_runs_far_ahead_of_a_controller_that_does_not_hear(profile):
    _, rig, _ = at(profile, "pump", lambda rig: tip(rig)[2] < 0.185)
    rig.simulator.robot.inject("controller_deaf")
    run(rig, lambda: rig.guard.status.reason, rig.operator, longest=1)
    assert "do not cancel" in rig.guard.status.reason
    rig.simulator.robot.inject("controller_hears")
    assert peak(run(rig, lambda: rig.guard.status.at_rest)) < 25


def test_pull_that_built_up_behind_a_deaf_controller_does_not_come_as_a_blow(profile):
    _, rig, _ = at(changed(profile, controller=SOFT), "pump", pressing(16))
    rig.simulator.robot.inject("controller_deaf")
    run(rig, for_seconds(rig, 1.1), rig.operator)
    rig.simulator.robot.inject("controller_hears")
    truths = run(rig, for_seconds(rig, 0.4), rig.operator)
    assert (peak(truths, "speed") < 0.08, peak(truths) < 60) == (True, True)


def test_without_a_wrench_the_release_goes_on_until_the_tool_shows_that_it_was_heard(profile):
    _, rig, _ = at(profile, "drawer_front", lambda rig: tip(rig)[1] > 0.02)
    for fault in ("controller_deaf", "wrench_nan"):
        rig.simulator.robot.inject(fault)
    rig.wait(2)
    rig.simulator.robot.inject("controller_hears")
    run(rig, lambda: rig.guard.status.at_rest)
    assert force(rig) < 5


def test_an_admittance_controller_that_never_hears_again_keeps_the_wrench_that_holds_it(ur_profile):
    _, rig, _ = at(ur_profile, "pump", pressing(25))
    rig.simulator.robot.inject("controller_deaf")
    rig.guard.hold()
    run(rig, lambda: rig.guard.status.at_rest, longest=15)
    left = force(rig)
    assert REMAINS in rig.guard.status.reason
    assert peak(run(rig, for_seconds(rig, 1))) < left + 5


def test_a_wrench_that_comes_and_goes_does_not_lower_a_weight_step_by_step(cartesian):
    _, rig, _ = at(cartesian, "carry_heavy", is_carrying)
    rig.guard.hold()
    height = tip(rig)[2]
    for _ in range(8):
        rig.wait(0.15)
        rig.simulator.robot.inject("wrench_silent")
        rig.wait(0.03)
        rig.simulator.robot.inject("none")
    assert tip(rig)[2] > height - 0.005


def test_a_blind_release_that_the_robots_stop_cuts_short_goes_on_afterwards(ur_profile):
    _, rig, _ = at(ur_profile, "pump", pressing(33))
    rig.simulator.robot.inject("wrench_nan")
    rig.wait(0.12)
    rig.simulator.robot.inject("robot_stop")
    rig.wait(0.3)
    rig.simulator.robot.restart()
    rig.wait(1.5)
    assert force(rig) < 5


def test_short_gaps_in_the_wrench_do_not_stall_an_admittance_arm(ur_profile):
    _, rig, _ = at(ur_profile, "pump", lambda rig: tip(rig)[2] < 0.265)
    for _ in range(8):
        rig.simulator.robot.inject("wrench_silent")
        run(rig, for_seconds(rig, 0.02), rig.operator)
        rig.simulator.robot.inject("none")
        run(rig, for_seconds(rig, 0.18), rig.operator)
    assert (rig.guard.status.reason, tip(rig)[2] < 0.22) == ("", True)


def test_a_rigid_arm_that_stops_hearing_after_a_blind_release_is_not_driven_back_in(ur_profile):
    _, rig, _ = at(ur_profile, "slot", pressing(8))
    rig.simulator.robot.inject("wrench_nan")
    rig.wait(0.2)
    rig.simulator.robot.inject("controller_deaf")
    assert peak(run(rig, for_seconds(rig, 3))) < 18


def test_a_light_weight_of_the_wrong_sign_stays_up(profile):
    assert_released(judged(changed(profile, controller=SOFT), "carry_light", is_carrying, f"wrench sign + {END}"))


def test_a_wrong_sign_is_remembered_when_the_wrench_is_lost_during_the_release(profile):
    _, rig, _ = at(profile, "pump", pressing(25))
    rig.simulator.robot.inject("wrench_flipped")
    run(rig, lambda: rig.guard.status.reason, rig.operator)
    rig.wait(0.05)
    rig.simulator.robot.inject("wrench_nan")
    run(rig, lambda: rig.guard.status.at_rest)
    assert (rig.guard.weight.any(), force(rig) < 5) == (False, True)


def test_force_that_cannot_be_taken_off_is_reported(cartesian):
    _, rig, _ = at(cartesian, "pump", pressing(25))
    rig.simulator.robot.inject("controller_deaf")
    rig.guard.hold()
    run(rig, for_seconds(rig, 2.5))
    assert REMAINS in rig.guard.status.reason
    rig.simulator.robot.inject("controller_hears")
    run(rig, lambda: rig.guard.status.at_rest)
    assert (REMAINS in rig.guard.status.reason, force(rig) < 3) == (False, True)
    (row,) = judged(cartesian, "pump", pressing(25), "link lost")
    assert (row.held, MAY_REMAIN in row.reason) == (True, True)


def test_the_word_that_force_may_remain_stays_until_the_reset(ur_profile):
    _, rig, _ = at(ur_profile, "slot", pressing(8))
    rig.simulator.robot.inject("wrench_nan")
    run(rig, lambda: rig.guard.status.state == State.STOPPED)
    rig.guard.hold()
    assert MAY_REMAIN in rig.guard.status.reason
    rig.simulator.robot.inject("none")
    rig.wait(0.1)
    rig.guard.reset(rig.now)
    assert rig.guard.status.reason == ""


def test_a_blow_during_a_normal_end_is_a_trip(profile):
    _, rig, _ = at(profile, "slot", pressing(8))
    rig.guard.hold()
    rig.simulator.world.push([0, 0, 70])
    rig.wait(0.05)
    assert "is above limits.force" in rig.guard.status.reason
