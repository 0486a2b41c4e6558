"""Memory that a guard shares with its supervisor, its standby and its successor."""

import math
import mmap
import operator
import time

import numpy as np

from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.tare import Tare

# A page holds the tare's zero and bias, and whether the rest follows: the contact's wrench and deflection, its
# configuration, and the target.
_FIXED_SIZES = (6, 6, 1, 6, 3)
_BEAT, _PAGE, _FED = range(3)


class Journal:
    """Two pages, written in turn: a guard that dies in mid-write leaves the other one whole."""

    def __init__(self, columns: int) -> None:
        size = sum(_FIXED_SIZES) + 2 * columns
        numbers = np.frombuffer(mmap.mmap(-1, 8 * (3 + 2 * size)))
        self._header, self._pages = numbers[:3], numbers[3:].reshape(2, size)
        self._header[_PAGE] = -1
        self._written: Memory | None = None

    @property
    def silence(self) -> float | None:
        """Seconds since the guard's last step. None until its first."""
        beat = float(self._header[_BEAT])
        return time.monotonic() - beat if beat else None

    @property
    def fed(self) -> int:
        """The stamp of the last pose or wrench that the guard has dealt with, to within a microsecond."""
        return int(self._header[_FED])

    @fed.setter
    def fed(self, stamp: int) -> None:
        self._header[_FED] = stamp

    def await_guard(self) -> None:
        self._header[_BEAT] = 0

    def sign_off(self) -> None:
        """Closing DDS takes a while, and is no stall."""
        self._header[_BEAT] = math.inf

    def write(self, memory: Memory) -> None:
        self._header[_BEAT] = time.monotonic()
        tare, contact, target = memory
        if self._written and all(map(operator.is_, self._written, memory)):
            return
        self._written, page = memory, int(self._header[_PAGE] == 0)
        parts = [tare.zero, tare.bias, np.zeros(1)]
        if contact and target is not None:
            parts = [*parts[:2], np.ones(1), contact.wrench, contact.deflection, contact.configuration, target]
        numbers = np.concatenate(parts)
        self._pages[page, : len(numbers)] = numbers
        self._header[_PAGE] = page

    def recall(self) -> Memory | None:
        """What an earlier guard left, if there was one."""
        if self._header[_PAGE] < 0:
            return None
        numbers = self._pages[int(self._header[_PAGE])].copy()
        zero, bias, unfinished, wrench, deflection, rest = np.split(numbers, np.cumsum(_FIXED_SIZES))
        if not unfinished[0]:
            return Memory(Tare(zero, bias))
        configuration, target = np.split(rest, 2)
        return Memory(Tare(zero, bias), Contact(configuration, wrench, deflection), target)
