"""Passing the cameras' images through ROS 2's message_filters, so that the backbone keeps only matching sets."""

from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace

from builtin_interfaces.msg import Time

from vt_bridge_ros.core.robot.streams import CLOCK_REWIND_NS
from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.handlers import Handler
from vt_bridge_ros.wire.topics import IMAGE, Topic

# This many images of each camera can pile up during an inference, and they are then taken camera by camera.
QUEUE_SIZE = 60


def synchronised(handlers: Mapping[Topic, Handler], slop: float) -> dict[Topic, Handler]:
    """Wrap the cameras' handlers, so that they get only sets of images whose stamps lie within `slop` seconds.

    Where message_filters is not installed, the handlers are returned unchanged. The backbone then stores every image,
    and `Sensors.frames` still picks a matching set.

    The robot's state is left out: a queue counts messages, and one of a 1 kHz stream would not span an image's delay.
    """
    try:
        from message_filters import ApproximateTimeSynchronizer, SimpleFilter
    except ModuleNotFoundError:
        return dict(handlers)

    def on_matching_set(*images: SimpleNamespace) -> None:
        for handler, image in zip(handlers.values(), images, strict=True):
            handler(image.raw, image.received)

    sources = {topic: SimpleFilter() for topic in handlers}
    synchroniser = ApproximateTimeSynchronizer(list(sources.values()), queue_size=QUEUE_SIZE, slop=slop)
    synchroniser.registerCallback(on_matching_set)
    last_stamps = dict.fromkeys(handlers, 0)

    def on_image(topic: Topic, raw: bytes, received: int) -> None:
        stamp = cdr.read_stamp(IMAGE, raw) or received
        if stamp < last_stamps[topic] - CLOCK_REWIND_NS:
            # The clock was stepped back. A full queue drops its oldest stamp, which would now be the new image's.
            for queue in synchroniser.queues:
                queue.clear()
        last_stamps[topic] = stamp
        # The synchroniser reads only the header, so the image stays serialised.
        header = SimpleNamespace(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND))
        sources[topic].signalMessage(SimpleNamespace(header=header, raw=raw, received=received))

    return {topic: partial(on_image, topic) for topic in handlers}
