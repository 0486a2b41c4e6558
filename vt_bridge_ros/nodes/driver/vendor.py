"""Calls to the drivers' own services and actions, whose types exist only where the drivers are installed."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import parameter_value_to_python

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.runtime.loop import interface, message_class, qos_of
from vt_bridge_ros.nodes.runtime.services import NAMESPACE
from vt_bridge_ros.wire.topics import Topic

CALL_TIMEOUT_S = 15.0
MESSAGE_TIMEOUT_S = 3.0
POLL_INTERVAL_S = 0.02


class RefusalError(UserError):
    """A service has answered with a failure, for the `reason` that it gave."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} failed ({reason}); check the robot's own screen and the driver's log")
        self.reason = reason


class ActionGoal:
    """A goal that has been sent to an action server, and whose outcome can be polled."""

    def __init__(self, handle_future: Any) -> None:
        self._handle_future = handle_future
        self._result_future: Any = None

    def outcome(self) -> str | None:
        """Return None until the goal has ended. Then return why it failed, or "" if it succeeded."""
        if not self._handle_future.done():
            return None
        handle = self._handle_future.result()
        if not handle.accepted:
            return "it refused the goal"
        if self._result_future is None:
            self._result_future = handle.get_result_async()
        if not self._result_future.done():
            return None
        response = self._result_future.result()
        if response.status == interface("action_msgs", "msg", "GoalStatus").STATUS_SUCCEEDED:
            return ""
        return getattr(response.result, "error", "") or "it gave up"


class Vendor:
    """A client of the drivers' services, actions and topics.

    It is a node of its own under a standard executor, since none of this needs to be fast. Every `kind` is the name of
    a type, such as `std_srvs/Trigger`. A wait ends after `timeout_s`, or as soon as `cancelled` returns True.
    """

    def __init__(
        self, context: Any, name: str, cancelled: Callable[[], bool] = lambda: False, timeout_s: float = CALL_TIMEOUT_S
    ) -> None:
        self._node = rclpy.create_node(name, context=context, namespace=NAMESPACE, use_global_arguments=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._cancelled = cancelled
        self._timeout_s = timeout_s
        self._clients: dict[str, Any] = {}

    @staticmethod
    def message(kind: str, /, **fields: object) -> Any:
        """Return a message to nest in a request or a goal."""
        return _interface_class(kind, "msg")(**fields)

    def count_servers(self, name: str) -> int:
        """Return how many nodes offer this service."""
        return int(self._node.count_services(name))

    def call(self, name: str, kind: str, /, **fields: object) -> Any:
        """Call a service and return its response. Raise a RefusalError if the response reports a failure."""
        if name not in self._clients:
            self._clients[name] = self._node.create_client(_interface_class(kind, "srv"), name)
        client = self._clients[name]
        self._wait_or_raise(client.service_is_ready, name)
        future = client.call_async(client.srv_type.Request(**fields))
        self._wait_or_raise(future.done, name)
        response = future.result()
        # The drivers differ in what they name these fields.
        succeeded = getattr(response, "success", getattr(response, "ok", True))
        if not succeeded:
            reason = getattr(response, "error", "") or getattr(response, "message", "") or "no reason given"
            raise RefusalError(name, reason)
        return response

    def parameters(self, node: str, names: Sequence[str]) -> dict[str, Any]:
        """Return the values of another node's parameters, without those that it has not declared."""
        declared = self.call(f"/{node}/list_parameters", "rcl_interfaces/ListParameters").result.names
        present = [name for name in names if name in declared]
        values = self.call(f"/{node}/get_parameters", "rcl_interfaces/GetParameters", names=present).values
        return dict(zip(present, map(parameter_value_to_python, values), strict=False))

    def action(self, name: str, kind: str) -> Any:
        """Return the action's client. Discovery takes a while, so call this well before the first goal."""
        if name not in self._clients:
            self._clients[name] = ActionClient(self._node, _interface_class(kind, "action"), name)
        return self._clients[name]

    def send_goal(self, name: str, kind: str, /, **fields: object) -> ActionGoal:
        """Send a goal now or raise a UserError. It never waits for the server, so a goal cannot go out late."""
        client = self.action(name, kind)
        if not client.server_is_ready():
            raise UserError(f"nothing serves {name}; check that its driver runs")
        goal = _interface_class(kind, "action").Goal(**fields)
        return ActionGoal(client.send_goal_async(goal))

    def run_action(self, name: str, kind: str) -> bool:
        """Send an empty goal, wait for its end, and return whether it succeeded."""
        self._wait_or_raise(self.action(name, kind).server_is_ready, name)
        goal = self.send_goal(name, kind)
        self._wait_or_raise(lambda: goal.outcome() is not None, name)
        return goal.outcome() == ""

    def next_message[T](
        self, topic: Topic, read: Callable[[bytes], T | None], timeout_s: float = MESSAGE_TIMEOUT_S
    ) -> T:
        """Wait for a serialised message that `read` does not turn into None, and return what it makes of it."""
        found: list[T] = []

        def on_message(raw: bytes) -> None:
            value = read(raw)
            if value is not None:
                found.append(value)

        subscription = self._node.create_subscription(
            message_class(topic), topic.name, on_message, qos_of(topic, 1), raw=True
        )
        try:
            if not self._wait(lambda: found, timeout_s):
                raise UserError(
                    f"nothing usable comes on {topic.name}; check the driver's log and the profile's topics"
                )
        finally:
            self._node.destroy_subscription(subscription)
        return found[0]

    def spin(self) -> None:
        """Handle one pending response, without waiting."""
        self._executor.spin_once(0)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _wait_or_raise(self, condition: Callable[[], object], name: str) -> None:
        if not self._wait(condition, self._timeout_s):
            raise UserError(f"{name} does not answer; check that the driver runs and reaches the robot")

    def _wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Spin until the condition holds. Return False on a timeout or a cancellation."""
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline or self._cancelled():
                return False
            self._executor.spin_once(POLL_INTERVAL_S)
        return True


def _interface_class(kind: str, category: str) -> Any:
    """Import a type such as `std_srvs/Trigger`. `category` is `msg`, `srv` or `action`."""
    package, _, name = kind.partition("/")
    return interface(package, category, name)
