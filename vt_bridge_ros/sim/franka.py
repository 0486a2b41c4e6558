"""An FR3 as franka_ros2 and crisp_controllers present it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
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

_STATE = "/franka_robot_state_broadcaster"
POSE_TOPIC = Topic(f"{_STATE}/current_pose", POSE, Delivery.BEST_EFFORT)
WRENCH_TOPIC = Topic(f"{_STATE}/external_wrench_in_stiffness_frame", WRENCH, Delivery.BEST_EFFORT)
TORQUES_TOPIC = Topic(f"{_STATE}/external_joint_torques", JOINTS, Delivery.BEST_EFFORT)
JOINTS_TOPIC = Topic("/franka/joint_states", JOINTS, Delivery.LATCHED)
REPUBLISHED_TOPIC = Topic("/joint_states", JOINTS, Delivery.RELIABLE)
FINGERS_TOPIC = Topic("/franka_gripper/joint_states", JOINTS, Delivery.RELIABLE)
TARGET_TOPIC = Topic("/target_pose", POSE, Delivery.RELIABLE)
JOINT_TARGET_TOPIC = Topic("/target_joint", JOINTS, Delivery.RELIABLE)
BASE_FRAME = "base"
# Without a hand, the driver labels the wrench at the flange with the ninth link of a list, whichever that is.
HANDLESS_FRAME = "fr3_link2"
FINGER_NAMES = ("fr3_finger_joint1", "fr3_finger_joint2")
REPUBLISHER_PERIOD = nanoseconds(1 / 30)


class Franka(MockRobot, Fr3):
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
            self.heard = {TARGET_TOPIC: lambda raw: self._take(samples.read_stamped(POSE, raw).values)}
        else:
            self.controller = JointImpedance(world, parameters)
            self.heard = {JOINT_TARGET_TOPIC: lambda raw: self._take(samples.read_joints(raw).position)}
        self._has_hand = profile.tool.link == FRANKA_HAND_LINK
        self._pending: Array | None = None
        self._last_angles = world.angles.copy()

    def recover(self) -> None:
        """The driver node configures CRISP again, which drops a target that came meanwhile."""
        self._pending = None
        super().recover()

    def _reactivate(self) -> None:
        """Torque control starts from zero, whatever force the robot has held."""
        self.controller.configure()
        self.controller.activate()
        if self._pending is not None:
            self.controller.target, self._pending = self._pending, None

    def _take(self, target: Array) -> None:
        """CRISP ignores frame, stamp and joint names, and every target while the topic has a second publisher."""
        if self.publishers > 1 or "controller_deaf" in self.faults:
            return
        if self.stopped:
            self._pending = target
        else:
            self.controller.target, self.accepted = target, True

    def _command(self) -> Array | None:
        return None if self.stopped else self.controller.update()

    def _state(self, wrench: Array) -> Iterator[Message]:
        world, names = self._world, FR3.joints
        if self._is_due(REPUBLISHER_PERIOD):
            yield REPUBLISHED_TOPIC, drivers.write_joints(self.now, names, self._last_angles)
        if self.stopped:
            return
        self._last_angles = world.angles.copy()
        frame = FRANKA_HAND_LINK if self._has_hand else HANDLESS_FRAME
        yield from self._pose_and_wrench((POSE_TOPIC, BASE_FRAME, world.pose), (WRENCH_TOPIC, frame, wrench))
        yield JOINTS_TOPIC, drivers.write_joints(self.now, names, world.angles, world.speeds, self.torque)
        yield TORQUES_TOPIC, drivers.write_joints(self.now, names, np.zeros(7), np.zeros(7), self.joint_loads(wrench))

    def _fingers(self) -> list[Message]:
        """Without a hand, a Robotiq's joint comes beside the republished ones."""
        if not self._has_hand:
            return [(REPUBLISHED_TOPIC, drivers.write_robotiq(self.now, self._world.width))]
        halves, zeros = np.full(2, self._world.width / 2), np.zeros(2)
        return [(FINGERS_TOPIC, drivers.write_joints(self.now, FINGER_NAMES, halves, zeros, zeros))]
