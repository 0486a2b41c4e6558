"""Stops at the moments where a careless one does harm, scored like the sweep against the promises in safety.md."""

from functools import partial

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, run
from support.profiles import changed

from vt_bridge_ros.checks.drill.cases import EPISODE_END, Case
from vt_bridge_ros.checks.drill.sweep import (
    SCENES,
    SOFT_CONTROLLER,
    profile_with_task,
    run_in_fork,
    undisturbed_episode,
)
from vt_bridge_ros.core.guard.stopping import FORCE_MAY_REMAIN, FORCE_REMAINS
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.sim.task import task_file

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork.. may lead:DeprecationWarning")


@pytest.fixture(params=["profile", "ur_profile"])
def cartesian(request):
    return request.getfixturevalue(request.param)


def run_until(profile, task, moment):
    """Run a task's operator until `moment(rig)` holds. Return the episode's profile, its rig and its approach."""
    profile = profile_with_task(profile, SCENES.get(task) or task_file(task))
    rig, approach = next((rig, approach) for rig, approach in undisturbed_episode(profile, seed=1) if moment(rig))
    return profile, rig, approach


def rig_at(profile, task, moment):
    _, rig, _ = run_until(profile, task, moment)
    return rig


def scored(profile, task, moment, *faults):
    """Return the sweep's row for each fault, or pair written as "a + b". All are injected at the same moment."""
    profile, rig, approach = run_until(profile, task, moment)
    case = Case(rig, profile, approach, np.random.default_rng(0))
    return [run_in_fork(partial(case.run, fault.split(" + "), task, 1)) for fault in faults]


def assert_released(rows):
    assert [(row.name, row.problems, row.held) for row in rows] == [(row.name, [], False) for row in rows]


def pressing(newtons):
    return lambda rig: force(rig) > newtons


def tip(rig):
    return rig.simulator.world.tip


def is_carrying(rig):
    return rig.simulator.world.grasp.body and tip(rig)[1] > -0.01


def test_a_release_never_drives_into_the_other_wall_of_a_slot(cartesian):
    assert_released(scored(cartesian, "slot", pressing(8), EPISODE_END, "wrench silent", "robot stop"))


def test_a_drawer_is_not_pushed_shut_again(cartesian):
    rows = scored(cartesian, "drawer_front", lambda rig: tip(rig)[1] > 0.035, EPISODE_END, "wrench silent")
    assert_released(rows)
    assert max(row.path_distance_m for row in rows) < 0.005


@pytest.mark.parametrize("scene", ["carry_light", "carry_heavy"])
def test_what_is_carried_stays_up(each_robot, scene):
    assert_released(scored(each_robot, scene, is_carrying, EPISODE_END, "wrench NaN"))


def test_a_carried_weight_goes_home_without_sinking(cartesian):
    rig = rig_at(cartesian, "carry_heavy", is_carrying)
    rig.guard.end_motion()
    run(rig, lambda: rig.guard.status.at_rest)
    assert rig.guard.status.state == State.IDLE
    assert rig.guard.weight[2] == pytest.approx(-19.6, abs=2.5)
    height = tip(rig)[2]
    rig.guard.home(rig.now)
    assert min(truth.position[2] for truth in run(rig, for_seconds(rig, 0.6))) > height - 0.002
    assert rig.guard.status.reason == ""


def test_a_lip_is_not_taken_for_a_weight(each_robot):
    assert_released(scored(each_robot, "lip", pressing(9), EPISODE_END, "pose silent"))


def test_something_soft_is_unloaded_in_time_and_no_faster_than_allowed(each_robot):
    assert_released(scored(each_robot, "soft", pressing(25), EPISODE_END, "wrench zero", "pose silent + guard killed"))


def test_a_soft_controller_unloads_in_time(profile):
    assert_released(
        scored(changed(profile, controller=SOFT_CONTROLLER), "pump", pressing(38), EPISODE_END, "wrench silent")
    )


def test_a_twist_is_taken_off(profile):
    rows = scored(profile, "twist", lambda rig: abs(rig.simulator.world.wrench[5]) > 1.5, EPISODE_END, "wrench silent")
    assert_released(rows)
    assert rows[0].reason == ""


def test_a_faulty_sensor_never_makes_the_force_worse(cartesian):
    faults = "wrench frozen", "wrench spike", "wrench saturated", "wrench silent + guard killed"
    rows = scored(cartesian, "pump", pressing(22), *faults)
    assert [row.problems for row in rows] == [[]] * len(faults)
    causes = "repeats one value", "is above limits.", "has saturated"
    for row, cause in zip(rows[:3], causes, strict=True):
        assert cause in row.reason


def test_a_wrong_sign_trips_an_impedance_arm_at_its_first_touch(profile):
    (row,) = scored(profile, "pump", lambda rig: tip(rig)[2] < 0.18, "wrench sign")
    assert row.problems == []
    assert "do not cancel" in row.reason
    assert row.peak_force_n < 30


def test_a_rigid_arm_does_not_wedge_its_plug(ur_profile):
    (row,) = scored(ur_profile, "plug", lambda rig: tip(rig)[2] < 0.164, "wrench silent")
    assert row.peak_force_n < row.force_before_n + 10


def test_a_target_never_runs_far_ahead_of_a_controller_that_ignores_it(profile):
    rig = rig_at(profile, "pump", lambda rig: tip(rig)[2] < 0.185)
    rig.simulator.robot.inject("controller_deaf")
    run(rig, lambda: rig.guard.status.reason, rig.operator, longest=1)
    assert "do not cancel" in rig.guard.status.reason
    rig.simulator.robot.inject("controller_hears")
    assert peak(run(rig, lambda: rig.guard.status.at_rest)) < 25


