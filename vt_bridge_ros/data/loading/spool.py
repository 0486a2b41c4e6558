"""Keeping decoded images on disk, so that memory does not grow with an episode's length."""

import os
import weakref
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from vt_bridge_ros.core.arrays import Pixels


class Spool:
    """A temporary file of raw images. It is deleted once neither it nor any of its images is in use."""

    def __init__(self) -> None:
        self.file = TemporaryFile()  # noqa: SIM115  (open for as long as one of its images lives)
        weakref.finalize(self, self.file.close)

    def put(self, image: Pixels) -> "SpooledImage":
        """Append an image, and return a handle to it."""
        offset = self.file.tell()
        self.file.write(image.tobytes())
        self.file.flush()
        return SpooledImage(self, offset, image.size, image.shape)


@dataclass(frozen=True)
class SpooledImage:
    """An image in a spool, at a byte `offset`. `np.asarray` reads its pixels back."""

    spool: Spool
    offset: int
    size: int
    shape: tuple[int, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        content = bytearray(os.pread(self.spool.file.fileno(), self.size, self.offset))
        return np.frombuffer(content, np.uint8).reshape(self.shape)
