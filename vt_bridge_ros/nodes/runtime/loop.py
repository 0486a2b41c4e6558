"""A node's event loop: serialised messages, drained from a wait set.

rclpy's executor takes one message for each wait and builds Python messages, which costs most of a core
at 1 kHz. The wait set is rclpy's semi-private API, and this is the only module that uses it.
"""

import os
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.logging import LoggingSeverity
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.runtime.services import NAMESPACE, Service
from vt_bridge_ros.system.sockets import widen_receive_buffers
from vt_bridge_ros.wire.topics import IMAGE, Delivery, Topic

# Two seconds of each stream, so that a busy moment loses nothing.
DEPTH, IMAGE_DEPTH = 2000, 60
FRESH = nanoseconds(0.0005)


class Endpoint(NamedTuple):
    node: str
    kind: str
    delivery: Delivery


class Log:
    """A node's log. rclpy's own logger looks through the source files for its caller, which takes 50 ms."""

    def __init__(self, name: str) -> None:
        self._name = name

    def error(self, message: str) -> None:
        _rclpy.rclpy_logging_rcutils_log(LoggingSeverity.ERROR, self._name, message, "", "", 0)

    def warning(self, message: str) -> None:
        _rclpy.rclpy_logging_rcutils_log(LoggingSeverity.WARN, self._name, message, "", "", 0)


