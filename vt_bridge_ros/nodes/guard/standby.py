"""The process that holds an admittance arm still while its guard does not tick."""

import time
from collections.abc import Sequence

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.standby import Standby
from vt_bridge_ros.core.units import Now, nanoseconds
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.nodes.runtime.node import Node
from vt_bridge_ros.wire import drivers, handlers
from vt_bridge_ros.wire.topics import RobotTopics

# It takes over when the guard is this far behind the robot's samples.
TAKEOVER = nanoseconds(0.008)
# Told to end, it stays for this long at most while a guard still takes the force off.
LAST_WATCH_S = 5.0


class StandbyNode(Node):
    name = "standby"
    settings = ("pose_frame", "realtime", "tool", "topics", "wrench")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], journal: Journal) -> None:
        super().__init__(profile, ros_arguments)
        self._journal, self._seen = journal, 0
        self._inputs = Inputs(profile)
        self._standby: Standby | None = None
        topics = RobotTopics(profile)
        assert topics.controller_wrench
        self._wrenches = self.loop.publisher(topics.controller_wrench)
        streams = handlers.guard_handlers(self._inputs, profile, self.now)
        self.listen({topic: streams[topic] for topic in (topics.pose, topics.wrench)})
        self._pose = topics.pose
        self.loop.favour([topics.wrench])
        self.controlling = True

    def step(self, now: Now) -> float:
        self.loop.take(self._pose)
        sensors = self._inputs.sensors
        seen, self._seen = self._seen, max(sensors.wrench.newest, sensors.pose.newest)
        if self._seen - self._journal.fed <= TAKEOVER:
            self._standby = None
        elif self._seen != seen and len(sensors.pose):
            if not self._standby and (memory := self._journal.recall()) and memory.contact:
                self._standby = Standby(self.profile, self._inputs, memory)
            if self._standby:
                wrench = self._standby.wrench(now)
                self._wrenches.publish(drivers.write_wrench(self._seen, self.profile.tool.link, wrench))
                self.keep_step(self._seen)
        # The wrench may fall silent too.
        return 2 / self.profile.state_rate

    def finish(self) -> None:
        deadline = time.monotonic() + LAST_WATCH_S
        while (memory := self._journal.recall()) and memory.contact and time.monotonic() < deadline:
            self.spin_once()
