"""The process that holds an admittance arm still while its guard does not tick."""

import time
from collections.abc import Sequence

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.standby import Standby
from vt_bridge_ros.core.units import Now, nanoseconds
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.nodes.runtime.node import Node
from vt_bridge_ros.wire import drivers, handlers
from vt_bridge_ros.wire.topics import RobotTopics

# The standby takes over when the guard is this far behind the robot's samples.
TAKEOVER_NS = nanoseconds(0.008)
# At shutdown, it stays for this long at most while a guard still takes the force off.
SHUTDOWN_TIMEOUT_S = 5.0
# It steps after this many state periods without a wrench, since that may fall silent too.
MAX_WAIT_PERIODS = 2


class StandbyNode(Node):
    """Follows the guard's progress in the journal, and feeds the controller a `Standby`'s wrench while it lags."""

    name = "standby"
    profile_keys = ("pose_frame", "realtime", "tool", "topics", "wrench")

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], journal: Journal) -> None:
        super().__init__(profile, ros_arguments)
        self._journal = journal
        self._newest_stamp = 0
        self._inputs = Inputs(profile)
        self._standby: Standby | None = None
        topics = RobotTopics(profile)
        assert topics.controller_wrench
        self._wrench_publisher = self.loop.publisher(topics.controller_wrench)
        callbacks = handlers.guard_handlers(self._inputs, profile, self.now)
        self.subscribe_required({topic: callbacks[topic] for topic in (topics.pose, topics.wrench)})
        self._pose_topic = topics.pose
        self.loop.set_priority_topics([topics.wrench])
        self.controlling = True

    def step(self, now: Now) -> float:
        self.loop.handle_queued(self._pose_topic)
        sensors = self._inputs.sensors
        stamp = max(sensors.wrench.newest_stamp, sensors.pose.newest_stamp)
        is_new_sample = stamp != self._newest_stamp
        self._newest_stamp = stamp
        if stamp - self._journal.handled_stamp <= TAKEOVER_NS:
            self._standby = None
        elif is_new_sample and len(sensors.pose):
            self._hold_arm(stamp, now)
        return MAX_WAIT_PERIODS / self.profile.state_rate

    def finish(self) -> None:
        """Keep standing by until the guard has taken the force off."""
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
        while self._unfinished_motion() and time.monotonic() < deadline:
            self.spin_once()

    def _hold_arm(self, stamp: int, now: Now) -> None:
        if self._standby is None:
            memory = self._unfinished_motion()
            if memory is None:
                return
            self._standby = Standby(self.profile, self._inputs, memory)
        wrench = self._standby.wrench(now)
        self._wrench_publisher.publish(drivers.write_wrench(stamp, self.profile.tool.link, wrench))
        self.hold_simulation_at(stamp)

    def _unfinished_motion(self) -> Memory | None:
        """Return the guard's memory if it is in a motion or a release, and None otherwise."""
        memory = self._journal.read()
        return memory if memory and memory.contact else None
