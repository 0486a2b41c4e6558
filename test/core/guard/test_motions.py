"""The guard's control step against the physics of each mock. The live drill covers the processes."""

import re

import numpy as np
import pytest
from support.driving import SEED, deeper, for_seconds, force, peak, press, run, settled
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.states import Phase
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest, State
from vt_bridge_ros.sim.rig import Rig


@pytest.fixture
def rig(each_robot):
    with settled(each_robot) as rig:
        yield rig


@pytest.fixture
def fr3(profile):
    with settled(changed(profile, sim={"image_rate": 0.001}), time_limit=2) as rig:
        yield rig


def test_nothing_is_sent_before_the_user_starts(rig):
    sent = []
    rig.listeners.append(lambda topic, *_: sent.append(topic.name))
    rig.tick(lambda: Command(rig.now.ros, "", rig.guard.inputs.configuration + 0.01, 0.08))
    assert not {topic.name for topic in rig.simulator.robot.subscriptions} & set(sent)
    assert rig.guard.gripper_width is None


def test_an_over_force_is_taken_off_and_stays_stopped_until_reset(rig, each_robot):
    press(rig)
    limits = each_robot.limits
    source = deeper(rig, 0.06)
    if limits.lead_force < limits.force:
        # No command can get this arm to its force limit, but a blow can.
        assert peak(run(rig, for_seconds(rig, 2), source)) == pytest.approx(limits.lead_force, abs=2.5)
        assert rig.guard.status.reason == ""
        rig.simulator.world.push([0, 0, 25])
        run(rig, lambda: rig.guard.status.reason, source, longest=0.1)
        assert "above limits.force" in rig.guard.status.reason
        return
    truths = run(rig, lambda: rig.guard.status.at_rest, source)
    assert 59 < peak(truths) < 66
    assert peak(truths, "speed") < 0.25
    tripped_at = next(truth.time for truth in truths if truth.tripped)
    assert max(truth.time for truth in truths if truth.force > 5) - tripped_at < 0.5e9
    assert re.search(r"above limits.(side_)?force", rig.guard.status.reason)
    with pytest.raises(UserError, match="arm reset"):
        rig.guard.home(rig.now)
    rig.guard.reset(rig.now)
    assert peak(run(rig, for_seconds(rig, 0.3)), "speed") < 0.006
    assert rig.guard.status.state == State.IDLE


def test_a_silent_wrench_never_lets_the_target_go_deeper(rig):
    press(rig)
    run(rig, for_seconds(rig, 0.5), rig.operator)
    rig.simulator.robot.inject("wrench_silent")
    assert peak(run(rig, lambda: rig.guard.status.at_rest, deeper(rig, 0.06))) < 46
    assert force(rig) < 1
    with pytest.raises(UserError, match=r"wrench.*silent"):
        rig.guard.reset(rig.now)


@pytest.mark.parametrize(("fault", "cause"), [("wrench_silent", "the wrench on"), ("robot_stop", "after a reflex")])
def test_a_command_that_falls_silent_with_its_sensor_is_not_blamed(fr3, fault, cause):
    fr3.guard.follow(FollowRequest("trial", "backbone"), fr3.now)
    fr3.tick(deeper(fr3, 0, "trial"))
    fr3.wait(0.012)
    fr3.simulator.robot.inject(fault)
    run(fr3, lambda: fr3.guard.status.reason)
    assert cause in fr3.guard.status.reason


@pytest.mark.parametrize(("fault", "duration"), [("wrench_zero", 0.2), ("wrench_silent", 0.3), ("pose_silent", 0.3)])
def test_a_stream_that_comes_back_causes_no_jump(rig, fault, duration):
    press(rig, 15)
    rig.simulator.robot.inject(fault)
    truths = run(rig, for_seconds(rig, duration), rig.operator)
    rig.simulator.robot.inject("none")
    truths += run(rig, lambda: rig.guard.status.state == State.STOPPED, rig.operator)
    assert peak(truths) < 30
    assert peak(truths, "speed") < 0.25
    assert force(rig) < 3


@pytest.mark.parametrize("wrench", ["none", "wrench_zero"], ids=["with a wrench", "without a wrench"])
def test_a_robot_that_was_moved_during_its_stop_is_not_pulled_back(rig, wrench):
    press(rig)
    robot = rig.simulator.robot
    world = rig.simulator.world
    robot.inject("robot_stop")
    run(rig, for_seconds(rig, 1.2), rig.operator)
    assert rig.guard.status.state == State.STOPPED
    assert rig.guard.status.halted
    assert force(rig) > 30
    # Somebody jogs it 10 cm away, with the pendant.
    joint_move = np.linalg.pinv(world.jacobian) @ [0.06, 0, 0.08, 0, 0, 0]
    for _ in range(100):
        robot.servo.reference += joint_move / 100
        rig.wait(0.01)
    rig.wait(0.3)
    left_at = world.tip.copy()
    robot.inject(wrench)
    robot.recover()
    truths = run(rig, for_seconds(rig, 3))
    # Without a wrench the guard still backs off a little, against the force that it felt last.
    moves = np.array([truth.position - left_at for truth in truths])
    assert np.abs(moves[:, :2]).max() < 0.01
    assert -0.01 < moves[:, 2].min() <= moves[:, 2].max() < (0.01 if wrench == "none" else 0.06)
    assert rig.guard.status.state == State.STOPPED


