"""The simulator, behind the real drivers' topics. It owns /clock."""

import time
from collections.abc import Sequence
from typing import Any

from vt_bridge_ros.core.commands import SCENE_SETTLING, TELEOP, GuardStatus, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.base import HEARTBEAT, Node
from vt_bridge_ros.sim import franka
from vt_bridge_ros.sim.lockstep import Lockstep
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.wire import cdr, drivers, messages
from vt_bridge_ros.wire.health import read_health
from vt_bridge_ros.wire.topics import CLOCK, DIAGNOSTICS, GRIPPER_TARGET, STATUS, TELEOP_TARGET, TRIAL

# How far the clock may run past a node's last heartbeat.
LEAD = HEARTBEAT + nanoseconds(0.02)
TARGETS = "the guard's targets"
RETRY_S = 0.02


class SimNode(Node):
    name = "sim"
    owns_clock = True

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        self._simulator = Simulator(profile)
        # Rendering for the first time is slow, and may fail.
        self._simulator.world.render("scene")
        super().__init__(profile, ros_arguments)
        self._period = nanoseconds(1 / profile.state_rate)
        self._lockstep = Lockstep(self._simulator.settings.patience)
        self._status = GuardStatus()
        self._due = self._announced = 0.0
        self._contested = False
        loop = self.loop
        self._publishers = {topic: loop.publisher(topic) for topic in (*franka.PUBLISHED, CLOCK, TRIAL, TELEOP_TARGET)}
        loop.subscribe(franka.TARGET_TOPIC, self._on_target)
        loop.subscribe(GRIPPER_TARGET, lambda raw: self._simulator.on_gripper(raw, self.now().ros))
        loop.subscribe(STATUS, self._on_status)
        loop.subscribe(DIAGNOSTICS, self._on_health)
        loop.serve(services.RESET_SCENE, self._reset)
        loop.serve(services.INJECT_FAULT, lambda request: self._simulator.drivers.inject(request.name))

    def now(self) -> Now:
        return Now(self._simulator.world.time, self._simulator.world.time)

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
        busy = not self._status.at_rest or now.ros - self._simulator.trial.start < SCENE_SETTLING
        speed = self._simulator.settings.speed
        self._due = max(self._due, wall - RETRY_S) + seconds(self._period) / (speed if busy else min(speed, 1))
        return 0.0

    def beat(self, now: Now) -> None:
        count = self.loop.node.count_publishers
        if count(franka.POSE_TOPIC.name) > 1 or count(franka.WRENCH_TOPIC.name) > 1:
            raise UserError(
                "another driver publishes on the simulation's DDS domain; give that robot another ROS_DOMAIN_ID"
            )
        self._contested = count(franka.TARGET_TOPIC.name) > 1
        self._publishers[TRIAL].publish(messages.write_trial(self._simulator.trial))
        super().beat(now)

    def finish(self) -> None:
        self._simulator.world.close()

    def _advance(self) -> None:
        for topic, raw in self._simulator.advance():
            self._publishers[topic].publish(raw)
        teleoperated = self._status.state == State.FOLLOWING and self._status.method == TELEOP
        if teleoperated and (hand := self._simulator.operate()) is not None:
            self._publishers[TELEOP_TARGET].publish(drivers.write_pose(self.now().ros, franka.BASE_FRAME, hand))
        self._announce()

    def _announce(self) -> None:
        self._announced = time.monotonic()
        self._publishers[CLOCK].publish(cdr.encode(CLOCK.kind, cdr.make_time(self.now().ros)))

    def _reset(self, request: Any) -> None:
        if not self._status.at_rest:
            raise UserError(f"the arm is {self._status.state}; change the scene when it is at rest")
        self._simulator.reset(request.seed, scripted=request.scripted)
        self._publishers[TRIAL].publish(messages.write_trial(self._simulator.trial))

    def _on_target(self, raw: bytes) -> None:
        # As CRISP does, drop every target while the topic has a second publisher.
        if not self._contested:
            self._simulator.on_target(raw)
        self._lockstep.allow(TARGETS, cdr.read_stamp(franka.TARGET_TOPIC.kind, raw) + self._period)

    def _on_status(self, raw: bytes) -> None:
        self._status = messages.read_status(raw)

    def _on_health(self, raw: bytes) -> None:
        for health in read_health(raw):
            if health.gone:
                self._lockstep.forget(health.node)
            elif health.node != self.name:
                self._lockstep.allow(health.node, health.stamp + LEAD)