def test_pull_that_built_up_while_targets_were_ignored_causes_no_impact(profile):
    rig = rig_at(changed(profile, controller=SOFT_CONTROLLER), "pump", pressing(16))
    rig.simulator.robot.inject("controller_deaf")
    run(rig, for_seconds(rig, 1.1), rig.operator)
    rig.simulator.robot.inject("controller_hears")
    truths = run(rig, for_seconds(rig, 0.4), rig.operator)
    assert peak(truths, "speed") < 0.08
    assert peak(truths) < 60


def test_without_a_wrench_the_release_goes_on_until_the_tool_responds(profile):
    rig = rig_at(profile, "drawer_front", lambda rig: tip(rig)[1] > 0.02)
    for fault in ("controller_deaf", "wrench_nan"):
        rig.simulator.robot.inject(fault)
    rig.wait(2)
    rig.simulator.robot.inject("controller_hears")
    run(rig, lambda: rig.guard.status.at_rest)
    assert force(rig) < 5


def test_an_admittance_controller_that_ignores_all_targets_keeps_the_wrench_that_holds_it(ur_profile):
    rig = rig_at(ur_profile, "pump", pressing(25))
    rig.simulator.robot.inject("controller_deaf")
    rig.guard.end_motion()
    run(rig, lambda: rig.guard.status.at_rest, longest=15)
    force_left = force(rig)
    assert FORCE_REMAINS in rig.guard.status.reason
    assert peak(run(rig, for_seconds(rig, 1))) < force_left + 5


def test_a_wrench_that_comes_and_goes_does_not_lower_a_weight_step_by_step(cartesian):
    rig = rig_at(cartesian, "carry_heavy", is_carrying)
    rig.guard.end_motion()
    height = tip(rig)[2]
    for _ in range(8):
        rig.wait(0.15)
        rig.simulator.robot.inject("wrench_silent")
        rig.wait(0.03)
        rig.simulator.robot.inject("none")
    assert tip(rig)[2] > height - 0.005


def test_an_open_loop_release_that_the_robots_stop_cuts_short_goes_on_afterwards(ur_profile):
    rig = rig_at(ur_profile, "pump", pressing(33))
    rig.simulator.robot.inject("wrench_nan")
    rig.wait(0.12)
    rig.simulator.robot.inject("robot_stop")
    rig.wait(0.3)
    rig.simulator.robot.restart()
    rig.wait(1.5)
    assert force(rig) < 5


def test_short_gaps_in_the_wrench_do_not_stall_an_admittance_arm(ur_profile):
    rig = rig_at(ur_profile, "pump", lambda rig: tip(rig)[2] < 0.265)
    for _ in range(8):
        rig.simulator.robot.inject("wrench_silent")
        run(rig, for_seconds(rig, 0.02), rig.operator)
        rig.simulator.robot.inject("none")
        run(rig, for_seconds(rig, 0.18), rig.operator)
    assert rig.guard.status.reason == ""
    assert tip(rig)[2] < 0.22


def test_a_rigid_arm_that_ignores_its_targets_after_an_open_loop_release_is_not_driven_back_in(ur_profile):
    rig = rig_at(ur_profile, "slot", pressing(8))
    rig.simulator.robot.inject("wrench_nan")
    rig.wait(0.2)
    rig.simulator.robot.inject("controller_deaf")
    assert peak(run(rig, for_seconds(rig, 3))) < 18


def test_a_light_weight_of_the_wrong_sign_stays_up(profile):
    assert_released(
        scored(changed(profile, controller=SOFT_CONTROLLER), "carry_light", is_carrying, f"wrench sign + {EPISODE_END}")
    )


def test_a_wrong_sign_is_remembered_when_the_wrench_is_lost_during_the_release(profile):
    rig = rig_at(profile, "pump", pressing(25))
    rig.simulator.robot.inject("wrench_flipped")
    run(rig, lambda: rig.guard.status.reason, rig.operator)
    rig.wait(0.05)
    rig.simulator.robot.inject("wrench_nan")
    run(rig, lambda: rig.guard.status.at_rest)
    assert not rig.guard.weight.any()
    assert force(rig) < 5


def test_force_that_cannot_be_taken_off_is_reported(cartesian):
    rig = rig_at(cartesian, "pump", pressing(25))
    rig.simulator.robot.inject("controller_deaf")
    rig.guard.end_motion()
    run(rig, for_seconds(rig, 2.5))
    assert FORCE_REMAINS in rig.guard.status.reason
    rig.simulator.robot.inject("controller_hears")
    run(rig, lambda: rig.guard.status.at_rest)
    assert FORCE_REMAINS not in rig.guard.status.reason
    assert force(rig) < 3
    (row,) = scored(cartesian, "pump", pressing(25), "link lost")
    assert row.held
    assert FORCE_MAY_REMAIN in row.reason


def test_the_warning_that_force_may_remain_stays_until_the_reset(ur_profile):
    rig = rig_at(ur_profile, "slot", pressing(8))
    rig.simulator.robot.inject("wrench_nan")
    run(rig, lambda: rig.guard.status.state == State.STOPPED)
    rig.guard.end_motion()
    assert FORCE_MAY_REMAIN in rig.guard.status.reason
    rig.simulator.robot.inject("none")
    rig.wait(0.1)
    rig.guard.reset(rig.now)
    assert rig.guard.status.reason == ""


def test_a_blow_during_a_normal_end_is_a_trip(profile):
    rig = rig_at(profile, "slot", pressing(8))
    rig.guard.end_motion()
    rig.simulator.world.push([0, 0, 70])
    rig.wait(0.05)
    assert "is above limits.force" in rig.guard.status.reason
