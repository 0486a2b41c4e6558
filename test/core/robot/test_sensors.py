"""Streams, force windows, the tare, and the choice of images for an observation."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.robot.streams import Stream
from vt_bridge_ros.core.units import SECOND

MS = SECOND // 1000
times = st.lists(st.integers(0, 300), min_size=2, max_size=60, unique=True).map(sorted)


def stream_of(stamps, keep=None):
    """Return a stream whose value at each stamp is the square of that stamp."""
    stream = Stream(1, keep)
    for stamp in stamps:
        stream.append(stamp, np.array([stamp**2]))
    return stream


@given(times, times)
def test_means_are_those_of_each_interval(stamps, edges):
    expected = []
    for low, high in pairwise(edges):
        inside = [stamp for stamp in stamps if low < stamp <= high]
        if not inside:
            inside = [max((stamp for stamp in stamps if stamp <= high), default=stamps[0])]
        expected.append(np.mean(np.square(inside)))
    assert_allclose(stream_of(stamps).means(np.array(edges))[:, 0], expected)


@given(times, st.integers(1, 9))
def test_a_bounded_stream_keeps_the_newest(stamps, keep):
    stream = stream_of(stamps, keep)
    assert stream.stamps[-keep:].tolist() == stamps[-keep:]
    assert len(stream) <= 2 * keep
    assert_array_equal(stream.values[:, 0], stream.stamps**2)


def test_repeated_and_backward_stamps_are_dropped():
    assert stream_of([1, 5, 5, 3, 6]).stamps.tolist() == [1, 5, 6]


def filled_sensors(profile, force_at, duration_ms):
    """Return the sensors of a tool at home, with a sample each ms whose force along the tool is `force_at(ms)`."""
    sensors = Sensors(profile, live=False)
    for ms in range(duration_ms):
        sensors.pose.append(ms * MS, profile.home.pose)
        sensors.wrench.append(ms * MS, np.array([0, 0, force_at(ms), 0, 0, 0]))
    return sensors


def window(sensors, start=0, bias=0.0):
    """Return the window of ten 40 ms steps that ends at 1 s."""
    return sensors.load_window(1000 * MS, 10, 40 * MS, start=start, bias=np.array([0, 0, bias, 0, 0, 0]))


def test_a_window_never_looks_ahead(profile):
    assert_array_equal(window(filled_sensors(profile, np.sqrt, 1001)), window(filled_sensors(profile, np.sqrt, 1500)))


def test_a_window_is_tared_and_in_base_axes(profile):
    # The tool points down, so a force against its axis is upward.
    assert_allclose(
        window(filled_sensors(profile, lambda _: -9.0, 1001), bias=1.0), [[0, 0, 10, 0, 0, 0]] * 10, atol=1e-12
    )


def test_vibration_at_the_window_rate_does_not_alias_into_a_force(profile):
    assert_allclose(window(filled_sensors(profile, lambda ms: 5 * np.cos(2 * np.pi * ms / 40), 1001)), 0, atol=1e-9)


def test_a_window_holds_nothing_from_before_the_episode(profile):
    forces = window(filled_sensors(profile, lambda ms: -50.0 if ms <= 900 else -1.0, 1001), start=900 * MS)[:, 2]
    assert_allclose(forces, [0] * 7 + [1] * 3)


def test_an_observation_uses_images_that_had_arrived_and_refuses_old_ones(profile):
    sensors = filled_sensors(profile, float, 10)
    for camera in profile.cameras:
        for ms in (100, 200):
            sensors.add_image(camera, ms * MS, np.full((1, 1, 3), ms, np.uint8))
    assert [sensors.observe(ms * MS, "").images["wrist"].max() for ms in (249, 250)] == [100, 200]
    with pytest.raises(UserError, match="no image on /camera/scene"):
        sensors.observe(701 * MS, "")


def test_a_live_stream_starts_afresh_when_the_clock_goes_back():
    assert stream_of([SECOND, 2 * SECOND, 5, 6], keep=4).stamps.tolist() == [5, 6]


def test_synchronised_cameras_give_the_newest_set_that_belongs_together(profile):
    sensors = filled_sensors(changed(profile, policy={"image_sync": 0.02}), float, 10)
    for camera, stamps in {"scene": (100, 133, 166, 200), "wrist": (110, 143)}.items():
        for ms in stamps:
            sensors.add_image(camera, ms * MS, np.full((1, 1, 3), ms, np.uint8))
    assert [image.max() for image in sensors.observe(260 * MS, "").images.values()] == [133, 143]


orientations = st.tuples(*[st.floats(-2, 2)] * 3).map(Rotation.from_rotvec)


@pytest.mark.parametrize("axes", ["tool", "base"])
@given(tared_at=orientations, pushed_at=orientations)
def test_a_push_reads_the_same_in_any_axes_however_a_2_kg_tool_is_turned(profile, axes, tared_at, pushed_at):
    centre = np.array([0.01, 0, 0.08])
    bias = np.array([3.0, -2, 1, 0.1, 0, 0])
    push = np.array([4.0, 0, 9, 0, 0.5, 0])
    sensors = Sensors(changed(profile, wrench={"axes": axes, "payload": {"mass": 2, "centre": centre}}), live=False)
    for stamp, orientation, applied in ((1, tared_at, np.zeros(6)), (SECOND, pushed_at, push)):
        weight = np.array([0, 0, -2 * 9.81])
        total = (applied + np.append(weight, np.cross(orientation.apply(centre), weight))).reshape(2, 3)
        sensors.pose.append(stamp, np.append([0.5, 0, 0.3], orientation.as_quat()))
        sensors.wrench.append(stamp, (orientation.inv().apply(total) if axes == "tool" else total).ravel() + bias)
    assert_allclose(sensors.tare(1), bias, atol=1e-9)
    assert_allclose(sensors.load_window(SECOND, 1, MS, start=1, bias=sensors.tare(1))[0], push, atol=1e-9)
