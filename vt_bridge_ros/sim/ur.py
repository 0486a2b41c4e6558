"""A UR5e as ur_robot_driver and FZI's compliance controller present it, with a Robotiq's joint beside its own."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim.arms import UR5E
from vt_bridge_ros.sim.controllers import Compliance, Servo
from vt_bridge_ros.sim.mock import IMAGE_TOPICS, Message, MockRobot
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.system.controllers import fzi_parameters
from vt_bridge_ros.wire import cdr, drivers, samples
from vt_bridge_ros.wire.topics import BOOL, JOINTS, POSE, SIMULATED_SAFETY_MODE, WRENCH, Delivery, Topic

POSE_TOPIC = Topic("/tcp_pose_broadcaster/pose", POSE, Delivery.LATCHED)
WRENCH_TOPIC = Topic("/force_torque_sensor_broadcaster/wrench", WRENCH, Delivery.LATCHED)
JOINTS_TOPIC = Topic("/joint_states", JOINTS, Delivery.LATCHED)
MODE_TOPIC = Topic("/io_and_status_controller/safety_mode", SIMULATED_SAFETY_MODE, Delivery.LATCHED)
PROGRAM_TOPIC = Topic("/io_and_status_controller/robot_program_running", BOOL, Delivery.LATCHED)
TARGET_TOPIC = Topic("/cartesian_compliance_controller/target_frame", POSE, Delivery.RELIABLE)
FED_TOPIC = Topic("/cartesian_compliance_controller/ft_sensor_wrench", WRENCH, Delivery.RELIABLE)
POSE_FRAME, TARGET_FRAME, WRENCH_FRAME = "base", "base_link", "tool0_controller"
BASE_LINK_IN_BASE = np.array([0.0, 0, 0, 0, 0, 1, 0])
# Pan last, as users find it.
JOINT_ORDER = [1, 2, 3, 4, 5, 0]
NORMAL, PROTECTIVE_STOP = 1, 3
# What the sensor reads before it is zeroed, and how long controller_stopper takes to reactivate. Both assumed.
OFFSET = np.array([7.0, -11.0, 19.0, 0.4, -0.3, 0.1])
REACTIVATION = nanoseconds(0.1)
# Stiffness and damping of the joints under their servos, assumed too.
SERVO = np.repeat([15000.0, 2000.0], 3), np.repeat([200.0, 15.0], 3)


class Ur(MockRobot):
    arm = UR5E
    published = (POSE_TOPIC, WRENCH_TOPIC, JOINTS_TOPIC, MODE_TOPIC, PROGRAM_TOPIC, *IMAGE_TOPICS.values())
    wrench_lag = (2, 0.5)

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.controller = Compliance(world, fzi_parameters(profile))
        self.heard = {TARGET_TOPIC: self._on_target, FED_TOPIC: self._on_wrench}
        self.servo = Servo(world, *SERVO)
        self._offset, self._sensed = OFFSET, np.zeros(6)
        self._active = True
        self._restarted = 0
        self._announced: bool | None = None

    def zero_sensor(self) -> None:
        self._offset = -self._sensed

    def stop(self) -> None:
        self.stopped, self._active = True, False

    def restart(self) -> None:
        if self.stopped:
            self.stopped, self._restarted = False, self._world.time

    def _on_target(self, raw: bytes) -> None:
        _, frame, target = samples.read_stamped(POSE, raw)
        if self._active and frame == TARGET_FRAME and np.isfinite(target).all():
            self.controller.target, self.accepted = target, True

    def _on_wrench(self, raw: bytes) -> None:
        wrench = samples.read_stamped(WRENCH, raw).values
        if self._active and np.isfinite(wrench).all():
            self.controller.wrench = wrench

    def _torque(self) -> Array:
        if not (self._active or self.stopped) and self._world.time - self._restarted >= REACTIVATION:
            self._active = True
            self.controller.activate()
        return self.servo.torque(self.controller.joint_speeds() if self._active else 0.0)

    def _state(self, wrench: Array) -> Iterator[Message]:
        """The streams go on through a stop. Only the two latched topics tell of it, and only once."""
        world, self._sensed = self._world, -wrench
        if self._announced != self.stopped:
            self._announced = self.stopped
            yield MODE_TOPIC, cdr.encode(MODE_TOPIC.kind, PROTECTIVE_STOP if self.stopped else NORMAL)
            yield PROGRAM_TOPIC, cdr.encode(BOOL, not self.stopped)
        pose = (POSE_TOPIC, POSE_FRAME, poses.compose(BASE_LINK_IN_BASE, world.pose))
        yield from self._pose_and_wrench(pose, (WRENCH_TOPIC, WRENCH_FRAME, self._sensed + self._offset))
        names = [self.arm.joints[index] for index in JOINT_ORDER]
        yield JOINTS_TOPIC, drivers.write_joints(self.now, names, world.angles[JOINT_ORDER], world.speeds[JOINT_ORDER])

    def _fingers(self) -> Message:
        angle = np.array([0.7929 * (1 - self._world.width / 0.085)])
        return JOINTS_TOPIC, drivers.write_joints(self.now, ["robotiq_85_left_knuckle_joint"], angle)
