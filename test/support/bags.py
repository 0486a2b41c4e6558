from vt_bridge_ros.data.bags.folders import dispatch_messages
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import read_labels
from vt_bridge_ros.wire.topics import RobotTopics


def read_all(bag, topic, reader):
    found = []
    dispatch_messages(bag, {topic: lambda raw, _: found.append(reader(raw))})
    return found


def rewrite(bag, destination, profile, change=lambda topic, raw, received: raw, **labels):
    """Copy a bag, passing each message through `change`, which drops it by returning None."""
    topics = RobotTopics(profile).recorded
    writer = BagWriter(destination, topics, read_labels(bag))

    def copier(topic):
        def copy(raw, received):
            if (raw := change(topic, raw, received)) is not None:
                writer.write(topic, raw, received)

        return copy

    dispatch_messages(bag, {topic: copier(topic) for topic in topics})
    writer.close(labels)
    return destination
