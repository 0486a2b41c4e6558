"""The base class of all our nodes: their clocks, required inputs, heartbeat and shutdown."""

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
from vt_bridge_ros.system.realtime import computer_id, lock_memory, set_realtime_priority
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.health import COMPUTER, MAX_CLOCK_LEAD_NS, PRIORITY, Health, write_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS, Topic

HEARTBEAT_INTERVAL_NS = nanoseconds(0.04)
# In wall-clock time, so that heartbeats go on while simulated time stands still.
WALL_HEARTBEAT_INTERVAL_S = 0.25
# A node that is controlling handles its other topics and its services only this often, just after it has answered
# a sample. If it has nothing to answer, it does so after the maximum interval.
FULL_SPIN_INTERVAL_NS = nanoseconds(0.0035)
MAX_FULL_SPIN_INTERVAL_NS = nanoseconds(0.01)
# A required input that is silent for this long is reported as missing.
INPUT_TIMEOUT_NS = nanoseconds(2.0)
# What `step` returns when the node has no deadline.
IDLE_WAIT_S = 0.05
NO_PRIORITY = Realtime(priority=0)
# Simulated time that moves back, or on by more than this at once, was stepped.
MAX_CLOCK_ADVANCE_NS = nanoseconds(5.0)


class Node(ABC):
    """A node that alternates between handling messages and calling `step`, and publishes a heartbeat on /diagnostics.

    A subclass sets `name` and `profile_keys`, subscribes in its constructor, and implements `step`.
    """

    name: ClassVar[str]
    # The top-level keys of the profile that the node uses. It declares them as read-only ROS parameters.
    profile_keys: ClassVar[tuple[str, ...]]
    # A node with no deadline sleeps this long before each spin, and so takes its messages in batches.
    sleep_before_spin_s = 0.0
    # Whether the node publishes /clock, and so must not follow it.
    owns_clock: ClassVar[bool] = False

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        self.profile = profile
        # The priority is set before DDS starts its threads, which inherit it.
        priority = 0
        if "realtime" in self.profile_keys:
            # A simulation waits for its nodes, so they need no priority.
            priority = set_realtime_priority(NO_PRIORITY if profile.mocked else profile.realtime, self.name)
        sim_time = profile.mocked and not self.owns_clock
        self.loop = Loop(self.name, sim_time=sim_time, ros_arguments=ros_arguments)
        self.log = Log(self.loop.node.get_logger().name)
        declare_settings(self.loop.node, profile, self.profile_keys)

        # The key-value pairs of the heartbeat.
        self.facts = {
            "pid": str(os.getpid()),
            "profile": digest(profile),
            PRIORITY: str(priority),
            COMPUTER: computer_id(),
        }
        self.stopping = False
        # For `step` to set: whether the node should wake for the loop's priority topics alone.
        self.controlling = False
        # For `step` to set: whether it has just published its answer to a sample.
        self.answered = False

        self._last_sim_time = Now(0, 0)
        # By the name of each required topic: the steady time of its last message, and what was wrong with that.
        self._input_times_ns: dict[str, int | None] = {}
        self._input_errors: dict[str, str] = {}
        self._diagnostics = self.loop.publisher(DIAGNOSTICS)
        self._last_heartbeat_ns = 0
        self._wall_heartbeat_due_s = 0.0
        self._last_full_spin_ns = 0
        self._spin_timeout_s = 0.0

    @abstractmethod
    def step(self, now: Now) -> float:
        """Act on the messages that have arrived. Return the longest wait for more, in wall-clock seconds."""

    def now(self) -> Now:
        """Return ROS time and steady time. In a simulation, steady time is simulated time without its steps."""
        ros_ns = self.loop.now()
        if not self.profile.mocked:
            return Now(ros_ns, time.monotonic_ns())
        steady_ns = self._last_sim_time.steady
        advance_ns = ros_ns - self._last_sim_time.ros
        if 0 <= advance_ns <= MAX_CLOCK_ADVANCE_NS:
            steady_ns += advance_ns
        self._last_sim_time = Now(ros_ns, steady_ns)
        return self._last_sim_time

    def subscribe_required(
        self, handlers: Mapping[Topic, Handler], loop: Loop | None = None, *, newest_only: bool = False
    ) -> None:
        """Subscribe to required inputs. `problem` reports one that is silent, or whose handler raises a UserError."""
        loop = loop or self.loop
        for topic, handler in handlers.items():
            self._input_times_ns[topic.name] = None
            loop.subscribe(topic, partial(self._on_required_input, topic.name, handler), newest_only=newest_only)

    def input_error(self) -> str | None:
        """Return the error of a required input whose last message was malformed, or None."""
        return next(iter(self._input_errors.values()), None)

    def problem(self, now: Now) -> str | None:
        """Return why the node cannot work now, or None if it can."""
        for name, received_ns in self._input_times_ns.items():
            if received_ns is None or now.steady - received_ns > INPUT_TIMEOUT_NS:
                return f"no messages on {name}; check that its publisher runs, and the profile's topics"
        return self.input_error()

    def publish_heartbeat(self, now: Now) -> None:
        """Publish the heartbeat, with the node's `problem` and `facts`. Subclasses add their own periodic work."""
        health = Health(self.name, now.ros, self.problem(now) or "", self.facts)
        self._diagnostics.publish(write_health(health))

    def hold_simulation_at(self, stamp: int) -> None:
        """Make a simulation wait for this node at the sample after `stamp`, not only at the node's next heartbeat."""
        if not self.profile.mocked:
            return
        # The simulator runs until a fixed lead past a heartbeat's stamp, so this heartbeat is backdated by that lead.
        backdated = stamp + nanoseconds(1 / self.profile.state_rate) - MAX_CLOCK_LEAD_NS
        self._diagnostics.publish(write_health(Health(self.name, backdated, "", self.facts)))
        self._restart_heartbeat_timers(self.now())

    def finish(self) -> None:  # noqa: B027  (optional)
        """Leave the robot safe and release resources. `run` calls it at its end, after an exception too."""

    def run(self) -> None:
        """Spin until a stop signal arrives. Then call `finish`, and publish a last heartbeat that says so."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_stop_signal)
        # Garbage collections during control then have few objects to look through.
        gc.freeze()
        if self.facts[PRIORITY] != "0":
            lock_memory()
        try:
            while not self.stopping:
                self.spin_once()
        finally:
            self.finish()
            self._diagnostics.publish(write_health(Health(self.name, self.now().ros, "ended", gone=True)))
            self.loop.close()
            gc.unfreeze()

    def spin_once(self) -> None:
        """Wait for messages, handle them, call `step`, and publish a heartbeat if one is due."""
        if self.sleep_before_spin_s:
            time.sleep(self.sleep_before_spin_s)
        if not self.controlling:
            self.loop.spin_once(self._spin_timeout_s)
        elif not self.loop.spin_priority_topics(self._spin_timeout_s):
            self.loop.spin_once(0)
        now = self.now()
        self.answered = False
        self._spin_timeout_s = self.step(now)

        # During control, all other work waits for the pause between an answer and the next sample.
        if self.controlling:
            interval_ns = FULL_SPIN_INTERVAL_NS if self.answered else MAX_FULL_SPIN_INTERVAL_NS
            if now.steady - self._last_full_spin_ns < interval_ns and time.monotonic() < self._wall_heartbeat_due_s:
                return
            self.loop.spin_once(0)
            now = self.now()
            self._spin_timeout_s = self.step(now)
        self._last_full_spin_ns = now.steady

        since_heartbeat_ns = now.steady - self._last_heartbeat_ns
        if since_heartbeat_ns >= HEARTBEAT_INTERVAL_NS or time.monotonic() > self._wall_heartbeat_due_s:
            self._restart_heartbeat_timers(now)
            self.publish_heartbeat(now)

    def _restart_heartbeat_timers(self, now: Now) -> None:
        self._last_heartbeat_ns = now.steady
        self._wall_heartbeat_due_s = time.monotonic() + WALL_HEARTBEAT_INTERVAL_S

    def _on_stop_signal(self, *_: object) -> None:
        self.stopping = True

    def _on_required_input(self, name: str, handler: Handler, raw: bytes) -> None:
        now = self.now()
        self._input_times_ns[name] = now.steady
        try:
            handler(raw, now.ros)
        except UserError as error:
            self._input_errors[name] = f"{name}: {error}"
        else:
            self._input_errors.pop(name, None)
