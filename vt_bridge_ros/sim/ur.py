"""A UR5e as ur_robot_driver and FZI's compliance controller present it, with a Robotiq's joint beside its own."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.arms import UR5E
from vt_bridge_ros.sim.controllers import Compliance
from vt_bridge_ros.sim.machines import UR_OFFSET, Ur5e
from vt_bridge_ros.sim.mock import IMAGE_TOPICS, Message, MockRobot
from vt_bridge_ros.sim.world import PHYSICS_STEP, World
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
CYCLE = nanoseconds(0.002)
# How long controller_stopper takes to activate the controller again. Assumed.
REACTIVATION = nanoseconds(0.1)


class Ur(MockRobot, Ur5e):
    published = (POSE_TOPIC, WRENCH_TOPIC, JOINTS_TOPIC, MODE_TOPIC, PROGRAM_TOPIC, *IMAGE_TOPICS.values())

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__(world, profile)
        self.controller = Compliance(world, fzi_parameters(profile))
        self.heard = {TARGET_TOPIC: self._on_target, FED_TOPIC: self._on_wrench}
        self._has_gripper = bool(profile.topics.gripper)
        self._active = True
        self._restarted = 0
        self._announced: bool | None = None
        self._positions: Array | None = None
        self._reported = world.pose, UR_OFFSET, world.angles.copy(), world.speeds.copy()

    def stop(self) -> None:
        """The driver node then configures the controller again, which clears its wrench."""
        super().stop()
        self._active, self._positions = False, None
        self.controller.configure()

    def _reactivate(self) -> None:
        self._restarted = self._world.time

    def _on_target(self, raw: bytes) -> None:
        _, frame, target = samples.read_stamped(POSE, raw)
        hears = self._active and "controller_deaf" not in self.faults
        if hears and frame == TARGET_FRAME and np.isfinite(target).all():
            self.controller.target, self.accepted = target, True

    def _on_wrench(self, raw: bytes) -> None:
        wrench = samples.read_stamped(WRENCH, raw).values
        if self._active and np.isfinite(wrench).all():
            self.controller.wrench = wrench

    def _command(self) -> Array | None:
        if not (self._active or self.stopped) and self._world.time - self._restarted >= REACTIVATION:
            self._active = True
            self.controller.activate()
        if self._active and self._world.time % CYCLE < PHYSICS_STEP:
            self._positions = self.controller.update()
        return self._positions

    def _state(self, wrench: Array) -> Iterator[Message]:
        """The streams go on through a stop, of which only the two latched topics tell, and only once.

        Without its link, the driver repeats every last value under fresh stamps.
        """
        world = self._world
        if self.linked:
            self._reported = world.pose, self.reported_wrench(wrench), world.angles.copy(), world.speeds.copy()
        if self.linked and self._announced != self.stopped:
            self._announced = self.stopped
            yield MODE_TOPIC, cdr.encode(MODE_TOPIC.kind, PROTECTIVE_STOP if self.stopped else NORMAL)
            yield PROGRAM_TOPIC, cdr.encode(BOOL, not self.stopped)
        pose, wrench, angles, speeds = self._reported
        pose = poses.compose(BASE_LINK_IN_BASE, pose)
        yield from self._pose_and_wrench((POSE_TOPIC, POSE_FRAME, pose), (WRENCH_TOPIC, WRENCH_FRAME, wrench))
        names = [UR5E.joints[index] for index in JOINT_ORDER]
        yield JOINTS_TOPIC, drivers.write_joints(self.now, names, angles[JOINT_ORDER], speeds[JOINT_ORDER])

    def _fingers(self) -> list[Message]:
        return [(JOINTS_TOPIC, drivers.write_robotiq(self.now, self._world.width))] if self._has_gripper else []
