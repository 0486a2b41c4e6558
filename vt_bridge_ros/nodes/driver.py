"""The go-between to a real robot's driver, for all that is slow: its start, its recovery and its gripper."""

import time
from collections.abc import Sequence
from typing import Any

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.gripper import Goals
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.nodes import procedures, services
from vt_bridge_ros.nodes.base import IDLE_WAIT_S, Node
from vt_bridge_ros.nodes.vendor import Vendor
from vt_bridge_ros.wire import drivers, handlers
from vt_bridge_ros.wire.topics import GRIPPER_TARGET

RETRY_S = 1.0
LONGEST_GOAL_S = 5.0


class DriverNode(Node):
    name = "driver"
    settings = ("driver", "gripper", "limits", "topics")
    nap_s = 0.01

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        if not profile.driver or profile.sim:
            raise UserError("the driver node is for a real robot; give a profile with a `driver` and no `sim` section")
        super().__init__(profile, ros_arguments)
        self._vendor = Vendor(self.loop.node.context, lambda: self.stopping)
        kind = procedures.Franka if profile.driver.kind == "franka" else procedures.Ur
        self._robot = kind(self._vendor, profile)
        self._robot.controllers.states()
        self._started, self._tried, self._trouble = False, 0.0, "starting"
        self._goals, self._sensors = Goals(), Sensors(profile, live=True)
        self._goal: tuple[Any, float] | None = None
        self._stops: dict[str, str] = {}
        for topic, handler in handlers.stop_handlers(profile, self._stops.__setitem__).items():
            self._stops[topic.name] = f"nothing on {topic.name}; check the driver"
            self.loop.subscribe(topic, handler)
        if profile.gripper.kind != "other":
            self.listen(handlers.state_handlers(self._sensors, profile, []))
            self.loop.subscribe(GRIPPER_TARGET, lambda raw: self._goals.want(float(drivers.read_width(raw, 0)[1][0])))
        self.loop.serve(services.RECOVER, self._recover)

    def step(self, now: Now) -> float:
        self._vendor.spin()
        try:
            if time.monotonic() - self._tried > RETRY_S:
                self._tried = time.monotonic()
                self._check_controller()
            self._work_gripper(now)
        except UserError as error:
            if self._trouble != str(error):
                self.log.error(str(error))
            self._trouble = str(error)
        return IDLE_WAIT_S

    def problem(self, now: Now) -> str | None:
        return self._trouble or super().problem(now)

    def finish(self) -> None:
        self._vendor.close()

    def _recover(self, _: object) -> None:
        self._robot.recover(self._stops)
        self._started, self._tried = isinstance(self._robot, procedures.Franka), 0.0

    def _check_controller(self) -> None:
        """Activate it once, which only holds the arm. After a stop, that is for `arm reset` to do."""
        name = self._robot.controller
        state, stop = self._robot.controllers.states().get(name), next(filter(None, self._stops.values()), "")
        if state not in ("active", "inactive"):
            self._trouble = f"{name} is not loaded; check the driver's log, and that the controller is installed"
        elif stop:
            self._trouble = stop
        elif not self._started:
            self._robot.start()
            self._started, self._trouble = True, ""
        else:
            self._trouble = "" if state == "active" else f"{name} is inactive; run `vt-bridge arm reset`"

    def _work_gripper(self, now: Now) -> None:
        if self._goal and not self._goal[0].done() and time.monotonic() - self._goal[1] < LONGEST_GOAL_S:
            return
        if len(self._sensors.gripper) and (goal := self._goals.next(self._sensors.gripper_width(now.ros))):
            self._goal = procedures.send_gripper_goal(self._vendor, goal, self.profile), time.monotonic()
