"""The doctor's checks of topics: publishers, types, QoS, rates, frames and clocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from vt_bridge_ros.checks.doctor.findings import Finding, Level, verdict
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.realtime import computer_id
from vt_bridge_ros.wire import cdr, handlers, images
from vt_bridge_ros.wire.health import COMPUTER
from vt_bridge_ros.wire.topics import IMAGE, Delivery, RobotTopics, Topic

# Of the profile's rate.
LEAST_RATE = 0.8
LEAST_CAMERA_HZ = 5
OWNERS = ("/vt_bridge/guard", "/vt_bridge/standby")


@dataclass
class Heard:
    stamps: list[int] = field(default_factory=list)
    ages: list[int] = field(default_factory=list)
    error: str = ""


class Listener:
    """Hears every stream as the nodes would, into a guard's inputs."""

    def __init__(self, client: Client) -> None:
        profile, self._client = client.profile, client
        self.inputs = Inputs(profile)
        self.heard: dict[Topic, Heard] = {}
        sensors, topics = self.inputs.sensors, RobotTopics(profile)
        readers = handlers.state_handlers(
            sensors, profile, [sensors.pose, sensors.wrench, sensors.joints, sensors.torques]
        )
        readers |= dict.fromkeys(topics.cameras.values(), images.read_image)
        for topic, reader in readers.items():
            self.heard[topic] = Heard()
            client.loop.subscribe(topic, partial(self._take, topic, reader))
        for topic, handler in handlers.stop_handlers(profile, self.inputs.on_robot_state).items():
            client.loop.subscribe(topic, handler)

    def restart(self) -> None:
        self.heard = {topic: Heard() for topic in self.heard}

    def _take(self, topic: Topic, reader: Callable[[bytes, int], object], raw: bytes) -> None:
        heard = self.heard[topic]
        now = arrival(self._client)
        try:
            heard.stamps.append(cdr.read_stamp(topic.kind, raw) or now)
            heard.ages.append(now - heard.stamps[-1])
            reader(raw, now)
        except UserError as error:
            heard.error = str(error)


def arrival(client: Client) -> int:
    """When the message that is being handled reached this process, however long it has waited here since."""
    return int(client.loop.info["received_timestamp"] or client.loop.now())


def check_streams(client: Client, listener: Listener) -> Iterator[Finding]:
    profile, topics = client.profile, RobotTopics(client.profile)
    for topic, heard in listener.heard.items():
        if problem := _connection(client, topic, shared=topic == topics.gripper) or _content(heard):
            yield Finding(Level.FAIL, "topic", f"{topic.name}: {problem}")
            continue
        fast = topic in (topics.pose, topics.wrench, topics.joints, topics.load)
        stamps = np.unique(heard.stamps)
        rate, gap = (len(stamps) - 1) * SECOND / np.ptp(stamps), np.diff(stamps).max() / SECOND
        text = f"{topic.name}: {rate:.0f} Hz, longest gap {1000 * gap:.0f} ms"
        least = LEAST_RATE * profile.state_rate if fast else LEAST_CAMERA_HZ * (topic.kind == IMAGE)
        if rate < least:
            remedy = "set state_rate to the slowest stream's rate" if fast else "check the camera's USB 3 port"
            yield Finding(Level.FAIL, "rate", f"{text}, which is under {least:.0f} Hz; {remedy}, or free this computer")
        elif fast and gap > profile.limits.input_age / 2:
            yield Finding(Level.WARN, "rate", f"{text}, near limits.input_age; free this computer, or the network")
        else:
            yield Finding(Level.OK, "topic", text)
        timed = (fast or topic.kind == IMAGE) and not profile.mocked
        if timed and (problem := clock_problem(topic, heard, profile, one_computer=one_computer(client))):
            yield Finding(Level.FAIL, "clock", f"{topic.name}: {problem}")
    for topic in filter(None, (topics.safety_mode, topics.program_running)):
        problem = _connection(client, topic)
        yield verdict("topic", problem and f"{topic.name}: {problem}", f"{topic.name}: latched")
    yield from _camera_offset(listener, topics, profile)
    for topic in filter(None, (topics.target, topics.controller_wrench)):
        yield verdict("controller", _output(client, topic), f"{topic.name}: heard, with no publisher but the guard")


