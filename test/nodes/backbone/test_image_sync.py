import numpy as np
import pytest
from support.profiles import changed

from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.nodes.backbone.image_sync import synchronised
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.handlers import image_handlers

pytest.importorskip("message_filters", reason="message_filters is not on PyPI; it comes with ROS 2")
MS = 1_000_000


@pytest.mark.parametrize("offset", [0, 7, 16, 25])
def test_the_live_backbone_and_a_bag_choose_the_same_images(profile, offset):
    profile = changed(profile, policy={"image_sync": 0.02, "image_delay": 0.1})
    live, stored = Sensors(profile, live=True), Sensors(profile, live=False)
    direct = image_handlers(stored, profile)
    filtered = synchronised(image_handlers(live, profile), 0.02)
    for number in range(30):
        for topic, lag in zip(direct, (0, offset), strict=True):
            raw = images.write_image((1000 + 33 * number + lag) * MS, "", np.full((2, 2, 3), number, np.uint8))
            for handlers in (direct, filtered):
                handlers[topic](raw, 0)
    for sensors in (live, stored):
        sensors.pose.append(1, profile.home.pose)
    for time in range(1200 * MS, 1950 * MS, 10 * MS):
        one, other = ([image.max() for image in each.observe(time, "").images.values()] for each in (live, stored))
        assert one == other
