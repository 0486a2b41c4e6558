"""The guard's ROS node, which is the only publisher of the controller's targets."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import Guard
from vt_bridge_ros.core.messages import SHUT_DOWN, TELEOP, USER_STOP, Command, FollowRequest, State
from vt_bridge_ros.core.robot.streams import CLOCK_REWIND_NS
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.system.progress import print_error
from vt_bridge_ros.wire import cdr, drivers, handlers, messages
from vt_bridge_ros.wire.health import WEIGHT
from vt_bridge_ros.wire.topics import COMMAND, GRIPPER_TARGET, STATUS, STOP, TELEOP_GRIPPER, Delivery, RobotTopics

# After a wrench, the guard polls this long for the adapter's command.
COMMAND_POLL_NS = nanoseconds(0.00015)
# Without a sample, it ticks after this many periods. With fewer it would wake just before each sample too.
MAX_WAIT_PERIODS = 1.5
# At shutdown, it takes the force off for this long at most.
SHUTDOWN_RELEASE_S = 4.0
# At shutdown, it gives up on a simulated clock that has stood still for this many real seconds.
STOPPED_CLOCK_TIMEOUT_S = 6.0


class GuardNode(Node):
    """Connects a `Guard` to topics and services, and writes its memory to the journal at each step."""

    name = "guard"
    profile_keys = (
        "action_space",
        "controller",
        "home",
        "limits",
        "pose_frame",
        "realtime",
        "time_limit",
        "tool",
        "topics",
        "wrench",
    )

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], journal: Journal) -> None:
        super().__init__(profile, ros_arguments)
        self._journal = journal
        self._guard = Guard(profile, journal.read(), partial(sign_check.is_checked, profile))
        self._target_stamp = 0
        # The stamp of the last wrench after which the node polled for a command.
        self._polled_stamp = 0
        self._published_status = self._guard.status
        self._teleop_width: float | None = None

        topics = RobotTopics(profile)
        self._topics = topics
        self._sensor_topics = (topics.wrench, topics.pose, topics.joints)
        self._teleop_topics = (TELEOP_GRIPPER, topics.teleop)
        self._target_publisher = self.loop.publisher(topics.target)
        self._gripper_publisher = self.loop.publisher(GRIPPER_TARGET)
        self._status_publisher = self.loop.publisher(STATUS)
        self._wrench_publisher = self.loop.publisher(topics.controller_wrench) if topics.controller_wrench else None
        self._controller_publishers = [
            publisher for publisher in (self._target_publisher, self._wrench_publisher) if publisher
        ]
        self._subscribe()
        self._advertise_services()

    def step(self, now: Now) -> float:
        guard = self._guard
        self._tick()
        newest = guard.inputs.sensors.wrench.newest_stamp
        may_poll = not self.answered and not self.profile.mocked and newest != self._polled_stamp
        if may_poll and guard.expects_command(now):
            # The wrench has been checked while the adapter computes its answer.
            self._polled_stamp = newest
            self.loop.busy_wait_for(COMMAND, COMMAND_POLL_NS)
            self._tick()
        self._journal.write(guard.memory)
        if guard.status is not self._published_status:
            self._publish_status(now)
        self.controlling = not guard.status.at_rest
        return MAX_WAIT_PERIODS / self.profile.state_rate if self.controlling else IDLE_WAIT_S

    def problem(self, now: Now) -> str | None:
        return self.input_error() or self._guard.inputs.problem(now) or self._second_publisher()

    def publish_heartbeat(self, now: Now) -> None:
        if not self._guard.status.at_rest:
            self._guard.trip_if_moving(self._second_publisher())
        self._publish_status(now)
        weight = self._guard.weight
        self.facts[WEIGHT] = f"{-weight[2]:.0f}" if weight.any() else ""
        super().publish_heartbeat(now)

    def finish(self) -> None:
        """Take the force off before the node ends, since the controller pulls toward its last target for ever."""
        self.stopping = True
        guard = self._guard
        guard.trip_if_moving(SHUT_DOWN)
        # Simulated time is slow on a busy computer, and stands still once the simulator has ended.
        started_at = self.now().steady
        latest = started_at
        advanced_at = time.monotonic()
        while guard.is_active and seconds(latest - started_at) < SHUTDOWN_RELEASE_S:
            self.spin_once()
            now = self.now().steady
            if now != latest:
                latest = now
                advanced_at = time.monotonic()
            elif time.monotonic() - advanced_at > STOPPED_CLOCK_TIMEOUT_S:
                break
        self._journal.end_heartbeat()

    def _subscribe(self) -> None:
        guard = self._guard
        loop = self.loop
        for topic, handler in handlers.stop_handlers(self.profile, guard.inputs.on_robot_state).items():
            loop.subscribe(topic, handler)
        self.subscribe_required(handlers.guard_handlers(guard, self.profile, self.now))
        loop.subscribe(COMMAND, lambda raw: guard.on_command(messages.read_command(raw), self.now()))
        loop.subscribe(TELEOP_GRIPPER, partial(self._if_teleoperated, self._on_teleop_gripper))
        loop.subscribe(self._topics.teleop, partial(self._if_teleoperated, self._on_teleop_target))
        # A reliable subscription loses no press, and only a best-effort one matches every publisher.
        for topic in (STOP, STOP.using(Delivery.BEST_EFFORT)):
            loop.subscribe(topic, self._on_stop)
        loop.set_priority_topics([self._topics.wrench, COMMAND])

    def _advertise_services(self) -> None:
        guard = self._guard
        loop = self.loop
        loop.serve(services.FOLLOW, self._on_follow)
        loop.serve(services.HOME, lambda _: self._start(guard.home))
        loop.serve(services.GUIDE, lambda _: self._start(guard.guide))
        loop.serve(services.TARE, lambda request: guard.tare(self.now(), free=request.free))
        loop.serve(services.GRIP, self._on_grip)
        loop.serve(services.HOLD, lambda _: guard.end_motion())
        loop.serve(services.STOP, lambda _: guard.trip(USER_STOP))
        loop.serve(services.RESET, lambda _: guard.reset(self.now()))

    def _tick(self) -> None:
        """Check every sample that has arrived, and then send what the guard allows."""
        guard = self._guard
        if self.controlling:
            for topic in self._sensor_topics:
                self.loop.handle_queued(topic)
            if guard.status.method == TELEOP:
                for topic in self._teleop_topics:
                    self.loop.handle_queued(topic)
        guard.trip_if_moving(self.input_error() or "")
        stamp, target, wrench, width = guard.tick(self.now())
        if self._wrench_publisher:
            sensors = guard.inputs.sensors
            if wrench is not None:
                self._wrench_publisher.publish(drivers.write_wrench(stamp, self.profile.tool.link, wrench))
            # The standby goes on until the controller has discovered this guard.
            if self._wrench_publisher.get_subscription_count():
                self._journal.handled_stamp = max(sensors.wrench.newest_stamp, sensors.pose.newest_stamp)
        if target is not None:
            # A target carries the stamp of the newest sample behind it, and stamps rise unless the clock was stepped.
            if stamp < self._target_stamp - CLOCK_REWIND_NS:
                self._target_stamp = stamp
            else:
                self._target_stamp = max(stamp, self._target_stamp + 1)
            self._target_publisher.publish(drivers.write_target(self._target_stamp, target, self.profile))
            self.answered = True
        if width is not None:
            self._gripper_publisher.publish(drivers.write_width(self._target_stamp, width))

    def _on_stop(self, raw: bytes) -> None:
        if cdr.decode(STOP.kind, raw).data:
            self._guard.trip(USER_STOP)

    def _on_follow(self, request: Any) -> None:
        episode = FollowRequest(request.episode, request.method, request.instruction, request.shadow, request.reduced)
        self._start(partial(self._guard.follow, episode))

    def _on_grip(self, request: Any) -> None:
        self._guard.status.require_idle()
        max_width = self.profile.limits.gripper_width
        if not 0 <= request.width <= max_width:
            raise UserError(f"the gripper opens from 0 to {max_width:g} m; give such a width")
        self._gripper_publisher.publish(drivers.write_width(self.now().ros, request.width))

    def _start(self, start_motion: Callable[[Now], None]) -> None:
        """Start a motion, unless the node has a problem or no controller subscribes to its topics."""
        now = self.now()
        if self.stopping:
            raise UserError(SHUT_DOWN)
        if problem := self.problem(now):
            raise UserError(problem)
        for publisher in self._controller_publishers:
            if not self.loop.has_controller(publisher.topic_name):
                raise UserError(
                    f"no controller listens on {publisher.topic_name}; start it, or correct the profile's topics"
                )
        start_motion(now)
        self._teleop_width = None

    def _publish_status(self, now: Now) -> None:
        """Publish the guard's status, and print a new reason for a stop."""
        status = self._guard.status
        if status.reason and status.reason not in self._published_status.reason:
            print_error(f"Stopped: {status.reason}")
        self._published_status = status
        self._status_publisher.publish(messages.write_status(status, now.ros))

    def _second_publisher(self) -> str:
        """Return a reason to trip if another node publishes to the controller."""
        for publisher in self._controller_publishers:
            # The standby publishes the wrench too.
            allowed = 2 if publisher is self._wrench_publisher else 1
            if self.loop.node.count_publishers(publisher.topic_name) > allowed:
                return (
                    f"another node publishes on {publisher.topic_name}; stop it. "
                    f"Teleoperation belongs on {self._topics.teleop.name}"
                )
        return ""

    def _if_teleoperated(self, handler: Callable[[bytes, Now], None], raw: bytes) -> None:
        """Pass a message to its handler during a teleoperated episode, and drop it otherwise."""
        if self._guard.status.state == State.FOLLOWING and self._guard.status.method == TELEOP:
            try:
                handler(raw, self.now())
            except UserError as error:
                self._guard.trip(f"teleoperation input: {error}")

    def _on_teleop_target(self, raw: bytes, now: Now) -> None:
        stamp, target = drivers.read_target(raw, now.ros, self.profile)
        self._guard.on_command(Command(stamp, "", target, self._teleop_width), now)

    def _on_teleop_gripper(self, raw: bytes, now: Now) -> None:
        _, width = drivers.read_width(raw, now.ros)
        self._teleop_width = float(width[0])
