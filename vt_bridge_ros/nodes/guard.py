"""The guard: the only publisher on the controller's topic."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from vt_bridge_ros.core.commands import TELEOP, USER_STOP, Command, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import Guard
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.base import IDLE_WAIT_S, Node
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import COMMAND, GRIPPER_TARGET, STATUS, TELEOP_GRIPPER, TELEOP_TARGET, RobotTopics

# Until a command is this many periods late, the guard steps when it comes, and so adds no delay of its own.
LATE = 2.5
LAST_RETREAT_S = 3.0


class GuardNode(Node):
    name = "guard"

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        super().__init__(profile, ros_arguments)
        self._guard = guard = Guard(profile)
        self._period = nanoseconds(1 / profile.state_rate)
        self._stepped = self._stamp = 0
        self._obeyed: Command | None = None
        self._told = guard.status
        self._teleop_gripper: float | None = None
        self._sent_gripper: float | None = None

        topics, loop = RobotTopics(profile), self.loop
        self._targets, self._gripper, self._status = map(loop.publisher, (topics.target, GRIPPER_TARGET, STATUS))
        self.listen(
            {
                topics.pose: lambda raw, at: guard.on_pose(*drivers.read_pose(raw, at, profile), self.now()),
                topics.wrench: lambda raw, at: guard.on_wrench(*drivers.read_wrench(raw, at, profile), self.now()),
            }
        )
        loop.subscribe(COMMAND, lambda raw: guard.on_command(messages.read_command(raw), self.now()))
        loop.subscribe(TELEOP_GRIPPER, partial(self._if_teleoperated, self._on_teleop_gripper))
        loop.subscribe(TELEOP_TARGET, partial(self._if_teleoperated, self._on_teleop_target))
        loop.serve(
            services.FOLLOW, lambda asked: self._start(guard.follow, asked.episode, asked.method, asked.instruction)
        )
        loop.serve(services.HOME, lambda _: self._start(guard.home))
        loop.serve(services.HOLD, lambda _: guard.hold())
        loop.serve(services.STOP, lambda _: guard.trip(USER_STOP))
        loop.serve(services.RESET, lambda _: guard.reset(self.now()))

    def step(self, now: Now) -> float:
        guard = self._guard
        if not guard.status.at_rest and (problem := self.bad_input()):
            guard.trip(problem)
        command = guard.command if guard.status.method != TELEOP else None
        fresh = command is not None and command is not self._obeyed
        expected = command is not None and now.ros - command.stamp < LATE * self._period
        due = now.steady - self._stepped >= 0.9 * self._period and not expected
        if not guard.status.at_rest and (fresh or due or guard.status is not self._told):
            self._obeyed = command
            self._send(now, command.stamp if command and fresh else now.ros)
        if guard.status is not self._told:
            self._tell(now)
        return IDLE_WAIT_S if guard.status.at_rest else seconds(self._period)

    def problem(self, now: Now) -> str | None:
        return self.bad_input() or self._guard.sensor_problem(now) or self._rival()

    def beat(self, now: Now) -> None:
        if not self._guard.status.at_rest and (problem := self._rival()):
            self._guard.trip(problem)
        self._tell(now)
        super().beat(now)

    def finish(self) -> None:
        """The controller pulls toward its last target for ever, so take the force off first."""
        self.stopping = True
        self._guard.hold()
        deadline = time.monotonic() + LAST_RETREAT_S
        while not self._guard.status.at_rest and time.monotonic() < deadline:
            self.spin_once()

    def _start(self, motion: Callable[..., None], *arguments: str) -> None:
        now = self.now()
        if problem := ("the guard is shutting down" if self.stopping else self.problem(now)):
            raise UserError(problem)
        if not self._targets.get_subscription_count():
            raise UserError(
                f"no controller listens on {self.profile.topics.target}; start it, or correct topics.target"
            )
        motion(*arguments, now)
        self._teleop_gripper = None

    def _send(self, now: Now, stamp: int) -> None:
        """A target carries the stamp of the newest sample behind it."""
        self._stepped, self._stamp = now.steady, max(stamp, self._stamp + 1)
        if (target := self._guard.step(now)) is not None:
            self._targets.publish(drivers.write_pose(self._stamp, self.profile.base_frame, target))
        if (width := self._guard.gripper) is not None and width != self._sent_gripper:
            self._sent_gripper = width
            self._gripper.publish(drivers.write_width(self._stamp, width))

    def _tell(self, now: Now) -> None:
        status = self._guard.status
        if status.reason and not self._told.reason:
            self.log.error(f"Stopped: {status.reason}")
        self._told = status
        self._status.publish(messages.write_status(status, now.ros))

    def _rival(self) -> str | None:
        topic = self.profile.topics.target
        if self.loop.node.count_publishers(topic) > 1:
            return f"another node publishes on {topic}; stop it, or have it publish on {TELEOP_TARGET.name}"
        return None

    def _if_teleoperated(self, handler: Callable[[bytes, Now], None], raw: bytes) -> None:
        if self._guard.status.state == State.FOLLOWING and self._guard.status.method == TELEOP:
            try:
                handler(raw, self.now())
            except UserError as error:
                self._guard.trip(f"teleoperation input: {error}")

    def _on_teleop_target(self, raw: bytes, now: Now) -> None:
        stamp, pose = drivers.read_pose(raw, now.ros, self.profile)
        self._guard.on_command(Command(stamp, "", pose, self._teleop_gripper), now)

    def _on_teleop_gripper(self, raw: bytes, now: Now) -> None:
        self._teleop_gripper = float(drivers.read_width(raw, now.ros)[1][0])
