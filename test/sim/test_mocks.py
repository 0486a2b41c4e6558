"""The mocks have the real drivers' pitfalls, so a profile that would fail on the robot fails here."""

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
    """Run the simulator for this many seconds, and return all that it has published."""
    end = simulator.world.time + duration * 1e9
    messages = []
    while simulator.world.time < end:
        messages += simulator.advance()
    return messages


def test_our_kinematics_are_those_of_the_simulated_arm(each_robot):
    world = Simulator(each_robot).world
    kinematics = kinematics_of(each_robot)
    rng = np.random.default_rng(0)
    for _ in range(20):
        angles = rng.uniform(*np.transpose(ARMS[each_robot.kinematics].ranges))
        world.angles[:] = angles
        world.update()
        assert poses.difference(kinematics.pose(angles), world.pose) == pytest.approx(0, abs=1e-6)
        assert kinematics.jacobian(angles) == pytest.approx(world.jacobian, abs=1e-6)


def test_every_topic_of_the_profile_meets_the_mocks_with_a_qos_that_matches(each_robot):
    robot = Simulator(each_robot).robot
    topics = RobotTopics(each_robot)
    # A publisher must offer at least what its subscriber requests.
    strength = list(Delivery).index
    offered = {(topic.name, topic.kind): topic.delivery for topic in robot.published}
    for topic in filter(None, [*topics.measured, topics.safety_mode, topics.program_running]):
        assert strength(offered[topic.name, topic.kind]) >= strength(topic.delivery), topic
    requested = {(topic.name, topic.kind): topic.delivery for topic in robot.subscriptions}
    for topic in filter(None, [topics.target, topics.controller_wrench]):
        assert strength(topic.delivery) >= strength(requested[topic.name, topic.kind]), topic


def test_pressing_down_reads_as_on_the_robot_and_as_an_upward_force_to_us(each_robot):
    with Rig(each_robot, 3) as rig:
        rig.settle()
        wrench_topic = RobotTopics(each_robot).wrench
        raw_wrenches = []

        def collect(topic, raw, _):
            if topic.name == wrench_topic.name:
                raw_wrenches.append(raw)

        rig.listeners.append(collect)
        press(rig, 30)
        first = cdr.decode(wrench_topic.kind, raw_wrenches[0])
        last = cdr.decode(wrench_topic.kind, raw_wrenches[-1])
        rise = last.wrench.force.z - first.wrench.force.z
        assert rise == pytest.approx({"fr3": 30, "ur5e": -30}[each_robot.robot], abs=2)
        assert rig.guard.inputs.wrench(rig.guard.status.bias)[2] == pytest.approx(30, abs=2)


def test_a_reflex_silences_all_but_the_republisher(profile):
    simulator = Simulator(changed(profile, sim={"image_rate": 0.001}))
    simulator.robot.inject("robot_stop")
    assert {topic for topic, _ in published(simulator, 0.2)} == {franka.REPUBLISHED_TOPIC, franka.FINGERS_TOPIC}


def test_crisp_ignores_the_frame_clips_the_error_and_refuses_two_publishers(profile):
    simulator = Simulator(changed(profile, sim={"image_rate": 0.001}, controller={"error_clip": 0.01}))
    robot = simulator.robot
    deep = np.append(simulator.task.top - np.array([0, 0, 0.1]), [1, 0, 0, 0])
    robot.target_publisher_count = 2
    robot.subscriptions[franka.TARGET_TOPIC](drivers.write_pose(1, "any", deep))
    assert not robot.target_accepted
    robot.target_publisher_count = 1
    robot.subscriptions[franka.TARGET_TOPIC](drivers.write_pose(1, "any", deep))
    published(simulator, 3)
    assert simulator.world.wrench[2] == pytest.approx(9, abs=1.5)


def test_a_protective_stop_is_told_once_while_the_streams_go_on(ur5e):
    simulator = Simulator(ur5e)
    published(simulator, 0.01)
    simulator.robot.inject("robot_stop")
    messages = published(simulator, 0.2)
    # The mode is the one byte after the CDR header.
    assert [raw[4] for topic, raw in messages if topic == ur.MODE_TOPIC] == [3]
    assert [topic for topic, _ in messages].count(ur.WRENCH_TOPIC) == 100
    assert cdr.decode(ur.JOINTS_TOPIC.kind, messages[-1][1]).name[-1] == "shoulder_pan_joint"


def test_fzi_drops_a_target_in_the_frame_of_the_measured_pose(ur5e):
    robot = Simulator(ur5e).robot
    robot.subscriptions[ur.TARGET_TOPIC](drivers.write_pose(1, "base", ur5e.home.pose))
    assert not robot.target_accepted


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
    simulator = Simulator(each_robot)
    gripper_topic = RobotTopics(each_robot).gripper
    simulator.robot.gripper_goals.command_width(0.06)
    messages = published(simulator, 0.1)
    simulator.robot.gripper_goals.command_width(0.02)
    messages += published(simulator, 1.1)
    samples = [drivers.read_gripper(raw, 0, each_robot) for topic, raw in messages if topic.name == gripper_topic.name]
    widths = [width[0] for _, width in filter(None, samples)]
    assert widths[0] < 0.01
    assert max(widths) > 0.055
    assert widths[-1] == pytest.approx(0.02)
