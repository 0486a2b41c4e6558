"""A node's event loop, which takes serialised messages straight from a wait set.

rclpy's executor takes one message for each wait and builds a Python object from it, which costs most of a core at
1 kHz. The wait set is rclpy's semi-private API, and this is the only module that uses it.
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

# A subscription queues two seconds of its stream, so that a busy moment loses nothing.
QUEUE_DEPTH = 2000
IMAGE_QUEUE_DEPTH = 60
PUBLISHER_QUEUE_DEPTH = 100
# During control, a message that was sent less than this long ago is assumed to be the last in its queue.
NEWEST_MESSAGE_AGE_NS = nanoseconds(0.0005)
# Our nodes that subscribe to a controller's topic only to observe it.
_OBSERVERS = tuple(f"/{NAMESPACE}/{name}" for name in ("recorder", "teleop", "client"))


class Endpoint(NamedTuple):
    """A publisher or a subscriber: its node's full name, its message type and its quality of service."""

    node: str
    kind: str
    delivery: Delivery


class Log:
    """A node's log. It bypasses rclpy's logger, which searches the source files for its caller and so takes 50 ms."""

    def __init__(self, name: str) -> None:
        self._name = name

    def error(self, message: str) -> None:
        self._write(LoggingSeverity.ERROR, message)

    def warning(self, message: str) -> None:
        self._write(LoggingSeverity.WARN, message)

    def _write(self, severity: Any, message: str) -> None:
        # The caller's function, file and line are left empty.
        _rclpy.rclpy_logging_rcutils_log(severity, self._name, message, "", "", 0)


