"""The backbone pairs its cameras' images as a bag's reader does, with or without ROS 2's message_filters."""

import sys

import numpy as np
import pytest
from support.profiles import changed, lab_profile

from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.nodes.backbone.image_sync import synchronised
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import images
from vt_bridge_ros.wire.handlers import image_handlers

MS = 1_000_000


@pytest.fixture
def with_message_filters():
    pytest.importorskip("message_filters", reason="message_filters is not on PyPI; it comes with ROS 2")


@pytest.fixture
def without_message_filters(monkeypatch):
    monkeypatch.setitem(sys.modules, "message_filters", None)


def numbered_image(stamp_ms, number):
    """Return a serialised image whose pixels all hold its number."""
    return images.write_image(stamp_ms * MS, "", np.full((2, 2, 3), number, np.uint8))


def chosen_numbers(sensors, time_ms):
    """Return the numbers of the images that a backbone would see at that time."""
    return [np.asarray(image).max() for image in sensors.frames(time_ms * MS).values()]


@pytest.mark.usefixtures("with_message_filters")
@pytest.mark.parametrize("offset_ms", [0, 7, 16, 25])
def test_the_live_backbone_and_a_bag_choose_the_same_images(profile, offset_ms):
    profile = changed(profile, policy={"image_sync": 0.02, "image_delay": 0.1})
    live = Sensors(profile, live=True)
    stored = Sensors(profile, live=False)
    direct = image_handlers(stored, profile)
    filtered = synchronised(image_handlers(live, profile), 0.02)
    for number in range(30):
        for topic, lag_ms in zip(direct, (0, offset_ms), strict=True):
            raw = numbered_image(1000 + 33 * number + lag_ms, number)
            direct[topic](raw, 0)
            filtered[topic](raw, 0)
    for time_ms in range(1200, 1950, 10):
        assert chosen_numbers(live, time_ms) == chosen_numbers(stored, time_ms)


@pytest.mark.usefixtures("without_message_filters")
@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_a_real_robots_images_are_paired_without_message_filters(tmp_path, robot):
    profile = load_profile(lab_profile(tmp_path, robot))
    sensors = Sensors(profile, live=True)
    scene, wrist = synchronised(image_handlers(sensors, profile), profile.policy.image_sync).values()
    for number in range(3):
        scene(numbered_image(1000 + 33 * number, number), 0)
    # The wrist camera drops its third image, so the newest matching pair is the second.
    for number in range(2):
        wrist(numbered_image(1007 + 33 * number, number), 0)
    assert chosen_numbers(sensors, 1200) == [1, 1]
