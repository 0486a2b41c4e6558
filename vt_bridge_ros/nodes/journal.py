"""Memory that a guard shares with its keeper, its standby and its successor."""

import math
import mmap
import operator
import time

import numpy as np

from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.retreat import Contact
from vt_bridge_ros.core.tare import Tare

# Zero, bias, and how many of contact and target follow; then the contact's three vectors.
_TARE, _VECTORS = 13, 9
_BEAT, _PAGE, _FED = range(3)


class Journal:
    """Two pages, written in turn: a guard that dies in mid-write leaves the other one whole."""

    def __init__(self, columns: int) -> None:
        size = _TARE + _VECTORS + 2 * columns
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
        """The stamp of the last wrench that the guard has dealt with, to within a microsecond."""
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
        parts = [tare.zero, tare.bias, np.array([(contact is not None) + (target is not None)])]
        if contact:
            parts += [contact.position, contact.force, contact.free_position, contact.configuration]
        numbers = np.concatenate(parts if target is None else [*parts, target])
        self._pages[page, : len(numbers)] = numbers
        self._header[_PAGE] = page

    def recall(self) -> Memory | None:
        """What an earlier guard left, if there was one."""
        if self._header[_PAGE] < 0:
            return None
        numbers = self._pages[int(self._header[_PAGE])].copy()
        zero, bias, count, position, force, free, rest = np.split(numbers, np.cumsum([6, 6, 1, 3, 3, 3]))
        configuration, target = np.split(rest, 2)
        contact = Contact(configuration, position, force, free) if count[0] else None
        return Memory(Tare(zero, bias), contact, target if count[0] > 1 else None)
