"""The driver node's loop."""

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

CHECK_PERIOD_S = 1.0


class DriverNode(Node):
    name = "driver"
    settings = ("driver", "gripper", "limits", "tool", "topics")
    nap_s = 0.03

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        if not profile.driver or profile.mocked:
            raise UserError("the driver node is for real drivers; give a profile with a `driver` and no mock")
        super().__init__(profile, ros_arguments)
        self.facts |= {package: installed_version(package) for package in PACKAGES[profile.driver.kind]}
        self._vendor = Vendor(self.loop.node.context, "driver_calls", lambda: self.stopping)
        self._robot = ROBOTS[profile.driver.kind](self._vendor, profile)
        self._gripper: Gripper | None = None
        self._sensors, self._status = Sensors(profile, live=True), GuardStatus()
        self._next_check, self._trouble = 0.0, STARTING
        for topic, handler in handlers.stop_handlers(profile, self._on_robot_state).items():
            self._robot.report(topic.name, None)
            self.loop.subscribe(topic, handler)
        self.loop.subscribe(STATUS, self._on_status)
        if profile.gripper.kind != "other":
            self._gripper = Gripper(self._vendor, profile, self.log.error)
            self.listen(handlers.state_handlers(self._sensors, profile, []))
            self.loop.subscribe(GRIPPER_TARGET, self._on_width)
        if profile.driver.kind == "franka":
            relay = self.loop.publisher(SLOW_JOINTS)
            self.loop.subscribe(RobotTopics(profile).joints, lambda raw: relay.publish(raw), newest_only=True)
        self.loop.serve(services.RECOVER, self._recover)

    def step(self, now: Now) -> float:
        self._vendor.spin()
        # Before anything that waits, so that it acts on the guard's newest status.
        if self._gripper:
            measured = self._sensors.gripper_width(now.ros) if len(self._sensors.gripper) else None
            self._gripper.work(measured, now.ros, tripped=bool(self._status.reason))
            self.facts |= {GRIP_REQUESTS: str(self._gripper.answered), FAILURE: self._gripper.failure}
        if time.monotonic() > self._next_check:
            self._check()
        return 0.0

    def problem(self, now: Now) -> str | None:
        return self._trouble or super().problem(now)

    def finish(self) -> None:
        self._vendor.close()

    def _check(self) -> None:
        trouble = ""
        try:
            self._robot.supervise()
            if self._gripper:
                self._gripper.require_active()
        except UserError as error:
            trouble = str(error)
        if trouble not in ("", STARTING, self._trouble) and not self.stopping:
            self.log.error(trouble)
        self._trouble, self._next_check = trouble, time.monotonic() + CHECK_PERIOD_S

    def _recover(self, _: object) -> None:
        self._robot.recover()
        if self._gripper:
            self._gripper.activate()
        self._next_check = 0.0

    def _on_robot_state(self, topic: str, stop: str) -> None:
        self._robot.report(topic, stop)
        self._next_check = 0.0

    def _on_status(self, raw: bytes) -> None:
        previous, self._status = self._status, messages.read_status(raw)
        if self._status.halted != previous.halted:
            self._next_check = 0.0

    def _on_width(self, raw: bytes) -> None:
        assert self._gripper
        stamp, width = drivers.read_width(raw, self.loop.now())
        self._gripper.want(float(width[0]), stamp, by_user=self._status.at_rest)
