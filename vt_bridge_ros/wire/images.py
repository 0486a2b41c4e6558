"""Serialising RGB images, and decoding raw or compressed camera messages to RGB."""

import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from vt_bridge_ros.core.arrays import Pixels
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, IMAGE

# The message types that `read_image` reads.
KINDS = (IMAGE, COMPRESSED_IMAGE)
# A compressed image with more pixels is refused before it is decoded.
MAX_PIXELS = 50_000_000


class _Conversion(NamedTuple):
    bytes_per_pixel: int
    # OpenCV's name for the conversion to RGB, without "COLOR_". Empty if the channels are already RGB.
    code: str


# The encodings that Pillow reads, with its raw mode for each. The mode has one letter for each byte of a pixel.
_PILLOW_MODES = {"rgb8": "RGB", "bgr8": "BGR", "8UC3": "BGR", "rgba8": "RGBX", "bgra8": "BGRX", "8UC4": "BGRX"}
_OPENCV_CONVERSIONS = {
    "mono8": _Conversion(1, "GRAY2RGB"),
    "8UC1": _Conversion(1, "GRAY2RGB"),
    "mono16": _Conversion(2, "GRAY2RGB"),
    "rgb16": _Conversion(6, ""),
    "bgr16": _Conversion(6, "BGR2RGB"),
    # RealSense's yuv422 is UYVY.
    "yuv422": _Conversion(2, "YUV2RGB_UYVY"),
    "uyvy": _Conversion(2, "YUV2RGB_UYVY"),
    "yuv422_yuy2": _Conversion(2, "YUV2RGB_YUY2"),
    "yuyv": _Conversion(2, "YUV2RGB_YUY2"),
    "bayer_rggb8": _Conversion(1, "BayerRGGB2RGB"),
    "bayer_bggr8": _Conversion(1, "BayerBGGR2RGB"),
    "bayer_gbrg8": _Conversion(1, "BayerGBRG2RGB"),
    "bayer_grbg8": _Conversion(1, "BayerGRBG2RGB"),
}


def write_image(stamp: int, frame: str, pixels: Pixels) -> bytes:
    """Serialise RGB pixels as an Image with the encoding rgb8."""
    height, width, _ = pixels.shape
    is_bigendian = 0
    step = 3 * width
    return cdr.encode(IMAGE, cdr.make_header(stamp, frame), height, width, "rgb8", is_bigendian, step, pixels.ravel())


def write_compressed(stamp: int, content: bytes) -> bytes:
    """Serialise the content of a JPEG or PNG file as a CompressedImage."""
    file_format = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return cdr.encode(COMPRESSED_IMAGE, cdr.make_header(stamp), file_format, np.frombuffer(content, np.uint8))


def read_image(raw: bytes, received: int, kind: str = IMAGE) -> tuple[int, Image.Image]:
    """Return a camera message's stamp and its RGB image. The time of arrival `received` replaces a stamp of zero."""
    message = cdr.decode(kind, raw)
    stamp = cdr.read_time(message.header.stamp) or received
    image = _decode_raw(message) if kind == IMAGE else _decode_compressed(message)
    return stamp, image


def _decode_raw(message: Any) -> Image.Image:
    encoding = message.encoding
    if encoding in _PILLOW_MODES:
        mode = _PILLOW_MODES[encoding]
        _check_size(message, bytes_per_pixel=len(mode))
        return Image.frombytes("RGB", (message.width, message.height), message.data, "raw", mode, message.step)
    if encoding in _OPENCV_CONVERSIONS:
        conversion = _OPENCV_CONVERSIONS[encoding]
        _check_size(message, conversion.bytes_per_pixel)
        return _convert_with_opencv(message, conversion)
    supported = ", ".join([*_PILLOW_MODES, *_OPENCV_CONVERSIONS])
    raise UserError(f"images are {encoding!r}; use a colour topic in {supported}")


def _check_size(message: Any, bytes_per_pixel: int) -> None:
    rows_fit = 0 < message.width * bytes_per_pixel <= message.step
    data_fits = 0 < len(message.data) == message.step * message.height
    if not (rows_fit and data_fits):
        raise UserError("an image's size does not fit its data; check the camera's driver")


def _convert_with_opencv(message: Any, conversion: _Conversion) -> Image.Image:
    # Imported here, since the common encodings do not need it.
    import cv2

    width, height = message.width, message.height
    unpadded_rows = message.data.reshape(height, -1)[:, : width * conversion.bytes_per_pixel]
    pixels = unpadded_rows.reshape(height, width, conversion.bytes_per_pixel)
    if message.encoding.endswith("16"):
        high_byte = 0 if message.is_bigendian else 1
        pixels = pixels[..., high_byte::2]
    if not conversion.code:
        return Image.fromarray(pixels)
    try:
        return Image.fromarray(cv2.cvtColor(pixels, getattr(cv2, f"COLOR_{conversion.code}")))
    except cv2.error:
        raise UserError(f"{width} x {height} is no size for {message.encoding}; check the camera's driver") from None


def _decode_compressed(message: Any) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG", "TIFF"))
        # Pillow's integer and float modes hold depth, not colour.
        if image.mode.startswith(("I", "F")) or image.width * image.height > MAX_PIXELS:
            raise ValueError
        colours = image.convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise UserError(f"an image in {message.format!r} is no colour JPEG or PNG; use another topic") from None
    # image_transport names this format when RGB went through an encoder that expects BGR, which swaps the channels.
    if "compressed rgb" in message.format:
        return Image.merge("RGB", colours.split()[::-1])
    return colours
