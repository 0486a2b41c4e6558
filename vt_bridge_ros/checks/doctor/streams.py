"""The doctor's checks of topics: their publishers, types, quality of service, rates, frames and clocks."""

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

# The robot's state must arrive at this fraction of the profile's `state_rate` or more.
MIN_RATE_FRACTION = 0.8
MIN_CAMERA_RATE_HZ = 5
# An image that arrives later than this after its stamp shows a wrong clock, not a slow camera.
MAX_IMAGE_AGE_S = 0.5
# A clock's offset is read from this percentile of the messages' ages, since the quickest ones waited least on the way.
AGE_PERCENTILE = 10
# The only nodes that may publish on a controller's topics.
GUARD_NODES = ("/vt_bridge/guard", "/vt_bridge/standby")


@dataclass
class StreamRecord:
    """What has arrived on one topic: each message's stamp and its age on arrival, and the last error in reading one."""

    stamps: list[int] = field(default_factory=list)
    ages_ns: list[int] = field(default_factory=list)
    error: str = ""


class StreamListener:
    """Reads the robot's and the cameras' streams as the nodes would. It fills a guard's `inputs`, and `records`."""

    def __init__(self, client: Client) -> None:
        profile = client.profile
        self._client = client
        self.inputs = Inputs(profile)
        self.records: dict[Topic, StreamRecord] = {}
        sensors = self.inputs.sensors
        streams = [sensors.pose, sensors.wrench, sensors.joints, sensors.torques]
        readers = handlers.state_handlers(sensors, profile, streams)
        readers |= dict.fromkeys(RobotTopics(profile).cameras.values(), images.read_image)
        for topic, reader in readers.items():
            self.records[topic] = StreamRecord()
            client.loop.subscribe(topic, partial(self._on_message, topic, reader))
        for topic, handler in handlers.stop_handlers(profile, self.inputs.on_robot_state).items():
            client.loop.subscribe(topic, handler)

    def clear_records(self) -> None:
        self.records = {topic: StreamRecord() for topic in self.records}

    def _on_message(self, topic: Topic, reader: Callable[[bytes, int], object], raw: bytes) -> None:
        record = self.records[topic]
        received_ns = arrival_time(self._client)
        try:
            stamp = cdr.read_stamp(topic.kind, raw) or received_ns
            record.stamps.append(stamp)
            record.ages_ns.append(received_ns - stamp)
            reader(raw, received_ns)
        except UserError as error:
            record.error = str(error)


def arrival_time(client: Client) -> int:
    """Return when the message that is being handled reached this process, in ns, however long it was queued since."""
    return int(client.loop.info["received_timestamp"] or client.loop.now())


def check_streams(client: Client, listener: StreamListener) -> Iterator[Finding]:
    """Check every stream that the listener has recorded, the robot's status topics, and the controller's inputs."""
    profile = client.profile
    topics = RobotTopics(profile)
    for topic, record in listener.records.items():
        # The gripper's driver may share its topic with the arm's.
        max_publishers = 2 if topic == topics.gripper else 1
        problem = _publisher_problem(client, topic, max_publishers) or _content_problem(record)
        if problem:
            yield Finding(Level.FAIL, "topic", f"{topic.name}: {problem}")
            continue
        is_state = topic in (topics.pose, topics.wrench, topics.joints, topics.load)
        yield _check_rate(topic, record, profile, is_state=is_state)
        # A simulation has one clock, which runs at its own speed.
        if (is_state or topic.kind == IMAGE) and not profile.mocked:
            problem = clock_problem(topic, record, profile, one_computer=_is_on_drivers_computer(client))
            if problem:
                yield Finding(Level.FAIL, "clock", f"{topic.name}: {problem}")

    for topic in filter(None, (topics.safety_mode, topics.program_running)):
        if problem := _publisher_problem(client, topic, max_publishers=1):
            yield Finding(Level.FAIL, "topic", f"{topic.name}: {problem}")
        else:
            yield Finding(Level.OK, "topic", f"{topic.name}: latched")
    yield from _check_camera_offset(listener, topics, profile)
    for topic in filter(None, (topics.target, topics.controller_wrench)):
        ok_text = f"{topic.name}: heard, with no publisher but the guard"
        yield verdict("controller", _controller_input_problem(client, topic), ok_text)


def clock_problem(topic: Topic, record: StreamRecord, profile: Profile, *, one_computer: bool = False) -> str:
    """Return what the ages of a real robot's messages show to be wrong, with the remedy, or "" if nothing is.

    With `one_computer`, the robot's driver shares our clock, so a late state shows an overloaded computer.
    """
    age_s = np.percentile(record.ages_ns, AGE_PERCENTILE) / SECOND
    tolerance_s = profile.limits.input_age / 2
    if topic.kind == IMAGE:
        allowed_delay_s = profile.policy.image_delay - (profile.policy.image_sync or 0)
        if 0 < allowed_delay_s < age_s < MAX_IMAGE_AGE_S:
            remedy = "raise policy.image_delay above that plus image_sync"
            return f"images arrive {age_s:.3f} s after their stamps; {remedy}"
        if -tolerance_s < age_s < MAX_IMAGE_AGE_S:
            return ""
    elif -tolerance_s < age_s < tolerance_s:
        return ""
    elif one_computer and age_s > 0:
        return f"it arrives {age_s:.3f} s after its stamps; free this computer, or lower state_rate"
    return f"its stamps are {-age_s:+.3f} s off; synchronise the clocks with chrony or PTP"


