"""The cameras' images through message_filters, so that the backbone keeps only sets that belong together."""

from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace

from builtin_interfaces.msg import Time

from vt_bridge_ros.core.robot.streams import REWIND
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.topics import IMAGE, Topic

# Images only: a queue counts messages, and ten of a 1 kHz stream would never span an image's delay.
# An inference lets this many pile up, and they are then taken camera by camera.
QUEUE = 60


def synchronised(handlers: Mapping[Topic, Handler], slop: float) -> dict[Topic, Handler]:
    try:
        from message_filters import ApproximateTimeSynchronizer, SimpleFilter
    except ModuleNotFoundError:
        # `Sensors.frames` picks images whose stamps match in any case.
        return dict(handlers)

    def pass_on(*images: SimpleNamespace) -> None:
        for handler, image in zip(handlers.values(), images, strict=True):
            handler(image.raw, image.received)

    sources = {topic: SimpleFilter() for topic in handlers}
    synchroniser = ApproximateTimeSynchronizer(list(sources.values()), queue_size=QUEUE, slop=slop)
    synchroniser.registerCallback(pass_on)
    newest = dict.fromkeys(handlers, 0)

    def offer(topic: Topic, raw: bytes, received: int) -> None:
        stamp = cdr.read_stamp(IMAGE, raw) or received
        if stamp < newest[topic] - REWIND:
            # A full queue drops its oldest stamp, which after a step of the clock is the new image's.
            for queue in synchroniser.queues:
                queue.clear()
        newest[topic] = stamp
        header = SimpleNamespace(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND))
        sources[topic].signalMessage(SimpleNamespace(header=header, raw=raw, received=received))

    return {topic: partial(offer, topic) for topic in handlers}