class Loop:
    def __init__(self, name: str, *, sim_time: bool = False, ros_arguments: Sequence[str] = ()) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=list(ros_arguments), context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        overrides = [Parameter("use_sim_time", value=sim_time)]
        self.node = rclpy.create_node(name, context=self._context, namespace=NAMESPACE, parameter_overrides=overrides)
        # rclpy's own clock makes several objects for each reading.
        clock = self.node.get_clock().handle
        self.now: Callable[[], int] = (lambda: int(clock.get_now().nanoseconds)) if sim_time else time.time_ns
        self._clocks = list(self.node.subscriptions)
        self._subscribed: dict[Topic, Any] = {}
        self._wait_set: Any = None
        self._few_set: Any = None
        self._few: list[Any] = []
        # What the middleware says of the message that is being handled: its times and its sequence number.
        self.info: dict[str, Any] = {}

    def publisher(self, topic: Topic) -> Any:
        """It takes serialised messages. A latched one keeps only its last, so a late joiner sees no history."""
        depth = 1 if topic.delivery == Delivery.LATCHED else 100
        publisher = self.node.create_publisher(message_class(topic), topic.name, qos_of(topic, depth))
        publisher.publish = publisher.handle.publish_raw
        return publisher

    def subscribe(self, topic: Topic, callback: Callable[[bytes], object], *, newest_only: bool = False) -> None:
        qos = qos_of(topic, 1 if newest_only else IMAGE_DEPTH if topic.kind == IMAGE else DEPTH)
        self._subscribed[topic] = self.node.create_subscription(
            message_class(topic), topic.name, callback, qos, raw=True
        )
        self._wait_set = None

    def favour(self, topics: Sequence[Topic]) -> None:
        """Name the topics that wake `spin_few`."""
        self._few = [self._subscribed[topic] for topic in topics]
        self._few_set = _rclpy.WaitSet(len(topics), 0, 0, 0, 0, 0, self._context.handle)

    def endpoints(self, topic: str, *, publishers: bool) -> list[Endpoint]:
        """A topic's publishers or subscribers."""
        find = self.node.get_publishers_info_by_topic if publishers else self.node.get_subscriptions_info_by_topic
        return [
            Endpoint(
                f"{each.node_namespace.rstrip('/')}/{each.node_name}", each.topic_type, _delivery(each.qos_profile)
            )
            for each in find(topic)
        ]

    def has_controller(self, topic: str) -> bool:
        """Whether anything but our own listeners subscribes to it."""
        ours = tuple(f"/{NAMESPACE}/{name}" for name in ("recorder", "teleop", "client"))
        return any(not each.node.startswith(ours) for each in self.endpoints(topic, publishers=False))

    def serve(self, service: Service, action: Callable[[Any], str | None]) -> None:
        """Reply with what `action` returns, or with why it failed."""

        def reply(request: Any, response: Any) -> Any:
            try:
                response.success, response.message = True, action(request) or ""
            except (UserError, OSError) as error:
                response.success, response.message = False, explain(error)
            return response

        self.node.create_service(service.kind, service.name, reply)
        self._wait_set = None

    def send(self, client: Any, request: Any) -> Callable[[], Any]:
        """Send a request, and return a function that gives its response, or None until that has come."""
        number = client.handle.send_request(request)

        def response() -> Any:
            header, message = client.handle.take_response(client.srv_type.Response)
            return message if header and header.request_id.sequence_number == number else None

        return response

    def spin_once(self, timeout: float) -> None:
        """Wait for anything to arrive. Then handle all that has, topic by topic in the order of subscription."""
        if self._wait_set is None:
            widen_receive_buffers()
            self._subscriptions, self._services = list(self.node.subscriptions), list(self.node.services)
            sizes = (len(self._subscriptions), 0, 0, 0, len(self._services), 0)
            self._wait_set = _rclpy.WaitSet(*sizes, self._context.handle)
        self._wait_set.clear_entities()
        for subscription in self._subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        for service in self._services:
            self._wait_set.add_service(service.handle)
        self._wait_set.wait(nanoseconds(max(timeout, 0)))

        ready = self._wait_set.get_ready_entities("subscription")
        for subscription in self._subscriptions:
            if subscription.handle.pointer in ready:
                self._drain(subscription)
        if ready := self._wait_set.get_ready_entities("service"):
            for service in self._services:
                if service.handle.pointer in ready:
                    _answer(service)

    def spin_few(self, timeout: float) -> bool:
        """The same for the favoured topics alone, since each entity and each waking costs. Say whether any came."""
        waiting, came = self._few_set, False
        waiting.clear_entities()
        for subscription in self._few:
            waiting.add_subscription(subscription.handle)
        waiting.wait(nanoseconds(timeout))
        for clock in self._clocks:
            self._drain(clock)
        for index, subscription in enumerate(self._few):
            if waiting.is_ready("subscription", index):
                came = True
                self._drain(subscription, FRESH)
        return came

    def take(self, topic: Topic) -> None:
        """Handle what has arrived on it, without a wait."""
        self._drain(self._subscribed[topic])

    def expect(self, topic: Topic, timeout: int) -> None:
        """Poll for its next message for so many nanoseconds, since a core that goes to sleep takes 20 us to wake."""
        subscription, end = self._subscribed[topic], time.monotonic_ns() + timeout
        while not self._drain(subscription, FRESH) and time.monotonic_ns() < end:
            # To the middleware's thread, which receives it.
            os.sched_yield()

    def close(self) -> None:
        self._wait_set = self._few_set = None
        self.node.destroy_node()
        self._context.shutdown()

    def _drain(self, subscription: Any, fresh: int = 0) -> bool:
        """Say whether any came. One that was sent less than `fresh` ago is taken to be the newest, which saves a look.

        Its time of arrival would not do: Cyclone DDS gives the time of taking it as that.
        """
        take, kind, raw = subscription.handle.take_message, subscription.msg_type, subscription.raw
        # Bounded, so that a flood on one topic cannot starve the control step.
        for count in range(DEPTH):
            if (taken := take(kind, raw)) is None:
                return count > 0
            message, self.info = taken
            subscription.callback(message)
            if fresh and 0 <= time.time_ns() - self.info["source_timestamp"] < fresh:
                break
        return True


def _answer(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        service.send_response(service.callback(request, service.srv_type.Response()), header)


def interface(package: str, kind: str, name: str) -> Any:
    """A message, service or action class."""
    try:
        return getattr(import_module(f"{package}.{kind}"), name)
    except ModuleNotFoundError:
        raise UserError(f"ROS 2's {package} is missing; install it, and source its workspace") from None


def message_class(topic: Topic) -> Any:
    package, _, name = topic.kind.split("/")
    return interface(package, "msg", name)


def _delivery(qos: Any) -> Delivery:
    if qos.reliability == ReliabilityPolicy.BEST_EFFORT:
        return Delivery.BEST_EFFORT
    return Delivery.LATCHED if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL else Delivery.RELIABLE


def qos_of(topic: Topic, depth: int) -> Any:
    best_effort, latched = topic.delivery == Delivery.BEST_EFFORT, topic.delivery == Delivery.LATCHED
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
