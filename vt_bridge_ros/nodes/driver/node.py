"""The driver node: it activates a real robot's controller, reports and recovers its stops, and works its gripper."""

import time
from collections.abc import Sequence

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import GuardStatus
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import Now
from vt_bridge_ros.nodes.driver.gripper import Gripper
from vt_bridge_ros.nodes.driver.procedures import ROBOTS
from vt_bridge_ros.nodes.driver.vendor import Vendor
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.node import Node
from vt_bridge_ros.system.versions import PACKAGES, installed_version
from vt_bridge_ros.wire import drivers, handlers, messages
from vt_bridge_ros.wire.health import FAILURE, GRIP_REQUESTS, STARTING
from vt_bridge_ros.wire.topics import GRIPPER_TARGET, SLOW_JOINTS, STATUS, RobotTopics

CHECK_INTERVAL_S = 1.0


class DriverNode(Node):
    """Checks the robot once a second, and whenever it reports a change. The heartbeat says why it takes no targets."""

    name = "driver"
    profile_keys = ("driver", "gripper", "limits", "tool", "topics")
    sleep_before_spin_s = 0.03

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        if not profile.driver or profile.mocked:
            raise UserError("the driver node is for real drivers; give a profile with a `driver` and no mock")
        super().__init__(profile, ros_arguments)
        self.facts |= {package: installed_version(package) for package in PACKAGES[profile.driver.kind]}
        self._vendor = Vendor(self.loop.node.context, "driver_calls", lambda: self.stopping)
        self._robot = ROBOTS[profile.driver.kind](self._vendor, profile)
        self._gripper: Gripper | None = None
        self._sensors = Sensors(profile, live=True)
        self._status = GuardStatus()
        # In monotonic time. Zero asks for a check at the next step.
        self._next_check_s = 0.0
        self._robot_problem = STARTING
        for topic, handler in handlers.stop_handlers(profile, self._on_robot_state).items():
            self._robot.set_stop_reason(topic.name, None)
            self.loop.subscribe(topic, handler)
        self.loop.subscribe(STATUS, self._on_status)
        if profile.gripper.kind != "other":
            self._gripper = Gripper(self._vendor, profile, self.log.error)
            self.subscribe_required(handlers.state_handlers(self._sensors, profile, []))
            self.loop.subscribe(GRIPPER_TARGET, self._on_width)
        if profile.driver.kind == "franka":
            # The Franka driver's joint_state_publisher reads this slow copy instead of the 1 kHz stream.
            relay = self.loop.publisher(SLOW_JOINTS)
            self.loop.subscribe(RobotTopics(profile).joints, lambda raw: relay.publish(raw), newest_only=True)
        self.loop.serve(services.RECOVER, self._recover)

    def step(self, now: Now) -> float:
        self._vendor.spin()
        # The gripper comes before any call that waits, so that it acts on the guard's newest status.
        if self._gripper:
            measured_width = self._sensors.gripper_width(now.ros) if len(self._sensors.gripper) else None
            self._gripper.step(measured_width, now.ros, tripped=bool(self._status.reason))
            self.facts |= {GRIP_REQUESTS: str(self._gripper.finished_requests), FAILURE: self._gripper.failure}
        if time.monotonic() > self._next_check_s:
            self._check_robot()
        return 0.0

    def problem(self, now: Now) -> str | None:
        return self._robot_problem or super().problem(now)

    def finish(self) -> None:
        self._vendor.close()

    def _check_robot(self) -> None:
        problem = ""
        try:
            self._robot.supervise()
            if self._gripper:
                self._gripper.require_active()
        except UserError as error:
            problem = str(error)
        if problem not in ("", STARTING, self._robot_problem) and not self.stopping:
            self.log.error(problem)
        self._robot_problem = problem
        self._next_check_s = time.monotonic() + CHECK_INTERVAL_S

    def _recover(self, _: object) -> None:
        self._robot.recover()
        if self._gripper:
            self._gripper.activate()
        self._next_check_s = 0.0

    def _on_robot_state(self, topic: str, stop_reason: str) -> None:
        self._robot.set_stop_reason(topic, stop_reason)
        self._next_check_s = 0.0

    def _on_status(self, raw: bytes) -> None:
        previous = self._status
        self._status = messages.read_status(raw)
        if self._status.halted != previous.halted:
            self._next_check_s = 0.0

    def _on_width(self, raw: bytes) -> None:
        assert self._gripper
        stamp, width = drivers.read_width(raw, self.loop.now())
        self._gripper.request_width(float(width[0]), stamp, by_user=self._status.at_rest)
