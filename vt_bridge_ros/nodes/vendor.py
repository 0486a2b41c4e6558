"""Calls to the drivers' own services and actions, whose types exist only where the drivers are installed."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.nodes.loop import interface
from vt_bridge_ros.nodes.services import NAMESPACE

PATIENCE_S = 15.0


class Vendor:
    """A node of its own under a stock executor: nothing here is fast. `kind` is a type such as `std_srvs/Trigger`."""

    def __init__(self, context: Any, given_up: Callable[[], bool]) -> None:
        self._node = rclpy.create_node("driver_calls", context=context, namespace=NAMESPACE, use_global_arguments=False)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._given_up = given_up
        self._clients: dict[str, Any] = {}

    def serves(self, name: str, kind: str) -> bool:
        return bool(self._service(name, kind).service_is_ready())

    def call(self, name: str, kind: str, /, **fields: object) -> Any:
        """The response, which must report success."""
        client = self._service(name, kind)
        self._wait(client.service_is_ready, name)
        future = client.call_async(client.srv_type.Request(**fields))
        self._wait(future.done, name)
        response = future.result()
        if not getattr(response, "success", getattr(response, "ok", True)):
            reason = getattr(response, "error", "") or getattr(response, "message", "") or "no reason given"
            raise UserError(f"{name} failed ({reason}); check the robot's own screen and the driver's log")
        return response

    def send_goal(self, name: str, kind: str, /, **fields: object) -> Any:
        """Return once the goal is accepted, with the future of its result."""
        package, _, action_name = kind.partition("/")
        action = interface(package, "action", action_name)
        if name not in self._clients:
            self._clients[name] = ActionClient(self._node, action, name)
        self._wait(self._clients[name].server_is_ready, name)
        handle = self._clients[name].send_goal_async(action.Goal(**fields))
        self._wait(handle.done, name)
        if not handle.result().accepted:
            raise UserError(f"{name} refused its goal; check the driver's log")
        return handle.result().get_result_async()

    def achieve(self, name: str, kind: str) -> None:
        result = self.send_goal(name, kind)
        self._wait(result.done, name)
        if result.result().status != interface("action_msgs", "msg", "GoalStatus").STATUS_SUCCEEDED:
            raise UserError(f"{name} failed; release the robot's stop button, unlock its joints, and try again")

    def spin(self) -> None:
        self._executor.spin_once(0)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()

    def _service(self, name: str, kind: str) -> Any:
        if name not in self._clients:
            package, _, service = kind.partition("/")
            self._clients[name] = self._node.create_client(interface(package, "srv", service), name)
        return self._clients[name]

    def _wait(self, condition: Callable[[], object], name: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline or self._given_up():
                raise UserError(f"{name} does not answer; check that the driver runs and reaches the robot")
            self._executor.spin_once(0.02)
