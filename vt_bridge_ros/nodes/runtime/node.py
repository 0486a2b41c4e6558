"""What all our nodes share: clocks, watched inputs, a heartbeat, and an orderly end."""

import gc
import os
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from vt_bridge_ros.core.config.profile import Profile, Realtime
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import Now, nanoseconds
from vt_bridge_ros.nodes.runtime.loop import Log, Loop
from vt_bridge_ros.nodes.runtime.parameters import declare_settings
from vt_bridge_ros.system.processes import STOP_SIGNALS
from vt_bridge_ros.system.profiles import digest
from vt_bridge_ros.system.realtime import computer_id, set_realtime_priority, stay_in_memory
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.health import COMPUTER, LEAD, PRIORITY, Health, write_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS, Topic

HEARTBEAT = nanoseconds(0.04)
# A node also beats while simulated time stands still.
WALL_HEARTBEAT_S = 0.25
# How long a node in a hurry leaves its other topics and its services waiting: as a rule, and at most.
CHORES, LATEST_CHORES = nanoseconds(0.0035), nanoseconds(0.01)
SILENCE = nanoseconds(2.0)
IDLE_WAIT_S = 0.05
NO_PRIORITY = Realtime(priority=0)
# Simulated time that moves back, or on by more than this at once, was stepped.
LONGEST_STRIDE = nanoseconds(5.0)


class Node(ABC):
    name: ClassVar[str]
    # A node with no deadline sleeps this long between rounds, and so takes its messages in batches.
    nap_s = 0.0
    owns_clock: ClassVar[bool] = False
    # The parts of the profile that it works by.
    settings: ClassVar[tuple[str, ...]]

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        self.profile = profile
        # Before DDS starts its threads, which inherit it. A simulation waits for its nodes instead.
        priority = (
            set_realtime_priority(NO_PRIORITY if profile.mocked else profile.realtime, self.name)
            if "realtime" in self.settings
            else 0
        )
        sim_time = profile.mocked and not self.owns_clock
        self.loop = Loop(self.name, sim_time=sim_time, ros_arguments=ros_arguments)
        self.log = Log(self.loop.node.get_logger().name)
        self.facts = {"pid": str(os.getpid()), "profile": digest(profile), PRIORITY: str(priority)}
        self.facts[COMPUTER] = computer_id()
        self._clock = Now(0, 0)
        declare_settings(self.loop.node, profile, self.settings)
        self.stopping = False
        self._heard: dict[str, int | None] = {}
        self._errors: dict[str, str] = {}
        self._diagnostics = self.loop.publisher(DIAGNOSTICS)
        self._beaten, self._attended, self._next_wall, self._wait = 0, 0, 0.0, 0.0
        # For `step` to set: whether to wake for the loop's favoured topics alone, and whether it just answered one.
        self.controlling = self.answered = False

    @abstractmethod
    def step(self, now: Now) -> float:
        """Act on what has arrived. Return the longest wait for more, in real seconds."""

    def now(self) -> Now:
        ros = self.loop.now()
        if not self.profile.mocked:
            return Now(ros, time.monotonic_ns())
        stride = ros - self._clock.ros
        self._clock = Now(ros, self._clock.steady + stride * (0 <= stride <= LONGEST_STRIDE))
        return self._clock

    def listen(self, handlers: Mapping[Topic, Handler], loop: Loop | None = None, *, newest_only: bool = False) -> None:
        """Subscribe to streams that the node cannot work without."""
        for topic, handler in handlers.items():
            self._heard[topic.name] = None
            (loop or self.loop).subscribe(topic, partial(self._take, topic.name, handler), newest_only=newest_only)

    def bad_input(self) -> str | None:
        return next(iter(self._errors.values()), None)

    def problem(self, now: Now) -> str | None:
        """Why the node cannot work now, if it cannot."""
        for name, heard in self._heard.items():
            if heard is None or now.steady - heard > SILENCE:
                return f"no messages on {name}; check that its publisher runs, and the profile's topics"
        return self.bad_input()

    def beat(self, now: Now) -> None:
        health = Health(self.name, now.ros, self.problem(now) or "", self.facts)
        self._diagnostics.publish(write_health(health))

    def keep_step(self, stamp: int) -> None:
        """Have a simulation wait for this node at the next sample, not only at its next heartbeat."""
        if self.profile.mocked:
            behind = stamp + nanoseconds(1 / self.profile.state_rate) - LEAD
            self._diagnostics.publish(write_health(Health(self.name, behind, "", self.facts)))
            self._beaten, self._next_wall = self.now().steady, time.monotonic() + WALL_HEARTBEAT_S

    def finish(self) -> None:  # noqa: B027  (optional)
        """Leave things safe."""

    def run(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "stopping", True))
        # Collections during control then have little to look through.
        gc.freeze()
        if self.facts[PRIORITY] != "0":
            stay_in_memory()
        try:
            while not self.stopping:
                self.spin_once()
        finally:
            self.finish()
            self._diagnostics.publish(write_health(Health(self.name, self.now().ros, "ended", gone=True)))
            self.loop.close()
            gc.unfreeze()

    def spin_once(self) -> None:
        if self.nap_s:
            time.sleep(self.nap_s)
        if not (self.controlling and self.loop.spin_few(self._wait)):
            self.loop.spin_once(0 if self.controlling else self._wait)
        now, self.answered = self.now(), False
        self._wait = self.step(now)
        # In a hurry, all else waits for the lull after an answer.
        if self.controlling:
            waited = now.steady - self._attended
            if waited < (CHORES if self.answered else LATEST_CHORES) and time.monotonic() < self._next_wall:
                return
            self.loop.spin_once(0)
            self._wait = self.step(now := self.now())
        self._attended = now.steady
        if now.steady - self._beaten >= HEARTBEAT or time.monotonic() > self._next_wall:
            self._beaten, self._next_wall = now.steady, time.monotonic() + WALL_HEARTBEAT_S
            self.beat(now)

    def _take(self, name: str, handler: Handler, raw: bytes) -> None:
        now = self.now()
        self._heard[name] = now.steady
        try:
            handler(raw, now.ros)
        except UserError as error:
            self._errors[name] = f"{name}: {error}"
        else:
            self._errors.pop(name, None)
