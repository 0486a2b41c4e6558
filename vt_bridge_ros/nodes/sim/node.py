"""The simulator, behind the real drivers' topics. It owns /clock."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import SCENE_SETTLING
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.sim.cell import CellNode
from vt_bridge_ros.sim.lockstep import Lockstep
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.sim.ur import Ur
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.health import LEAD, read_health
from vt_bridge_ros.wire.topics import CLOCK, DIAGNOSTICS, GRIPPER_TARGET, POSE, WRENCH, Topic

TARGETS = "the guard's targets"
RETRY_S = 0.02


class SimNode(CellNode):
    owns_clock = True

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        self._simulator = Simulator(profile)
        # Rendering for the first time is slow, and may fail.
        self._simulator.world.render("scene")
        super().__init__(profile, ros_arguments, self._simulator)
        self._period = nanoseconds(1 / profile.state_rate)
        self._lockstep = Lockstep(self._simulator.settings.patience)
        self._due = self._announced = 0.0
        self._robot, loop = self._simulator.robot, self.loop
        self._target = next(iter(self._robot.heard))
        self._publishers = {topic: loop.publisher(topic) for topic in (*self._robot.published, CLOCK)}
        for topic in reversed(self._robot.heard):
            loop.subscribe(topic, partial(self._on_controller, topic))
        loop.subscribe(GRIPPER_TARGET, self._on_width)
        loop.subscribe(DIAGNOSTICS, self._on_health)
        loop.serve(services.INJECT_FAULT, self._inject)
        loop.serve(services.RECOVER, lambda _: self._robot.recover())
        if isinstance(robot := self._robot, Ur):
            loop.serve(services.ZERO_UR_SENSOR, lambda _: robot.zero_sensor())

    def now(self) -> Now:
        return Now(self._robot.now, self._simulator.world.time)

    def step(self, now: Now) -> float:
        wall = time.monotonic()
        if wall < self._due:
            return self._due - wall
        if self._lockstep.must_wait(now.ros, wall, [TARGETS] if self._status.at_rest else []):
            # A node that has just started, or missed a tick, needs the time in order to catch up.
            if wall - self._announced > RETRY_S:
                self._announce()
            return RETRY_S
        self._advance()
        busy = not self._status.at_rest or 0 <= now.ros - self._simulator.trial.start < SCENE_SETTLING
        speed = self._simulator.settings.speed
        self._due = max(self._due, wall - RETRY_S) + seconds(self._period) / (speed if busy else min(speed, 1))
        return 0.0

    def beat(self, now: Now) -> None:
        count = self.loop.node.count_publishers
        if any(count(topic.name) > 1 for topic in self._robot.published if topic.kind in (POSE, WRENCH)):
            raise UserError(
                "another driver publishes on the simulation's DDS domain; give that robot another ROS_DOMAIN_ID"
            )
        super().beat(now)

    def finish(self) -> None:
        self._simulator.world.close()

    def _advance(self) -> None:
        if self._status.reason:
            self._robot.goals.drop()
        for topic, raw in self._simulator.advance():
            self._publishers[topic].publish(raw)
        self._end_period()
        self._announce()

    def _announce(self) -> None:
        self._announced = time.monotonic()
        self._publishers[CLOCK].publish(cdr.encode(CLOCK.kind, cdr.make_time(self.now().ros)))

    def _inject(self, request: Any) -> None:
        offset = self._robot.clock_offset
        self._robot.inject(request.name)
        self._lockstep.shift(self._robot.clock_offset - offset)
        # A stepped clock must be known before a sample carries its time.
        self._announce()
        # The adapter may fall silent now, and the guard steps without it only once time has gone on.
        self._lockstep.forget(TARGETS)

    def _on_controller(self, topic: Topic, raw: bytes) -> None:
        if topic == self._target:
            self._robot.publishers = self.loop.node.count_publishers(topic.name)
            self._lockstep.allow(TARGETS, cdr.read_stamp(topic.kind, raw) + self._period)
        self._robot.heard[topic](raw)

    def _on_width(self, raw: bytes) -> None:
        self._robot.goals.want(drivers.read_width(raw, 0)[1][0], insist=self._status.at_rest)

    def _on_health(self, raw: bytes) -> None:
        for health in read_health(raw):
            if health.gone:
                self._lockstep.forget(health.node)
                self._lockstep.forget(TARGETS)
            elif health.node != self.name:
                self._lockstep.allow(health.node, health.stamp + LEAD, health.longest_silence)