def _connection(client: Client, topic: Topic, *, shared: bool = False) -> str:
    publishers = client.loop.endpoints(topic.name, publishers=True)
    if not publishers:
        others = [name for name, kinds in client.loop.node.get_topic_names_and_types() if topic.kind in kinds]
        live = ", ".join(name for name in others if client.loop.endpoints(name, publishers=True)) or "none"
        return f"nothing publishes it; start its driver, or correct the profile. Topics of its type: {live}"
    for publisher in publishers:
        if publisher.kind != topic.kind:
            return f"it is a {publisher.kind}, not a {topic.kind}; correct the profile's topics"
        if topic.delivery != Delivery.BEST_EFFORT and publisher.delivery == Delivery.BEST_EFFORT:
            return "it is best effort, which a reliable subscriber never hears; set the camera's `reliable` to false"
        if topic.delivery == Delivery.LATCHED and publisher.delivery != Delivery.LATCHED:
            return "it is not latched, so a late subscriber never learns the state; use the driver's own topic"
    if len(publishers) > 1 + shared:
        return f"{' and '.join(each.node for each in publishers)} all publish it; stop all but one"
    return ""


def _content(heard: Heard) -> str:
    if len(set(heard.stamps)) < 2:
        return heard.error or "its publisher is silent; activate its broadcaster, or run `vt-bridge arm reset`"
    return heard.error


def one_computer(client: Client) -> bool:
    """Whether this command runs beside the driver node, and so beside the robot's driver and on its clock."""
    return client.runs("driver") and client.health["driver"].facts[COMPUTER] == computer_id()


def clock_problem(topic: Topic, heard: Heard, profile: Profile, *, one_computer: bool = False) -> str:
    """Not for a mock, which has one clock and its own pace."""
    # The quickest messages show the clocks' offset, without this command's own delays.
    age = np.percentile(heard.ages, 10) / SECOND
    if topic.kind == IMAGE and 0 < profile.policy.image_delay - (profile.policy.image_sync or 0) < age < 0.5:
        return f"images arrive {age:.3f} s after their stamps; raise policy.image_delay above that plus image_sync"
    bound = profile.limits.input_age / 2
    if not -bound < age < (0.5 if topic.kind == IMAGE else bound):
        if one_computer and topic.kind != IMAGE and age > 0:
            return f"it arrives {age:.3f} s after its stamps; free this computer, or lower state_rate"
        return f"its stamps are {-age:+.3f} s off; synchronise the clocks with chrony or PTP"
    return ""


def _camera_offset(listener: Listener, topics: RobotTopics, profile: Profile) -> Iterator[Finding]:
    first, *others = (np.array(listener.heard[topic].stamps) for topic in topics.cameras.values())
    if (slop := profile.policy.image_sync) and others and all(map(len, (first, *others))):
        offset = max(np.median(np.abs(first[:, None] - other).min(1)) for other in others) / SECOND
        text = f"their stamps lie {1000 * offset:.0f} ms apart"
        yield verdict("cameras", f"{text}; raise policy.image_sync above that" if offset >= slop else "", text)


def _output(client: Client, topic: Topic) -> str:
    if rivals := [e.node for e in client.loop.endpoints(topic.name, publishers=True) if e.node not in OWNERS]:
        return f"{', '.join(rivals)} also publishes on {topic.name}; stop it, or have it publish to the guard"
    kinds = {each.kind for each in client.loop.endpoints(topic.name, publishers=False)}
    if kinds != {topic.kind} or not client.loop.has_controller(topic.name):
        return f"no controller takes a {topic.kind} on {topic.name}; load it, or correct the profile's topics"
    return ""