class Loop:
    """An rclpy node with a context of its own, and the event loop that serves it.

    Publishers take serialised messages, and callbacks receive them. `now()` returns ROS time in nanoseconds.
    """

    def __init__(self, name: str, *, sim_time: bool = False, ros_arguments: Sequence[str] = ()) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=list(ros_arguments), context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        overrides = [Parameter("use_sim_time", value=sim_time)]
        self.node = rclpy.create_node(name, context=self._context, namespace=NAMESPACE, parameter_overrides=overrides)
        self.now: Callable[[], int] = time.time_ns
        if sim_time:
            # The handle is read directly, since rclpy's own clock makes several objects for each reading.
            clock = self.node.get_clock().handle
            self.now = lambda: int(clock.get_now().nanoseconds)
        # So far, the only subscription can be rclpy's own to /clock.
        self._clock_subscriptions = list(self.node.subscriptions)
        self._subscription_by_topic: dict[Topic, Any] = {}
        # The wait set for all subscriptions and services. `spin_once` rebuilds it whenever it is None.
        self._wait_set: Any = None
        self._priority_wait_set: Any = None
        self._priority_subscriptions: list[Any] = []
        # The middleware's metadata of the message that is being handled: its timestamps and its sequence number.
        self.info: dict[str, Any] = {}

    def publisher(self, topic: Topic) -> Any:
        """Return an rclpy publisher whose `publish` takes serialised messages.

        A latched publisher keeps only its last message, so a late subscriber sees no history.
        """
        depth = 1 if topic.delivery == Delivery.LATCHED else PUBLISHER_QUEUE_DEPTH
        publisher = self.node.create_publisher(message_class(topic), topic.name, qos_of(topic, depth))
        publisher.publish = publisher.handle.publish_raw
        return publisher

    def subscribe(self, topic: Topic, callback: Callable[[bytes], object], *, newest_only: bool = False) -> None:
        """Pass the topic's serialised messages to `callback`. With `newest_only`, a message replaces any that waits."""
        if newest_only:
            depth = 1
        elif topic.kind == IMAGE:
            depth = IMAGE_QUEUE_DEPTH
        else:
            depth = QUEUE_DEPTH
        self._subscription_by_topic[topic] = self.node.create_subscription(
            message_class(topic), topic.name, callback, qos_of(topic, depth), raw=True
        )
        self._wait_set = None

    def set_priority_topics(self, topics: Sequence[Topic]) -> None:
        """Set the priority topics, which are the only ones that `spin_priority_topics` waits for. Subscribe first."""
        self._priority_subscriptions = [self._subscription_by_topic[topic] for topic in topics]
        self._priority_wait_set = self._new_wait_set(subscriptions=len(topics), services=0)

    def endpoints(self, topic: str, *, publishers: bool) -> list[Endpoint]:
        """Return the topic's publishers, or with `publishers=False` its subscribers."""
        find = self.node.get_publishers_info_by_topic if publishers else self.node.get_subscriptions_info_by_topic
        return [
            Endpoint(
                node=f"{info.node_namespace.rstrip('/')}/{info.node_name}",
                kind=info.topic_type,
                delivery=_delivery_of(info.qos_profile),
            )
            for info in find(topic)
        ]

    def has_controller(self, topic: str) -> bool:
        """Return whether the topic has a subscriber other than our recorder, teleoperation node and clients."""
        subscribers = self.endpoints(topic, publishers=False)
        return any(not subscriber.node.startswith(_OBSERVERS) for subscriber in subscribers)

    def serve(self, service: Service, callback: Callable[[Any], str | None]) -> None:
        """Offer a service. Its response's `message` is what `callback` returns for the request, or why it failed."""

        def reply(request: Any, response: Any) -> Any:
            try:
                response.message = callback(request) or ""
                response.success = True
            except (UserError, OSError) as error:
                response.message = explain(error)
                response.success = False
            return response

        self.node.create_service(service.kind, service.name, reply)
        self._wait_set = None

    def send(self, client: Any, request: Any) -> Callable[[], Any]:
        """Send a service request without waiting. Return a function that gives the response, or None until it comes."""
        sequence_number = client.handle.send_request(request)

        def poll() -> Any:
            header, response = client.handle.take_response(client.srv_type.Response)
            if header and header.request_id.sequence_number == sequence_number:
                return response
            return None

        return poll

    def spin_once(self, timeout_s: float) -> None:
        """Wait for any message or request, then handle all queued messages and one request for each service.

        Messages are handled topic by topic, in the order of subscription.
        """
        if self._wait_set is None:
            widen_receive_buffers()
            self._subscriptions = list(self.node.subscriptions)
            self._services = list(self.node.services)
            self._wait_set = self._new_wait_set(subscriptions=len(self._subscriptions), services=len(self._services))
        self._wait_set.clear_entities()
        for subscription in self._subscriptions:
            self._wait_set.add_subscription(subscription.handle)
        for service in self._services:
            self._wait_set.add_service(service.handle)
        self._wait_set.wait(nanoseconds(max(timeout_s, 0)))

        ready_subscriptions = self._wait_set.get_ready_entities("subscription")
        for subscription in self._subscriptions:
            if subscription.handle.pointer in ready_subscriptions:
                self._drain(subscription)
        if ready_services := self._wait_set.get_ready_entities("service"):
            for service in self._services:
                if service.handle.pointer in ready_services:
                    _answer_request(service)

    def spin_priority_topics(self, timeout_s: float) -> bool:
        """Wait for the priority topics alone, handle their messages, and return whether any arrived.

        This is cheaper than `spin_once`, since each entity in a wait set and each wake-up costs time.
        """
        wait_set = self._priority_wait_set
        wait_set.clear_entities()
        for subscription in self._priority_subscriptions:
            wait_set.add_subscription(subscription.handle)
        wait_set.wait(nanoseconds(timeout_s))
        for subscription in self._clock_subscriptions:
            self._drain(subscription)
        arrived = False
        for index, subscription in enumerate(self._priority_subscriptions):
            if wait_set.is_ready("subscription", index):
                arrived = True
                self._drain(subscription, NEWEST_MESSAGE_AGE_NS)
        return arrived

    def handle_queued(self, topic: Topic) -> None:
        """Handle the messages that are queued on one topic, without waiting."""
        self._drain(self._subscription_by_topic[topic])

    def busy_wait_for(self, topic: Topic, timeout_ns: int) -> None:
        """Busy-wait for the topic's next message and handle it. A core that went to sleep would take 20 us to wake."""
        subscription = self._subscription_by_topic[topic]
        deadline_ns = time.monotonic_ns() + timeout_ns
        while not self._drain(subscription, NEWEST_MESSAGE_AGE_NS) and time.monotonic_ns() < deadline_ns:
            # Let the middleware's thread run, since that receives the message.
            os.sched_yield()

    def close(self) -> None:
        self._wait_set = None
        self._priority_wait_set = None
        self.node.destroy_node()
        self._context.shutdown()

    def _new_wait_set(self, *, subscriptions: int, services: int) -> Any:
        # The zeros are the numbers of guard conditions, timers, clients and events.
        return _rclpy.WaitSet(subscriptions, 0, 0, 0, services, 0, self._context.handle)

    def _drain(self, subscription: Any, newest_age_ns: int = 0) -> bool:
        """Pass a subscription's queued messages to its callback, and return whether there were any.

        A message that was sent less than `newest_age_ns` ago is assumed to be the last, which saves a call to the
        middleware. Its time of arrival cannot serve for that, since Cyclone DDS reports the time of taking it instead.
        """
        take_message = subscription.handle.take_message
        message_type = subscription.msg_type
        raw = subscription.raw
        # Bounded, so that a flood on one topic cannot starve the control step.
        for count in range(QUEUE_DEPTH):
            taken = take_message(message_type, raw)
            if taken is None:
                return count > 0
            message, self.info = taken
            subscription.callback(message)
            if newest_age_ns and 0 <= time.time_ns() - self.info["source_timestamp"] < newest_age_ns:
                break
        return True


def interface(package: str, kind: str, name: str) -> Any:
    """Import a ROS 2 interface class. `kind` is `msg`, `srv` or `action`."""
    try:
        return getattr(import_module(f"{package}.{kind}"), name)
    except ModuleNotFoundError:
        raise UserError(f"ROS 2's {package} is missing; install it, and source its workspace") from None


def message_class(topic: Topic) -> Any:
    package, _, name = topic.kind.split("/")
    return interface(package, "msg", name)


def qos_of(topic: Topic, depth: int) -> Any:
    """Return the rclpy quality of service for the topic's delivery, with a queue of `depth` messages."""
    best_effort = topic.delivery == Delivery.BEST_EFFORT
    latched = topic.delivery == Delivery.LATCHED
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


def _delivery_of(qos: Any) -> Delivery:
    if qos.reliability == ReliabilityPolicy.BEST_EFFORT:
        return Delivery.BEST_EFFORT
    if qos.durability == DurabilityPolicy.TRANSIENT_LOCAL:
        return Delivery.LATCHED
    return Delivery.RELIABLE


def _answer_request(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        service.send_response(service.callback(request, service.srv_type.Response()), header)
