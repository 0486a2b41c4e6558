"""Camera messages, raw or compressed, as RGB."""

import io
from typing import Any

import numpy as np
from PIL import Image

from vt_bridge_ros.core.arrays import Pixels
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, IMAGE

KINDS = (IMAGE, COMPRESSED_IMAGE)
MAX_PIXELS = 50_000_000
_PILLOW = {"rgb8": "RGB", "bgr8": "BGR", "8UC3": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "8UC4": "BGRX"}
# The bytes of a pixel, and OpenCV's name for the conversion. RealSense's yuv422 is UYVY.
_OPENCV = {
    **dict.fromkeys(("mono8", "8UC1"), (1, "GRAY2RGB")),
    "mono16": (2, "GRAY2RGB"),
    "rgb16": (6, ""),
    "bgr16": (6, "BGR2RGB"),
    **dict.fromkeys(("yuv422", "uyvy"), (2, "YUV2RGB_UYVY")),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, "YUV2RGB_YUY2")),
    **{f"bayer_{order}8": (1, f"Bayer{order.upper()}2RGB") for order in ("rggb", "bggr", "gbrg", "grbg")},
}


def write_image(stamp: int, frame: str, pixels: Pixels) -> bytes:
    height, width, _ = pixels.shape
    return cdr.encode(IMAGE, cdr.make_header(stamp, frame), height, width, "rgb8", 0, 3 * width, pixels.ravel())


def write_compressed(stamp: int, content: bytes) -> bytes:
    """Of a JPEG or PNG file's bytes."""
    form = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return cdr.encode(COMPRESSED_IMAGE, cdr.make_header(stamp), form, np.frombuffer(content, np.uint8))


def read_image(raw: bytes, received: int, kind: str = IMAGE) -> tuple[int, Image.Image]:
    message = cdr.decode(kind, raw)
    return cdr.read_time(message.header.stamp) or received, _raw(message) if kind == IMAGE else _compressed(message)


def _raw(message: Any) -> Image.Image:
    encoding, width, height = message.encoding, message.width, message.height
    if encoding not in _PILLOW and encoding not in _OPENCV:
        raise UserError(f"images are {encoding!r}; use a colour topic in {', '.join([*_PILLOW, *_OPENCV])}")
    depth = len(_PILLOW[encoding]) if encoding in _PILLOW else _OPENCV[encoding][0]
    if not 0 < width * depth <= message.step or not 0 < len(message.data) == message.step * height:
        raise UserError("an image's size does not fit its data; check the camera's driver")
    if encoding in _PILLOW:
        return Image.frombytes("RGB", (width, height), message.data, "raw", _PILLOW[encoding], message.step)
    import cv2

    pixels = message.data.reshape(height, -1)[:, : width * depth].reshape(height, width, depth)
    if encoding.endswith("16"):
        pixels = pixels[..., int(not message.is_bigendian) :: 2]
    try:
        conversion = _OPENCV[encoding][1]
        return Image.fromarray(cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{conversion}")) if conversion else pixels)
    except cv2.error:
        raise UserError(f"{width} x {height} is no size for {encoding}; check the camera's driver") from None


def _compressed(message: Any) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG", "TIFF"))
        if image.mode.startswith(("I", "F")) or image.width * image.height > MAX_PIXELS:
            raise ValueError
        colours = image.convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise UserError(f"an image in {message.format!r} is no colour JPEG or PNG; use another topic") from None
    # image_transport's word for RGB that went through an encoder which expects BGR.
    return Image.merge("RGB", colours.split()[::-1]) if "compressed rgb" in message.format else colours