def test_hand_guiding_moves_the_arm_and_leaves_it_there(rig):
    world = rig.simulator.world
    start = world.tip.copy()
    rig.guard.guide(rig.now)
    world.push([0, 0, 15])
    rig.wait(1.5)
    world.push([0, 0, 0])
    rig.wait(0.3)
    left_at = world.tip.copy()
    rig.guard.end_motion()
    rig.wait(1)
    assert left_at[2] - start[2] > 0.02
    assert np.linalg.norm(world.tip - left_at) < 0.005
    assert rig.guard.status.state == State.IDLE


def test_guiding_does_not_let_a_carried_weight_sink(fr3):
    fr3.simulator.world.push([0, 0, -8])
    fr3.wait(1.5)
    fr3.guard.guide(fr3.now)
    fr3.wait(1.2)
    assert peak(run(fr3, for_seconds(fr3, 0.5)), "speed") < 0.002
    assert force(fr3) == pytest.approx(8, abs=0.5)


def test_a_reduced_episode_halves_speed_and_force_without_a_trip(rig, each_robot):
    truths = press(rig, 20, reduced=True) + run(rig, for_seconds(rig, 1.5), rig.operator)
    assert rig.guard.status.reason == ""
    assert 0.4 < peak(truths) / each_robot.limits.force < 0.5
    assert peak(truths, "speed") < 0.07


def test_a_tare_is_refused_in_contact_but_follows_drift(rig):
    robot = rig.simulator.robot
    robot.bias = robot.bias + np.array([0, 4, 0, 0, 0, 0])
    rig.wait(0.3)
    rig.guard.tare(rig.now, free=False)
    rig.simulator.world.push([0, 0, 25])
    rig.wait(1.5)
    for attempt in (
        lambda: rig.guard.tare(rig.now, free=False),
        lambda: rig.guard.follow(FollowRequest("e", TELEOP), rig.now),
    ):
        with pytest.raises(UserError, match=r"2\d\.\d N at rest"):
            attempt()


def test_an_arm_that_is_pushing_is_not_tared_even_with_free(fr3):
    press(fr3, 20)
    fr3.guard.phase = Phase.IDLE
    fr3.wait(1)
    with pytest.raises(UserError, match="the arm is pushing"):
        fr3.guard.tare(fr3.now, free=True)


@pytest.mark.parametrize(
    ("offset", "gripper", "message"), [(np.nan, 0, "NaN"), (0.9, 0, "0.90 m .* 'base'"), (0, np.inf, "gripper")]
)
def test_a_senseless_command_trips_and_moves_nothing(fr3, offset, gripper, message):
    before = fr3.simulator.world.pose
    fr3.guard.follow(FollowRequest("trial", TELEOP), fr3.now)
    fr3.tick(lambda: Command(fr3.now.ros, "", before + offset * np.eye(7)[0], gripper))
    fr3.wait(0.6)
    with pytest.raises(UserError, match=message):
        fr3.guard.status.require_idle()
    assert fr3.simulator.world.pose == pytest.approx(before, abs=1e-4)
    assert fr3.guard.gripper_width is None


@pytest.mark.parametrize("episode", ["", "another"])
def test_only_the_episodes_own_source_is_obeyed(fr3, episode):
    fr3.guard.follow(FollowRequest("trial", "policy"), fr3.now)
    assert peak(run(fr3, lambda: fr3.guard.status.reason, deeper(fr3, 0.05, episode)), "speed") < 1e-4
    assert "sent no command" in fr3.guard.status.reason


def test_the_guard_itself_ends_a_policy_at_the_time_limit(fr3):
    fr3.guard.follow(FollowRequest("trial", "policy"), fr3.now)
    assert peak(run(fr3, lambda: fr3.guard.status.at_rest, deeper(fr3, 0.06, "trial"))) > 20
    assert (fr3.guard.status.state, fr3.guard.status.reason) == (State.IDLE, "")
    assert 2e9 < fr3.now.ros - fr3.guard.status.start < 3.5e9
    assert force(fr3) < 1


def tilted(profile):
    """Return a rig whose arm is 10 cm from home, with its tool pointing 0.4 rad toward -x."""
    rig = Rig(changed(profile, sim={"image_rate": 0.001}), SEED)
    rig.settle()
    rig.guard.follow(FollowRequest("away", TELEOP), rig.now)
    pose = np.append(profile.home.position + np.array([0, 0.1, -0.06]), [np.cos(0.2), 0, -np.sin(0.2), 0])
    target = rig.guard.space.inverse_kinematics(pose)
    run(rig, for_seconds(rig, 3), lambda: Command(rig.now.ros, "", target, None))
    rig.guard.end_motion()
    run(rig, lambda: rig.guard.status.at_rest)
    return rig


def test_home_backs_out_along_the_tool_axis_then_rises_then_crosses(each_robot):
    with tilted(each_robot) as rig:
        world = rig.simulator.world
        start = world.pose[:3]
        rig.guard.home(rig.now)
        path = []

        def record_until_at_rest():
            path.append(world.pose[:3] - start)
            return rig.guard.status.at_rest

        run(rig, record_until_at_rest)
        early = next(point for point in path if np.linalg.norm(point) > 0.008)
        assert early / np.linalg.norm(early) == pytest.approx([np.sin(0.4), 0, np.cos(0.4)], abs=0.25)
        assert next(point for point in path if point[1] < -0.01)[2] > 0.03
        assert world.pose[:3] == pytest.approx(each_robot.home.position, abs=0.004)
        assert rig.guard.status.state == State.IDLE


def test_backing_out_stops_at_its_force_limit(profile):
    with tilted(profile) as rig:
        rig.guard.home(rig.now)
        rig.simulator.world.push(28 * np.array([-np.sin(0.4), 0, -np.cos(0.4)]))
        run(rig, lambda: rig.guard.status.reason)
        assert "limits.back_out_force" in rig.guard.status.reason
