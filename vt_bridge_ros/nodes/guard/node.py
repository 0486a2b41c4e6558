"""The guard: the only publisher on the controller's topics."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import Guard
from vt_bridge_ros.core.messages import SHUT_DOWN, TELEOP, USER_STOP, Command, FollowRequest, State
from vt_bridge_ros.core.robot.streams import REWIND
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.system.progress import complain
from vt_bridge_ros.wire import cdr, drivers, handlers, messages
from vt_bridge_ros.wire.health import WEIGHT
from vt_bridge_ros.wire.topics import COMMAND, GRIPPER_TARGET, STATUS, STOP, TELEOP_GRIPPER, Delivery, RobotTopics

# How long after a wrench the guard polls for its command.
ADAPTER_TICK = nanoseconds(0.00015)
# Without a sample, it ticks after this many periods. With fewer it would wake just before each sample too.
LONGEST_WAIT_PERIODS = 1.5
# At its end, it takes the force off for this long at most, and waits this long for a simulated clock to go on.
LAST_RELEASE_S = 4.0
STANDSTILL_S = 6.0


class GuardNode(Node):
    name = "guard"
    settings = (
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
        self._guard = guard = Guard(profile, journal.recall(), partial(sign_check.is_checked, profile))
        self._stamp = self._polled = 0
        self._told = guard.status
        self._teleop_gripper: float | None = None

        self._topics, loop = RobotTopics(profile), self.loop
        self._targets, self._gripper, self._status = map(loop.publisher, (self._topics.target, GRIPPER_TARGET, STATUS))
        self._wrenches = loop.publisher(self._topics.controller_wrench) if self._topics.controller_wrench else None
        self._outputs = [each for each in (self._targets, self._wrenches) if each]
        for topic, handler in handlers.stop_handlers(profile, guard.inputs.on_robot_state).items():
            loop.subscribe(topic, handler)
        self.listen(handlers.guard_handlers(guard, profile, self.now))
        loop.subscribe(COMMAND, lambda raw: guard.on_command(messages.read_command(raw), self.now()))
        loop.subscribe(TELEOP_GRIPPER, partial(self._if_teleoperated, self._on_teleop_gripper))
        loop.subscribe(self._topics.teleop, partial(self._if_teleoperated, self._on_teleop_target))
        # A reliable subscription loses no press, and only one of best effort hears every publisher.
        for topic in (STOP, STOP.using(Delivery.BEST_EFFORT)):
            loop.subscribe(topic, self._on_stop)
        loop.favour([self._topics.wrench, COMMAND])
        self._streams = self._topics.wrench, self._topics.pose, self._topics.joints
        self._teleop_inputs = TELEOP_GRIPPER, self._topics.teleop
        loop.serve(services.FOLLOW, self._follow)
        loop.serve(services.HOME, lambda _: self._start(guard.home))
        loop.serve(services.GUIDE, lambda _: self._start(guard.guide))
        loop.serve(services.TARE, lambda asked: guard.tare(self.now(), free=asked.free))
        loop.serve(services.GRIP, self._grip)
        loop.serve(services.HOLD, lambda _: guard.hold())
        loop.serve(services.STOP, lambda _: guard.trip(USER_STOP))
        loop.serve(services.RESET, lambda _: guard.reset(self.now()))

    def step(self, now: Now) -> float:
        guard = self._guard
        self._tick()
        newest = guard.inputs.sensors.wrench.newest
        if not (self.answered or self.profile.mocked) and newest != self._polled and guard.expects_command(now):
            # The wrench has been checked while the adapter computes its answer.
            self._polled = newest
            self.loop.expect(COMMAND, ADAPTER_TICK)
            self._tick()
        self._journal.write(guard.memory)
        if guard.status is not self._told:
            self._tell(now)
        self.controlling = not guard.status.at_rest
        return LONGEST_WAIT_PERIODS / self.profile.state_rate if self.controlling else IDLE_WAIT_S

    def problem(self, now: Now) -> str | None:
        return self.bad_input() or self._guard.inputs.problem(now) or self._rival()

    def beat(self, now: Now) -> None:
        if not self._guard.status.at_rest:
            self._guard.trip_if_moving(self._rival())
        self._tell(now)
        self.facts[WEIGHT] = f"{-self._guard.weight[2]:.0f}" if self._guard.weight.any() else ""
        super().beat(now)

    def finish(self) -> None:
        """The controller pulls toward its last target for ever, so take the force off first."""
        self.stopping = True
        guard = self._guard
        guard.trip_if_moving(SHUT_DOWN)
        # Simulated time is slow on a busy computer, and stands still once the simulator has ended.
        began = last = self.now().steady
        advanced = time.monotonic()
        while guard.unfinished and seconds(last - began) < LAST_RELEASE_S:
            self.spin_once()
            if (now := self.now().steady) != last:
                last, advanced = now, time.monotonic()
            elif time.monotonic() - advanced > STANDSTILL_S:
                break
        self._journal.sign_off()

    def _tick(self) -> None:
        """Check every sample that has arrived, and then send what the guard allows."""
        guard = self._guard
        if self.controlling:
            for topic in (*self._streams, *(self._teleop_inputs if guard.status.method == TELEOP else ())):
                self.loop.take(topic)
        guard.trip_if_moving(self.bad_input() or "")
        stamp, target, wrench, width = guard.tick(self.now())
        if self._wrenches:
            sensors = guard.inputs.sensors
            if wrench is not None:
                self._wrenches.publish(drivers.write_wrench(stamp, self.profile.tool.link, wrench))
            # The standby goes on until the controller has discovered this guard.
            if self._wrenches.get_subscription_count():
                self._journal.fed = max(sensors.wrench.newest, sensors.pose.newest)
        if target is not None:
            # A target carries the stamp of the newest sample behind it, and stamps rise unless the clock was stepped.
            self._stamp = stamp if stamp < self._stamp - REWIND else max(stamp, self._stamp + 1)
            self._targets.publish(drivers.write_target(self._stamp, target, self.profile))
            self.answered = True
        if width is not None:
            self._gripper.publish(drivers.write_width(self._stamp, width))

    def _on_stop(self, raw: bytes) -> None:
        if cdr.decode(STOP.kind, raw).data:
            self._guard.trip(USER_STOP)

    def _follow(self, asked: Any) -> None:
        order = FollowRequest(asked.episode, asked.method, asked.instruction, asked.shadow, asked.reduced)
        self._start(partial(self._guard.follow, order))

    def _grip(self, asked: Any) -> None:
        self._guard.status.require_idle()
        if not 0 <= asked.width <= (widest := self.profile.limits.gripper_width):
            raise UserError(f"the gripper opens from 0 to {widest:g} m; give such a width")
        self._gripper.publish(drivers.write_width(self.now().ros, asked.width))

    def _start(self, motion: Callable[[Now], None]) -> None:
        now = self.now()
        if problem := (SHUT_DOWN if self.stopping else self.problem(now)):
            raise UserError(problem)
        for output in self._outputs:
            if not self.loop.has_controller(output.topic_name):
                raise UserError(
                    f"no controller listens on {output.topic_name}; start it, or correct the profile's topics"
                )
        motion(now)
        self._teleop_gripper = None

    def _tell(self, now: Now) -> None:
        status = self._guard.status
        if status.reason and status.reason not in self._told.reason:
            complain(f"Stopped: {status.reason}")
        self._told = status
        self._status.publish(messages.write_status(status, now.ros))

    def _rival(self) -> str:
        """The second publisher of the wrench is the standby."""
        for output in self._outputs:
            if self.loop.node.count_publishers(output.topic_name) > (2 if output is self._wrenches else 1):
                return (
                    f"another node publishes on {output.topic_name}; stop it. "
                    f"Teleoperation belongs on {self._topics.teleop.name}"
                )
        return ""

    def _if_teleoperated(self, handler: Callable[[bytes, Now], None], raw: bytes) -> None:
        if self._guard.status.state == State.FOLLOWING and self._guard.status.method == TELEOP:
            try:
                handler(raw, self.now())
            except UserError as error:
                self._guard.trip(f"teleoperation input: {error}")

    def _on_teleop_target(self, raw: bytes, now: Now) -> None:
        stamp, target = drivers.read_target(raw, now.ros, self.profile)
        self._guard.on_command(Command(stamp, "", target, self._teleop_gripper), now)

    def _on_teleop_gripper(self, raw: bytes, now: Now) -> None:
        self._teleop_gripper = float(drivers.read_width(raw, now.ros)[1][0])
