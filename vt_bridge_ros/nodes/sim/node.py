"""The node that runs a mock robot behind the real drivers' topics, and publishes /clock."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import SCENE_SETTLING_NS
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.sim.cell import CellNode
from vt_bridge_ros.sim.lockstep import Lockstep
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.sim.ur import Ur
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.health import MAX_CLOCK_LEAD_NS, read_health
from vt_bridge_ros.wire.topics import CLOCK, DIAGNOSTICS, GRIPPER_TARGET, POSE, WRENCH, Topic

# The lockstep waits for each node's heartbeat, and under this name for the guard's target in each period.
GUARD_TARGETS = "the guard's targets"
# While the clock waits, it is published again at this interval, in real time.
CLOCK_REPEAT_S = 0.02
# After a delay, the simulation makes up for this much real time at most.
MAX_CATCH_UP_S = 0.02


class SimNode(CellNode):
    """Advances the simulator by one state period whenever the other nodes have kept up, and `sim.speed` allows it."""

    owns_clock = True

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        self._simulator = Simulator(profile)
        # Rendering for the first time is slow, and may fail, so it comes before the node joins the graph.
        self._simulator.world.render("scene")
        super().__init__(profile, ros_arguments, self._simulator)
        robot = self._simulator.robot
        self._robot = robot
        self._period_ns = nanoseconds(1 / profile.state_rate)
        self._lockstep = Lockstep(self._simulator.settings.patience)
        # Both are wall times, in s.
        self._next_period_due = 0.0
        self._clock_published_at = 0.0

        loop = self.loop
        self._target_topic = next(iter(robot.subscriptions))
        self._robot_publishers = {topic: loop.publisher(topic) for topic in robot.published}
        self._clock_publisher = loop.publisher(CLOCK)
        # The target's topic comes last, since its message lets the clock run on.
        for topic in reversed(robot.subscriptions):
            loop.subscribe(topic, partial(self._on_controller_input, topic))
        loop.subscribe(GRIPPER_TARGET, self._on_gripper_target)
        loop.subscribe(DIAGNOSTICS, self._on_health)
        loop.serve(services.INJECT_FAULT, self._on_inject)
        loop.serve(services.RECOVER, lambda _: robot.recover())
        if isinstance(robot, Ur):
            loop.serve(services.ZERO_UR_SENSOR, lambda _: robot.zero_sensor())

    def now(self) -> Now:
        return Now(self._robot.now, self._simulator.world.time)

    def step(self, now: Now) -> float:
        wall = time.monotonic()
        if wall < self._next_period_due:
            return self._next_period_due - wall
        # The guard sends no targets while the arm is at rest.
        ignored = [GUARD_TARGETS] if self._guard_status.at_rest else []
        if self._lockstep.must_wait(now.ros, wall, ignored):
            # A node that has just started, or missed a tick, needs the time in order to catch up.
            if wall - self._clock_published_at > CLOCK_REPEAT_S:
                self._publish_clock()
            return CLOCK_REPEAT_S
        self._advance()
        period_start = max(self._next_period_due, wall - MAX_CATCH_UP_S)
        self._next_period_due = period_start + seconds(self._period_ns) / self._max_speed(now)
        return 0.0

    def publish_heartbeat(self, now: Now) -> None:
        for topic in self._robot.published:
            if topic.kind in (POSE, WRENCH) and self.loop.node.count_publishers(topic.name) > 1:
                raise UserError(
                    "another driver publishes on the simulation's DDS domain; give that robot another ROS_DOMAIN_ID"
                )
        super().publish_heartbeat(now)

    def finish(self) -> None:
        self._simulator.world.close()

    def _max_speed(self, now: Now) -> float:
        """Return the simulated seconds per real second. While nothing happens, it is no faster than real time."""
        speed = self._simulator.settings.speed
        is_settling = 0 <= now.ros - self._simulator.trial.start < SCENE_SETTLING_NS
        if self._guard_status.at_rest and not is_settling:
            return min(speed, 1)
        return speed

    def _advance(self) -> None:
        if self._guard_status.reason:
            self._robot.gripper_goals.drop()
        for topic, raw in self._simulator.advance():
            self._robot_publishers[topic].publish(raw)
        self._publish_period()
        self._publish_clock()

    def _publish_clock(self) -> None:
        self._clock_published_at = time.monotonic()
        self._clock_publisher.publish(cdr.encode(CLOCK.kind, cdr.make_time(self.now().ros)))

    def _on_inject(self, request: Any) -> None:
        offset_before = self._robot.clock_offset
        self._robot.inject(request.name)
        self._lockstep.shift(self._robot.clock_offset - offset_before)
        # A stepped clock must be known before a sample carries its time.
        self._publish_clock()
        # The adapter may fall silent now, and the guard steps without it only once time has gone on.
        self._lockstep.forget(GUARD_TARGETS)

    def _on_controller_input(self, topic: Topic, raw: bytes) -> None:
        if topic == self._target_topic:
            self._robot.target_publisher_count = self.loop.node.count_publishers(topic.name)
            self._lockstep.allow(GUARD_TARGETS, cdr.read_stamp(topic.kind, raw) + self._period_ns)
        self._robot.subscriptions[topic](raw)

    def _on_gripper_target(self, raw: bytes) -> None:
        _, widths = drivers.read_width(raw, 0)
        self._robot.gripper_goals.command_width(widths[0], insist=self._guard_status.at_rest)

    def _on_health(self, raw: bytes) -> None:
        for health in read_health(raw):
            if health.gone:
                self._lockstep.forget(health.node)
                self._lockstep.forget(GUARD_TARGETS)
            elif health.node != self.name:
                self._lockstep.allow(health.node, health.stamp + MAX_CLOCK_LEAD_NS, health.max_silence_s)
