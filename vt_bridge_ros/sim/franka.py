"""The mock of an FR3, as franka_ros2 and crisp_controllers present it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Configuration, JointTorques, Wrench
from vt_bridge_ros.core.config.profile import CARTESIAN, FRANKA_HAND_LINK, Profile
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.arms import FR3
from vt_bridge_ros.sim.controllers import CartesianImpedance, JointImpedance
from vt_bridge_ros.sim.machines import Fr3
from vt_bridge_ros.sim.mock import IMAGE_TOPICS, Message, MockRobot
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.system.controllers import crisp_parameters
from vt_bridge_ros.wire import drivers, samples
from vt_bridge_ros.wire.topics import JOINTS, POSE, WRENCH, Delivery, Topic

_BROADCASTER = "/franka_robot_state_broadcaster"
POSE_TOPIC = Topic(f"{_BROADCASTER}/current_pose", POSE, Delivery.BEST_EFFORT)
WRENCH_TOPIC = Topic(f"{_BROADCASTER}/external_wrench_in_stiffness_frame", WRENCH, Delivery.BEST_EFFORT)
TORQUES_TOPIC = Topic(f"{_BROADCASTER}/external_joint_torques", JOINTS, Delivery.BEST_EFFORT)
JOINTS_TOPIC = Topic("/franka/joint_states", JOINTS, Delivery.LATCHED)
# A node of the driver repeats the last joint angles here, also while the robot is stopped.
REPUBLISHED_TOPIC = Topic("/joint_states", JOINTS, Delivery.RELIABLE)
FINGERS_TOPIC = Topic("/franka_gripper/joint_states", JOINTS, Delivery.RELIABLE)
TARGET_TOPIC = Topic("/target_pose", POSE, Delivery.RELIABLE)
JOINT_TARGET_TOPIC = Topic("/target_joint", JOINTS, Delivery.RELIABLE)
BASE_FRAME = "base"
# Without a hand, the driver labels the wrench at the flange with the ninth link of a list, whichever that is.
HANDLESS_FRAME = "fr3_link2"
FINGER_NAMES = ("fr3_finger_joint1", "fr3_finger_joint2")
REPUBLISHER_PERIOD_NS = nanoseconds(1 / 30)


class Franka(MockRobot, Fr3):
    """An FR3 under CRISP's Cartesian or joint impedance. In a reflex, its state streams fall silent."""

    published = (
        POSE_TOPIC,
        WRENCH_TOPIC,
        TORQUES_TOPIC,
        JOINTS_TOPIC,
        REPUBLISHED_TOPIC,
        FINGERS_TOPIC,
        *IMAGE_TOPICS.values(),
    )

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        parameters = crisp_parameters(profile)
        self.controller: CartesianImpedance | JointImpedance
        if profile.action_space == CARTESIAN:
            self.controller = CartesianImpedance(world, parameters)
            self.subscriptions = {TARGET_TOPIC: lambda raw: self._on_target(samples.read_stamped(POSE, raw).values)}
        else:
            self.controller = JointImpedance(world, parameters)
            self.subscriptions = {JOINT_TARGET_TOPIC: lambda raw: self._on_target(samples.read_joints(raw).position)}
        self._has_hand = profile.tool.link == FRANKA_HAND_LINK
        # A target that came during a stop. CRISP applies it when it is activated again.
        self._pending_target: Configuration | None = None
        self._last_angles = world.angles.copy()

    def recover(self) -> None:
        """Recover as the driver node does. It configures CRISP again, which drops a target that came meanwhile."""
        self._pending_target = None
        super().recover()

    def _reactivate_controller(self) -> None:
        # Torque control starts from zero, whatever force the robot has held.
        self.controller.configure()
        self.controller.activate()
        if self._pending_target is not None:
            self.controller.target = self._pending_target
            self._pending_target = None

    def _on_target(self, target: Configuration) -> None:
        # CRISP ignores frame, stamp and joint names, and every target while the topic has a second publisher.
        if self.target_publisher_count > 1 or "controller_deaf" in self.faults:
            return
        if self.stopped:
            self._pending_target = target
        else:
            self.controller.target = target
            self.target_accepted = True

    def _controller_command(self) -> JointTorques | None:
        return None if self.stopped else self.controller.update()

    def _state_messages(self, wrench: Wrench) -> Iterator[Message]:
        world = self._world
        if self._is_due(REPUBLISHER_PERIOD_NS):
            yield REPUBLISHED_TOPIC, drivers.write_joints(self.now, FR3.joints, self._last_angles)
        if self.stopped:
            return
        self._last_angles = world.angles.copy()
        yield from self._pose_message(POSE_TOPIC, BASE_FRAME, world.pose)
        yield from self._wrench_message(WRENCH_TOPIC, FRANKA_HAND_LINK if self._has_hand else HANDLESS_FRAME, wrench)
        yield JOINTS_TOPIC, drivers.write_joints(self.now, FR3.joints, world.angles, world.speeds, self.torque)
        zeros = arrays.zeros(len(FR3.joints))
        yield TORQUES_TOPIC, drivers.write_joints(self.now, FR3.joints, zeros, zeros, self.joint_loads(wrench))

    def _gripper_messages(self) -> list[Message]:
        if not self._has_hand:
            # A Robotiq's joint comes on the same topic as the republished ones.
            return [(REPUBLISHED_TOPIC, drivers.write_robotiq(self.now, self._world.width))]
        finger_positions = np.array([self._world.width / 2] * 2)
        zeros = arrays.zeros(2)
        return [(FINGERS_TOPIC, drivers.write_joints(self.now, FINGER_NAMES, finger_positions, zeros, zeros))]
