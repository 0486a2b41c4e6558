"""The command line's connection to a running graph, real or simulated."""

import os
import time
from collections.abc import Callable, Iterable
from typing import Self

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import GuardStatus, TrialState
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import join_simulation
from vt_bridge_ros.system.progress import print_line
from vt_bridge_ros.wire import cdr, messages
from vt_bridge_ros.wire.health import WEIGHT, Health, read_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS, STATUS, TRIAL

# For the discovery of a node or a service, for a response, and for the guard's next status.
TIMEOUT_S = 15.0
# A node's problem that lasts this long is not caused by discovery.
HEALTH_TIMEOUT_S = 5.0
POLL_INTERVAL_S = 0.005


class Client:
    """Calls the graph's services, and keeps the newest reports of its nodes.

    `status` is the guard's last status, and `now` is its stamp in ns. `trial` is a simulation's last verdict. `health`
    holds each node's last heartbeat. All are updated only while the client spins, which every method that waits does.
    """

    def __init__(self, profile: Profile) -> None:
        if profile.sim:
            join_simulation()
        # Imported only now, since importing rclpy binds the middleware that the environment names.
        from vt_bridge_ros.nodes.runtime.loop import Loop

        self.profile = profile
        self.status = GuardStatus()
        self.trial: TrialState | None = None
        self.health: dict[str, Health] = {}
        self.now = 0
        # Called whenever the client waits.
        self.on_spin: Callable[[], object] = lambda: None
        self.loop = Loop(f"client_{os.getpid()}")
        self._clients = {service: self.loop.node.create_client(service.kind, service.name) for service in services.ALL}
        self.loop.subscribe(STATUS, self._on_status)
        self.loop.subscribe(TRIAL, self._on_trial)
        self.loop.subscribe(DIAGNOSTICS, self._on_diagnostics)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.close()

    def spin(self) -> None:
        """Sleep briefly, handle the messages that have arrived, and call `on_spin`."""
        time.sleep(POLL_INTERVAL_S)
        self.loop.spin_once(0)
        self.on_spin()

    def node_is_running(self, node: str) -> bool:
        """Return whether the node has sent a heartbeat, and has not announced its end."""
        return node in self.health and not self.health[node].gone

    def serves(self, service: services.Service) -> bool:
        return bool(self._clients[service].service_is_ready())

    def describe_arm(self) -> str:
        """Return the guard's state and its reason, as the end of a sentence that begins with "The arm is"."""
        status = self.status
        text = f"{status.state}: {status.reason}." if status.reason else f"{status.state}."
        if self.node_is_running("guard") and status.at_rest:
            weight = self.health["guard"].facts.get(WEIGHT)
            if weight:
                text += f" It holds up {weight} N, taken for a weight."
        return text

    def require(self, nodes: Iterable[str], *, healthy: bool = True) -> None:
        """Wait until these nodes run and, with `healthy`, report no problem. Raise a UserError if they do not."""
        for node in nodes:
            self._require_node(node, healthy)

    def call(self, service: services.Service, *, timeout: float = 0.0, **fields: object) -> str:
        """Call a service with these request fields and return its message, or raise that as a UserError if it fails.

        `timeout` is in seconds, and adds to the usual one.
        """
        client = self._clients[service]
        self.wait_until(TIMEOUT_S, lambda: client.service_is_ready() or self._has_ended(service.node))
        if not client.service_is_ready():
            raise UserError(f"nothing serves {service.name}; start `vt-bridge up` with the same --profile")
        poll = self.loop.send(client, service.kind.Request(**fields))
        deadline = time.monotonic() + self._timeout_s + timeout
        while (response := poll()) is None:
            if time.monotonic() > deadline:
                raise UserError(f"{service.name} does not answer; check its node")
            self.spin()
        if not response.success:
            raise UserError(response.message)
        return str(response.message)

    def wait(self, condition: Callable[[], object]) -> None:
        """Wait for a condition, with no timeout. Raise a UserError if the guard stops publishing its status."""
        while not condition():
            self._await_next_status()

    def command(self, service: services.Service, **fields: object) -> None:
        """Call a service of the guard, and wait for a status that shows the effect."""
        self.call(service, timeout=0.0, **fields)
        # The status that follows the reply may have been under way before it, but not the one after that.
        for _ in range(2):
            self._await_next_status()

    def wait_until(self, timeout_s: float, condition: Callable[[], object]) -> bool:
        """Spin until the condition holds, and return whether it did so before the timeout, in wall-clock time."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.spin()
        return True

    @property
    def _timeout_s(self) -> float:
        """The timeout for a response or a status. It is longer in a simulation, which pauses for a slow node."""
        sim = self.profile.sim
        if not (sim and self.profile.mocked):
            return TIMEOUT_S
        longest_silence_s = max((health.max_silence_s for health in self.health.values()), default=0)
        return TIMEOUT_S + (sim.patience + longest_silence_s)

    def _has_ended(self, node: str) -> bool:
        return node in self.health and self.health[node].gone

    def _await_next_status(self) -> None:
        last_stamp = self.now
        self.wait_until(
            self._timeout_s, lambda: self.now != last_stamp or self._has_ended("guard") or self._has_ended("sim")
        )
        if self.now == last_stamp:
            raise UserError("the guard has gone silent; check the terminal of `vt-bridge up`")

    def _require_node(self, node: str, healthy: bool) -> None:
        while not self.wait_until(TIMEOUT_S, lambda: self.node_is_running(node)):
            # A node that is in the ROS graph but has sent no heartbeat is still loading.
            if (node, f"/{services.NAMESPACE}") in self.loop.node.get_node_names_and_namespaces():
                print_line(f"Waiting for the {node} to load.")
                continue
            option = " --backbone CHECKPOINT" if node in ("backbone", "adapter") else ""
            raise UserError(f"the {node} node does not run; start `vt-bridge up{option}` with the same --profile")
        if healthy and not self.wait_until(HEALTH_TIMEOUT_S, lambda: not self.health[node].problem):
            raise UserError(f"{node}: {self.health[node].problem}")

    def _on_status(self, raw: bytes) -> None:
        self.status = messages.read_status(raw)
        self.now = cdr.read_stamp(STATUS.kind, raw)

    def _on_trial(self, raw: bytes) -> None:
        self.trial = messages.read_trial(raw)

    def _on_diagnostics(self, raw: bytes) -> None:
        for health in read_health(raw):
            self.health[health.node] = health
