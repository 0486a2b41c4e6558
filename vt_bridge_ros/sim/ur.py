"""The mock of a UR5e with a Robotiq gripper, as ur_robot_driver and FZI's compliance controller present it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, JointAngles, Pose, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.arms import UR5E
from vt_bridge_ros.sim.controllers import Compliance
from vt_bridge_ros.sim.machines import UR_SENSOR_OFFSET, Ur5e
from vt_bridge_ros.sim.mock import IMAGE_TOPICS, Message, MockRobot
from vt_bridge_ros.sim.world import PHYSICS_STEP_NS, World
from vt_bridge_ros.system.controllers import fzi_parameters
from vt_bridge_ros.wire import cdr, drivers, samples
from vt_bridge_ros.wire.topics import BOOL, JOINTS, POSE, SIMULATED_SAFETY_MODE, WRENCH, Delivery, Topic

POSE_TOPIC = Topic("/tcp_pose_broadcaster/pose", POSE, Delivery.LATCHED)
WRENCH_TOPIC = Topic("/force_torque_sensor_broadcaster/wrench", WRENCH, Delivery.LATCHED)
JOINTS_TOPIC = Topic("/joint_states", JOINTS, Delivery.LATCHED)
MODE_TOPIC = Topic("/io_and_status_controller/safety_mode", SIMULATED_SAFETY_MODE, Delivery.LATCHED)
PROGRAM_TOPIC = Topic("/io_and_status_controller/robot_program_running", BOOL, Delivery.LATCHED)
TARGET_TOPIC = Topic("/cartesian_compliance_controller/target_frame", POSE, Delivery.RELIABLE)
CONTROLLER_WRENCH_TOPIC = Topic("/cartesian_compliance_controller/ft_sensor_wrench", WRENCH, Delivery.RELIABLE)
POSE_FRAME = "base"
TARGET_FRAME = "base_link"
WRENCH_FRAME = "tool0_controller"
# The frame of targets in the frame of measured poses: half a turn about z.
BASE_LINK_IN_BASE = np.array([0.0, 0, 0, 0, 0, 1, 0])
# The joints' order in /joint_states. The shoulder's pan comes last, as users find it.
JOINT_ORDER = [1, 2, 3, 4, 5, 0]
# Values of the safety mode.
NORMAL = 1
PROTECTIVE_STOP = 3
CONTROL_PERIOD_NS = nanoseconds(0.002)
# How long the driver's controller_stopper takes to activate the controller again. Assumed.
REACTIVATION_DELAY_NS = nanoseconds(0.1)


class _ArmState(NamedTuple):
    """What the driver last received from the robot."""

    pose: Pose
    wrench: Wrench
    angles: JointAngles
    speeds: Array


class Ur(MockRobot, Ur5e):
    """A UR5e under FZI's admittance.

    Its state streams go on through a protective stop, which only two latched topics announce, and only once. Without
    its link to the robot, the driver repeats the last values under fresh stamps.
    """

    published = (POSE_TOPIC, WRENCH_TOPIC, JOINTS_TOPIC, MODE_TOPIC, PROGRAM_TOPIC, *IMAGE_TOPICS.values())

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.controller = Compliance(world, fzi_parameters(profile))
        self.subscriptions = {TARGET_TOPIC: self._on_target, CONTROLLER_WRENCH_TOPIC: self._on_wrench}
        self._has_gripper = bool(profile.topics.gripper)
        self._controller_active = True
        self._restart_time = 0
        # The value of `stopped` that the latched topics hold, or None before their first message.
        self._announced_stopped: bool | None = None
        self._commanded_angles: JointAngles | None = None
        self._arm_state = self._read_arm_state(UR_SENSOR_OFFSET)

    def stop(self) -> None:
        super().stop()
        self._controller_active = False
        self._commanded_angles = None
        # The driver node then configures the controller again, which clears its wrench.
        self.controller.configure()

    def _reactivate_controller(self) -> None:
        """Start the delay after which `_controller_command` activates the controller."""
        self._restart_time = self._world.time

    def _on_target(self, raw: bytes) -> None:
        _, frame, target = samples.read_stamped(POSE, raw)
        is_listening = self._controller_active and "controller_deaf" not in self.faults
        if is_listening and frame == TARGET_FRAME and np.isfinite(target).all():
            self.controller.target = target
            self.target_accepted = True

    def _on_wrench(self, raw: bytes) -> None:
        wrench = samples.read_stamped(WRENCH, raw).values
        if self._controller_active and np.isfinite(wrench).all():
            self.controller.wrench = wrench

    def _controller_command(self) -> JointAngles | None:
        time = self._world.time
        if not self._controller_active and not self.stopped and time - self._restart_time >= REACTIVATION_DELAY_NS:
            self._controller_active = True
            self.controller.activate()
        if self._controller_active and time % CONTROL_PERIOD_NS < PHYSICS_STEP_NS:
            self._commanded_angles = self.controller.update()
        return self._commanded_angles

    def _state_messages(self, wrench: Wrench) -> Iterator[Message]:
        if self.connected:
            self._arm_state = self._read_arm_state(self.reported_wrench(wrench))
            if self._announced_stopped != self.stopped:
                self._announced_stopped = self.stopped
                yield MODE_TOPIC, cdr.encode(MODE_TOPIC.kind, PROTECTIVE_STOP if self.stopped else NORMAL)
                yield PROGRAM_TOPIC, cdr.encode(BOOL, not self.stopped)
        state = self._arm_state
        yield from self._pose_message(POSE_TOPIC, POSE_FRAME, poses.compose(BASE_LINK_IN_BASE, state.pose))
        yield from self._wrench_message(WRENCH_TOPIC, WRENCH_FRAME, state.wrench)
        names = [UR5E.joints[index] for index in JOINT_ORDER]
        yield JOINTS_TOPIC, drivers.write_joints(self.now, names, state.angles[JOINT_ORDER], state.speeds[JOINT_ORDER])

    def _gripper_messages(self) -> list[Message]:
        if not self._has_gripper:
            return []
        return [(JOINTS_TOPIC, drivers.write_robotiq(self.now, self._world.width))]

    def _read_arm_state(self, reported_wrench: Wrench) -> _ArmState:
        world = self._world
        return _ArmState(world.pose, reported_wrench, world.angles.copy(), world.speeds.copy())