def _is_on_drivers_computer(client: Client) -> bool:
    """Return whether this command runs beside the driver node, and so on the clock of the robot's driver."""
    return client.node_is_running("driver") and client.health["driver"].facts[COMPUTER] == computer_id()


def _check_rate(topic: Topic, record: StreamRecord, profile: Profile, *, is_state: bool) -> Finding:
    """Check a stream's rate, and for the robot's state also its longest gap. A gripper has no minimum rate."""
    stamps = np.unique(record.stamps)
    rate_hz = (len(stamps) - 1) * SECOND / np.ptp(stamps)
    max_gap_s = np.diff(stamps).max() / SECOND
    text = f"{topic.name}: {rate_hz:.0f} Hz, longest gap {1000 * max_gap_s:.0f} ms"
    if is_state:
        min_rate_hz = MIN_RATE_FRACTION * profile.state_rate
        remedy = "set state_rate to the slowest stream's rate, or free this computer"
    elif topic.kind == IMAGE:
        min_rate_hz = MIN_CAMERA_RATE_HZ
        remedy = "check the camera's USB 3 port, or free this computer"
    else:
        return Finding(Level.OK, "topic", text)
    if rate_hz < min_rate_hz:
        return Finding(Level.FAIL, "rate", f"{text}, which is under {min_rate_hz:.0f} Hz; {remedy}")
    if is_state and max_gap_s > profile.limits.input_age / 2:
        return Finding(Level.WARN, "rate", f"{text}, near limits.input_age; free this computer, or the network")
    return Finding(Level.OK, "topic", text)


def _publisher_problem(client: Client, topic: Topic, max_publishers: int) -> str:
    """Return what is wrong with the number, type or quality of service of a topic's publishers, or ""."""
    publishers = client.loop.endpoints(topic.name, publishers=True)
    if not publishers:
        same_type = [name for name, kinds in client.loop.node.get_topic_names_and_types() if topic.kind in kinds]
        published = ", ".join(name for name in same_type if client.loop.endpoints(name, publishers=True)) or "none"
        return f"nothing publishes it; start its driver, or correct the profile. Topics of its type: {published}"
    for publisher in publishers:
        if publisher.kind != topic.kind:
            return f"it is a {publisher.kind}, not a {topic.kind}; correct the profile's topics"
        if topic.delivery != Delivery.BEST_EFFORT and publisher.delivery == Delivery.BEST_EFFORT:
            return "it is best effort, which a reliable subscriber never hears; set the camera's `reliable` to false"
        if topic.delivery == Delivery.LATCHED and publisher.delivery != Delivery.LATCHED:
            return "it is not latched, so a late subscriber never learns the state; use the driver's own topic"
    if len(publishers) > max_publishers:
        return f"{' and '.join(publisher.node for publisher in publishers)} all publish it; stop all but one"
    return ""


def _content_problem(record: StreamRecord) -> str:
    """Return why a topic's messages cannot be read, or that too few came to measure a rate, or ""."""
    if record.error:
        return record.error
    if len(set(record.stamps)) < 2:
        return "its publisher is silent; activate its broadcaster, or run `vt-bridge arm reset`"
    return ""


def _check_camera_offset(listener: StreamListener, topics: RobotTopics, profile: Profile) -> Iterator[Finding]:
    """Check that the stamps of the first camera and of each other one usually lie within `policy.image_sync`."""
    tolerance_s = profile.policy.image_sync
    first, *others = (np.array(listener.records[topic].stamps) for topic in topics.cameras.values())
    if not (tolerance_s and others) or any(len(stamps) == 0 for stamps in (first, *others)):
        return
    # For each other camera: the median time from an image of the first camera to the nearest of its own.
    offsets_ns = [np.median(np.abs(first[:, None] - other).min(axis=1)) for other in others]
    offset_s = max(offsets_ns) / SECOND
    text = f"their stamps lie {1000 * offset_s:.0f} ms apart"
    if offset_s >= tolerance_s:
        yield Finding(Level.FAIL, "cameras", f"{text}; raise policy.image_sync above that")
    else:
        yield Finding(Level.OK, "cameras", text)


def _controller_input_problem(client: Client, topic: Topic) -> str:
    """Return "" if only the guard publishes on a controller's topic and a controller subscribes, or else the fault."""
    publishers = client.loop.endpoints(topic.name, publishers=True)
    other_nodes = [publisher.node for publisher in publishers if publisher.node not in GUARD_NODES]
    if other_nodes:
        return f"{', '.join(other_nodes)} also publishes on {topic.name}; stop it, or have it publish to the guard"
    kinds = {subscriber.kind for subscriber in client.loop.endpoints(topic.name, publishers=False)}
    if kinds != {topic.kind} or not client.loop.has_controller(topic.name):
        return f"no controller takes a {topic.kind} on {topic.name}; load it, or correct the profile's topics"
    return ""
