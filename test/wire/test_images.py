"""Decoding the usual raw and compressed camera encodings to RGB."""

import io

import numpy as np
import pytest
from PIL import Image

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr, images
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, IMAGE

ORANGE = (240, 120, 20)
GREY = (77, 77, 77)
# Orange in BT.601's studio range.
Y, U, V = 140, 66, 188


def raw_image(encoding, rows):
    """Return a little-endian 4 x 4 Image that repeats these rows of bytes, each with three bytes of padding."""
    data = np.pad(np.array(rows * (4 // len(rows)), np.uint8), ((0, 0), (0, 3)))
    return cdr.encode(IMAGE, cdr.make_header(5), 4, 4, encoding, False, data.shape[1], data.ravel())


@pytest.mark.parametrize(
    ("encoding", "rows", "colour"),
    [
        ("8UC3", [ORANGE[::-1] * 4], ORANGE),
        ("mono8", [[77] * 4], GREY),
        ("mono16", [[255, 77] * 4], GREY),
        ("bgr16", [[0, 20, 0, 120, 0, 240] * 4], ORANGE),
        ("rgb16", [[0, 240, 0, 120, 0, 20] * 4], ORANGE),
        ("yuv422", [[U, Y, V, Y] * 2], ORANGE),
        ("yuv422_yuy2", [[Y, U, Y, V] * 2], ORANGE),
        ("bayer_rggb8", [[240, 120] * 2, [120, 20] * 2], ORANGE),
        ("bayer_gbrg8", [[120, 20] * 2, [240, 120] * 2], ORANGE),
    ],
)
def test_the_usual_encodings_become_rgb(encoding, rows, colour):
    stamp, image = images.read_image(raw_image(encoding, rows), 1)
    assert (stamp, np.array(image).shape) == (5, (4, 4, 3))
    assert np.abs(np.array(image) - np.array(colour)).max() <= 2


@pytest.mark.parametrize(
    ("image_format", "stored"),
    [
        ("jpeg", ORANGE),
        ("png", ORANGE),
        ("rgb8; jpeg compressed bgr8", ORANGE),
        ("rgb8; png compressed rgb8", ORANGE[::-1]),
    ],
)
def test_compressed_images_become_rgb(image_format, stored):
    content = io.BytesIO()
    Image.new("RGB", (16, 16), stored).save(content, "PNG" if "png" in image_format else "JPEG")
    raw = cdr.encode(COMPRESSED_IMAGE, cdr.make_header(0), image_format, np.frombuffer(content.getvalue(), np.uint8))
    assert np.abs(np.array(images.read_image(raw, 1, COMPRESSED_IMAGE)[1]) - np.array(ORANGE)).max() <= 2
    with pytest.raises(UserError, match="no colour JPEG or PNG"):
        images.read_image(images.write_compressed(1, content.getvalue()[:50]), 1, COMPRESSED_IMAGE)
