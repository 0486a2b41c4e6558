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
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.wire import cdr, messages
from vt_bridge_ros.wire.health import WEIGHT, Health, read_health
from vt_bridge_ros.wire.topics import DIAGNOSTICS, STATUS, TRIAL

TIMEOUT_S = 15.0
# A problem that lasts this long is no matter of discovery.
LASTING_S = 5.0
POLL_S = 0.005


class Client:
    """`status`, `trial` and `health` hold the newest reports. `now` is the guard's time."""

    def __init__(self, profile: Profile) -> None:
        if profile.sim:
            join_simulation()
        # Only now: importing rclpy binds the middleware that the environment names.
        from vt_bridge_ros.nodes.runtime.loop import Loop

        self.profile = profile
        self.status = GuardStatus()
        self.trial: TrialState | None = None
        self.health: dict[str, Health] = {}
        self.now = 0
        # Called whenever the client waits.
        self.on_spin: Callable[[], object] = lambda: None
        self.loop = Loop(f"client_{os.getpid()}")
        self._clients = {each: self.loop.node.create_client(each.kind, each.name) for each in services.ALL}
        self.loop.subscribe(STATUS, self._on_status)
        self.loop.subscribe(TRIAL, lambda raw: setattr(self, "trial", messages.read_trial(raw)))
        self.loop.subscribe(DIAGNOSTICS, lambda raw: self.health.update({h.node: h for h in read_health(raw)}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.close()

    def spin(self) -> None:
        time.sleep(POLL_S)
        self.loop.spin_once(0)
        self.on_spin()

    def runs(self, node: str) -> bool:
        return node in self.health and not self.health[node].gone

    def serves(self, service: services.Service) -> bool:
        return bool(self._clients[service].service_is_ready())

    def describe_arm(self) -> str:
        """The end of a sentence that begins with "The arm is"."""
        reason = f": {self.status.reason}" if self.status.reason else ""
        weight = self.health["guard"].facts.get(WEIGHT) if self.runs("guard") and self.status.at_rest else ""
        return f"{self.status.state}{reason}." + (f" It holds up {weight} N, taken for a weight." if weight else "")

    def require(self, nodes: Iterable[str], *, healthy: bool = True) -> None:
        """Wait until these nodes run and have all their inputs."""
        for node in nodes:
            self._require(node, healthy)

    def call(self, service: services.Service, *, timeout: float = 0.0, **fields: object) -> str:
        client = self._clients[service]
        self.within(TIMEOUT_S, lambda: client.service_is_ready() or self._ended(service.node))
        if not client.service_is_ready():
            raise UserError(f"nothing serves {service.name}; start `vt-bridge up` with the same --profile")
        poll, deadline = (
            self.loop.send(client, service.kind.Request(**fields)),
            time.monotonic() + self._timeout + timeout,
        )
        while (response := poll()) is None:
            if time.monotonic() > deadline:
                raise UserError(f"{service.name} does not answer; check its node")
            self.spin()
        if not response.success:
            raise UserError(response.message)
        return str(response.message)

    def wait(self, condition: Callable[[], object]) -> None:
        """Wait for as long as the guard's time goes on."""
        while not condition():
            self._next_status()

    def command(self, service: services.Service, **fields: object) -> None:
        """Call the guard, and wait for a status that shows the effect."""
        self.call(service, timeout=0.0, **fields)
        # The status that follows the reply may have been under way before it, but not the one after that.
        for _ in range(2):
            self._next_status()

    @property
    def _timeout(self) -> float:
        """The simulator stands still while it waits for a node."""
        slowest = max((each.longest_silence for each in self.health.values()), default=0)
        return TIMEOUT_S + (sim.patience + slowest if (sim := self.profile.sim) and self.profile.mocked else 0)

    def _ended(self, node: str) -> bool:
        return node in self.health and self.health[node].gone

    def _next_status(self) -> None:
        last = self.now
        if (
            not self.within(self._timeout, lambda: self.now != last or self._ended("guard") or self._ended("sim"))
            or self.now == last
        ):
            raise UserError("the guard has gone silent; check the terminal of `vt-bridge up`")

    def _require(self, node: str, healthy: bool) -> None:
        while not self.within(TIMEOUT_S, lambda: self.runs(node)):
            if (node, f"/{services.NAMESPACE}") in self.loop.node.get_node_names_and_namespaces():
                say(f"Waiting for the {node} to load.")
                continue
            option = " --backbone CHECKPOINT" if node in ("backbone", "adapter") else ""
            raise UserError(f"the {node} node does not run; start `vt-bridge up{option}` with the same --profile")
        if healthy and not self.within(LASTING_S, lambda: not self.health[node].problem):
            raise UserError(f"{node}: {self.health[node].problem}")

    def within(self, duration: float, condition: Callable[[], object]) -> bool:
        deadline = time.monotonic() + duration
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.spin()
        return True

    def _on_status(self, raw: bytes) -> None:
        self.status, self.now = messages.read_status(raw), cdr.read_stamp(STATUS.kind, raw)
