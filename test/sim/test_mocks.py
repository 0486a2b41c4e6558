"""The mocks have the drivers' traps, and a profile that falls into one fails here."""

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, press, run
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import ARMS
from vt_bridge_ros.core.messages import TELEOP, FollowRequest
from vt_bridge_ros.core.robot.spaces import kinematics_of
from vt_bridge_ros.sim import franka, ur
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.topics import Delivery, RobotTopics


@pytest.fixture
def ur5e(ur_profile):
    return changed(ur_profile, sim={"image_rate": 0.001})


def published(simulator, duration):
    end, messages = simulator.world.time + duration * 1e9, []
    while simulator.world.time < end:
        messages += simulator.advance()
    return messages


def test_our_kinematics_are_those_of_the_simulated_arm(each_robot):
    world, kinematics, rng = Simulator(each_robot).world, kinematics_of(each_robot), np.random.default_rng(0)
    for _ in range(20):
        world.angles[:] = angles = rng.uniform(*np.transpose(ARMS[each_robot.kinematics].ranges))
        world.update()
        assert poses.difference(kinematics.pose(angles), world.pose) == pytest.approx(0, abs=1e-6)
        assert kinematics.jacobian(angles) == pytest.approx(world.jacobian, abs=1e-6)


def test_every_topic_of_the_profile_meets_the_mocks_with_a_qos_that_matches(each_robot):
    robot, topics = Simulator(each_robot).robot, RobotTopics(each_robot)
    strength = list(Delivery).index
    ours = [*topics.measured, topics.safety_mode, topics.program_running], [topics.target, topics.controller_wrench]
    for theirs, own, direction in zip((robot.published, robot.heard), ours, (1, -1), strict=True):
        offered = {(topic.name, topic.kind): topic.delivery for topic in theirs}
        for topic in filter(None, own):
            assert direction * (strength(offered[topic.name, topic.kind]) - strength(topic.delivery)) >= 0, topic


def test_pressing_down_reads_as_on_the_robot_and_as_an_upward_force_to_us(each_robot):
    with Rig(each_robot, 3) as rig:
        rig.settle()
        raw, topic = [], RobotTopics(each_robot).wrench
        rig.listeners.append(lambda each, message, _: each.name == topic.name and raw.append(message))
        press(rig, 30)
        rise = np.diff([cdr.decode(topic.kind, each).wrench.force.z for each in (raw[0], raw[-1])])
        assert rise == pytest.approx({"fr3": 30, "ur5e": -30}[each_robot.robot], abs=2)
        assert rig.guard.inputs.wrench(rig.guard.status.bias)[2] == pytest.approx(30, abs=2)


def test_a_reflex_silences_all_but_the_republisher(profile):
    simulator = Simulator(changed(profile, sim={"image_rate": 0.001}))
    simulator.robot.inject("robot_stop")
    assert {topic for topic, _ in published(simulator, 0.2)} == {franka.REPUBLISHED_TOPIC, franka.FINGERS_TOPIC}


def test_crisp_ignores_the_frame_clips_the_error_and_refuses_two_publishers(profile):
    simulator = Simulator(changed(profile, sim={"image_rate": 0.001}, controller={"error_clip": 0.01}))
    robot, deep = simulator.robot, np.append(simulator.task.top - np.array([0, 0, 0.1]), [1, 0, 0, 0])
    robot.publishers = 2
    robot.heard[franka.TARGET_TOPIC](drivers.write_pose(1, "any", deep))
    assert not robot.accepted
    robot.publishers = 1
    robot.heard[franka.TARGET_TOPIC](drivers.write_pose(1, "any", deep))
    published(simulator, 3)
    assert simulator.world.wrench[2] == pytest.approx(9, abs=1.5)


def test_a_protective_stop_is_told_once_while_the_streams_go_on(ur5e):
    simulator = Simulator(ur5e)
    published(simulator, 0.01)
    simulator.robot.inject("robot_stop")
    messages = published(simulator, 0.2)
    assert [raw[4] for topic, raw in messages if topic == ur.MODE_TOPIC] == [3]
    assert [topic for topic, _ in messages].count(ur.WRENCH_TOPIC) == 100
    assert cdr.decode(ur.JOINTS_TOPIC.kind, messages[-1][1]).name[-1] == "shoulder_pan_joint"


def test_fzi_drops_a_target_in_the_frame_of_the_measured_pose(ur5e):
    robot = Simulator(ur5e).robot
    robot.heard[ur.TARGET_TOPIC](drivers.write_pose(1, "base", ur5e.home.pose))
    assert not robot.accepted


def test_without_its_wrench_fzi_is_rigid(ur5e):
    with Rig(changed(ur5e, driver=None, topics={"controller_wrench": None}), 3) as rig:
        rig.settle()
        truths = press(rig) + run(rig, for_seconds(rig, 0.5), rig.operator)
        assert peak(truths) > 70


def test_an_untared_ur_neither_starts_nor_yields_to_its_offset(ur5e):
    with Rig(ur5e, 3) as rig:
        rig.wait(0.3)
        for start in (rig.guard.home, rig.guard.guide, lambda now: rig.guard.follow(FollowRequest("e", TELEOP), now)):
            with pytest.raises(UserError, match="arm tare --free"):
                start(rig.now)
        rig.guard.tare(rig.now, free=True)
        rig.guard.follow(FollowRequest("e", TELEOP), rig.now)
        assert peak(run(rig, for_seconds(rig, 0.5)), "speed") < 0.002
        assert force(rig) < 0.5


@pytest.mark.parametrize(
    "mistake", [{"pose_frame": {"orientation": [0, 0, 0, 1]}}, {"tool": {"position": [0, 0, 0.15]}}]
)
def test_a_pose_in_another_frame_than_the_controllers_never_starts(ur5e, mistake):
    with Rig(changed(ur5e, **mistake), 3) as rig:
        rig.settle()
        with pytest.raises(UserError, match="from where the joints put tool0 in base_link"):
            rig.guard.guide(rig.now)


def test_the_gripper_is_slow_and_finishes_one_goal_before_the_next(each_robot):
    simulator, topic = Simulator(each_robot), RobotTopics(each_robot).gripper
    simulator.robot.goals.want(0.06)
    messages = published(simulator, 0.1)
    simulator.robot.goals.want(0.02)
    messages += published(simulator, 1.1)
    samples = [drivers.read_gripper(raw, 0, each_robot) for each, raw in messages if each.name == topic.name]
    widths = [width[0] for _, width in filter(None, samples)]
    assert (widths[0] < 0.01, max(widths) > 0.055, widths[-1]) == (True, True, pytest.approx(0.02))
