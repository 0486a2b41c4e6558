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

TIMEOUT_S = 15.0
MESSAGE_TIMEOUT_S = 3.0


class RefusalError(UserError):
    """A service has answered with a failure, for the `reason` that it gave."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} failed ({reason}); check the robot's own screen and the driver's log")
        self.reason = reason


class ActionGoal:
    """A goal that is on its way, or being worked on."""

    def __init__(self, acceptance: Any) -> None:
        self._acceptance, self._result = acceptance, None

    def outcome(self) -> str | None:
        """None until it has ended. Then why it failed, or nothing."""
        if not self._acceptance.done():
            return None
        if not self._acceptance.result().accepted:
            return "it refused the goal"
        result = self._result = self._result or self._acceptance.result().get_result_async()
        if not result.done():
            return None
        if result.result().status == interface("action_msgs", "msg", "GoalStatus").STATUS_SUCCEEDED:
            return ""
        return getattr(result.result().result, "error", "") or "it gave up"


class Vendor:
    """A node of its own under a stock executor: nothing here is fast. `kind` is a type such as `std_srvs/Trigger`."""

    def __init__(
        self, context: Any, name: str, given_up: Callable[[], bool] = lambda: False, timeout: float = TIMEOUT_S
    ) -> None:
        self._node = rclpy.create_node(name, context=context, namespace=NAMESPACE, use_global_arguments=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._given_up, self._timeout = given_up, timeout
        self._clients: dict[str, Any] = {}

    @staticmethod
    def message(kind: str, /, **fields: object) -> Any:
        """A message to nest in a request or a goal."""
        package, _, name = kind.partition("/")
        return interface(package, "msg", name)(**fields)

    def servers(self, name: str) -> int:
        """How many nodes offer this service."""
        return int(self._node.count_services(name))

    def call(self, name: str, kind: str, /, **fields: object) -> Any:
        """The response, which must report success."""
        if name not in self._clients:
            package, _, service = kind.partition("/")
            self._clients[name] = self._node.create_client(interface(package, "srv", service), name)
        client = self._clients[name]
        self._require(client.service_is_ready, name)
        future = client.call_async(client.srv_type.Request(**fields))
        self._require(future.done, name)
        response = future.result()
        if not getattr(response, "success", getattr(response, "ok", True)):
            reason = getattr(response, "error", "") or getattr(response, "message", "") or "no reason given"
            raise RefusalError(name, reason)
        return response

    def parameters(self, node: str, names: Sequence[str]) -> dict[str, Any]:
        """Those of the named parameters that the node has."""
        declared = self.call(f"/{node}/list_parameters", "rcl_interfaces/ListParameters").result.names
        present = [name for name in names if name in declared]
        values = self.call(f"/{node}/get_parameters", "rcl_interfaces/GetParameters", names=present).values
        return dict(zip(present, map(parameter_value_to_python, values), strict=False))

    def action(self, name: str, kind: str) -> Any:
        """The action's client. Discovery takes a while, so ask for it ahead of the first goal."""
        if name not in self._clients:
            package, _, action = kind.partition("/")
            self._clients[name] = ActionClient(self._node, interface(package, "action", action), name)
        return self._clients[name]

    def send_goal(self, name: str, kind: str, /, **fields: object) -> ActionGoal:
        """It never waits, so a goal cannot go out later than it was asked for."""
        if not (client := self.action(name, kind)).server_is_ready():
            raise UserError(f"nothing serves {name}; check that its driver runs")
        package, _, action = kind.partition("/")
        return ActionGoal(client.send_goal_async(interface(package, "action", action).Goal(**fields)))

    def achieve(self, name: str, kind: str) -> bool:
        """Send an empty goal, wait for its end, and say whether it succeeded."""
        self._require(self.action(name, kind).server_is_ready, name)
        goal = self.send_goal(name, kind)
        self._require(lambda: goal.outcome() is not None, name)
        return not goal.outcome()

    def next_message[T](self, topic: Topic, read: Callable[[bytes], T | None], timeout: float = MESSAGE_TIMEOUT_S) -> T:
        """The first message of which `read` makes something."""
        found: list[T] = []

        def take(raw: bytes) -> None:
            if (value := read(raw)) is not None:
                found.append(value)

        subscription = self._node.create_subscription(
            message_class(topic), topic.name, take, qos_of(topic, 1), raw=True
        )
        try:
            if not self._wait(lambda: found, timeout):
                raise UserError(
                    f"nothing usable comes on {topic.name}; check the driver's log and the profile's topics"
                )
        finally:
            self._node.destroy_subscription(subscription)
        return found[0]

    def spin(self) -> None:
        self._executor.spin_once(0)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _require(self, condition: Callable[[], object], name: str) -> None:
        if not self._wait(condition, self._timeout):
            raise UserError(f"{name} does not answer; check that the driver runs and reaches the robot")

    def _wait(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline or self._given_up():
                return False
            self._executor.spin_once(0.02)
        return True
