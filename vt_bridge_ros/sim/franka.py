"""An FR3 as franka_ros2 and crisp_controllers present it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.profile import CARTESIAN, Profile
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim.arms import FR3
from vt_bridge_ros.sim.controllers import CartesianImpedance, JointImpedance, Servo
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
BASE_FRAME, TOOL_FRAME = "base", "fr3_hand_tcp"
FINGER_NAMES = ("fr3_finger_joint1", "fr3_finger_joint2")
REPUBLISHER_PERIOD = nanoseconds(1 / 30)
BRAKES = np.array([3000.0, 3000, 3000, 2500, 2500, 2000, 2000]), np.array([120.0, 120, 100, 80, 25, 25, 20])


class Franka(MockRobot):
    arm = FR3
    published = (
        POSE_TOPIC,
        WRENCH_TOPIC,
        TORQUES_TOPIC,
        JOINTS_TOPIC,
        REPUBLISHED_TOPIC,
        FINGERS_TOPIC,
        *IMAGE_TOPICS.values(),
    )
    wrench_lag = (4, 0.2)

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        parameters = crisp_parameters(profile)
        self.controller: CartesianImpedance | JointImpedance
        if profile.action_space == CARTESIAN:
            self.controller = CartesianImpedance(world, profile.controller, parameters)
            self.heard = {TARGET_TOPIC: lambda raw: self._take(samples.read_stamped(POSE, raw).values)}
        else:
            self.controller = JointImpedance(world, parameters)
            self.heard = {JOINT_TARGET_TOPIC: lambda raw: self._take(samples.read_joints(raw).position)}
        self._pending: Array | None = None
        self._last_angles = world.angles.copy()

    def stop(self) -> None:
        self.stopped, self.servo = True, Servo(self._world, *BRAKES, self.controller.torque)

    def restart(self) -> None:
        if self.stopped:
            self.stopped = False
            self.controller.activate()
            if self._pending is not None:
                self.controller.target, self._pending = self._pending, None

    def recover(self) -> None:
        self._pending = None
        self.restart()

    def _take(self, target: Array) -> None:
        """CRISP ignores frame, stamp and joint names, and every target while the topic has a second publisher."""
        if self.publishers > 1:
            return
        if self.stopped:
            self._pending = target
        else:
            self.controller.target, self.accepted = target, True

    def _torque(self) -> Array:
        return self.servo.torque() if self.stopped else self.controller.update()

    def _state(self, wrench: Array) -> Iterator[Message]:
        world, names = self._world, self.arm.joints
        if self._is_due(REPUBLISHER_PERIOD):
            yield REPUBLISHED_TOPIC, drivers.write_joints(self.now, names, self._last_angles)
        if self.stopped:
            return
        self._last_angles = world.angles.copy()
        yield from self._pose_and_wrench((POSE_TOPIC, BASE_FRAME, world.pose), (WRENCH_TOPIC, TOOL_FRAME, wrench))
        yield JOINTS_TOPIC, drivers.write_joints(self.now, names, world.angles, world.speeds, self.controller.torque)
        torques = world.jacobian.T @ poses.turn_wrench(world.pose[3:], wrench)
        yield TORQUES_TOPIC, drivers.write_joints(self.now, names, np.zeros(7), np.zeros(7), torques)

    def _fingers(self) -> Message:
        halves, zeros = np.full(2, self._world.width / 2), np.zeros(2)
        return FINGERS_TOPIC, drivers.write_joints(self.now, FINGER_NAMES, halves, zeros, zeros)
