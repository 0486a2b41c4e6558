"""The shared memory in which a guard keeps its heartbeat and its state, for its supervisor, standby and successor."""

import math
import mmap
import operator
import time

import numpy as np

from vt_bridge_ros.core.guard import Memory
from vt_bridge_ros.core.guard.contact import Contact
from vt_bridge_ros.core.guard.tare import Tare

# The header's fields. All numbers in the journal are float64.
_HEARTBEAT = 0
_CURRENT_PAGE = 1
_HANDLED_STAMP = 2
_HEADER_SIZE = 3
_FLOAT_BYTES = 8
_NO_PAGE = -1
# A page starts with these fields, of so many numbers. The contact's configuration and the target follow.
_FIXED_FIELDS = {"zero": 6, "bias": 6, "has_contact": 1, "wrench": 6, "deflection": 3}


class Journal:
    """A guard's `Memory`, shared with the processes that are forked after the journal is made.

    It has two pages, which are written in turn. So a guard that dies in mid-write leaves the other one whole.
    """

    def __init__(self, configuration_size: int) -> None:
        page_size = sum(_FIXED_FIELDS.values()) + 2 * configuration_size
        numbers = np.frombuffer(mmap.mmap(-1, _FLOAT_BYTES * (_HEADER_SIZE + 2 * page_size)))
        self._header = numbers[:_HEADER_SIZE]
        self._pages = numbers[_HEADER_SIZE:].reshape(2, page_size)
        self._header[_CURRENT_PAGE] = _NO_PAGE
        self._written: Memory | None = None

    @property
    def silence(self) -> float | None:
        """The seconds since the guard's last heartbeat, or None before its first."""
        heartbeat = float(self._header[_HEARTBEAT])
        return time.monotonic() - heartbeat if heartbeat else None

    @property
    def handled_stamp(self) -> int:
        """The stamp of the last pose or wrench that the guard has handled, to within a microsecond."""
        return int(self._header[_HANDLED_STAMP])

    @handled_stamp.setter
    def handled_stamp(self, stamp: int) -> None:
        self._header[_HANDLED_STAMP] = stamp

    def clear_heartbeat(self) -> None:
        """Forget the last guard's heartbeat, before the next guard is started."""
        self._header[_HEARTBEAT] = 0

    def end_heartbeat(self) -> None:
        """Declare that the guard is ending. Closing DDS takes a while, which must not count as a stall."""
        self._header[_HEARTBEAT] = math.inf

    def write(self, memory: Memory) -> None:
        """Record a heartbeat, and store the memory if it has changed."""
        self._header[_HEARTBEAT] = time.monotonic()
        # The guard replaces the fields and never modifies them, so comparing identities is enough.
        if self._written and all(map(operator.is_, self._written, memory)):
            return
        self._written = memory
        tare, contact, target = memory
        if contact and target is not None:
            fields = [tare.zero, tare.bias, np.ones(1), contact.wrench, contact.deflection]
            fields += [contact.configuration, target]
        else:
            fields = [tare.zero, tare.bias, np.zeros(1)]
        numbers = np.concatenate(fields)
        page = 1 if self._header[_CURRENT_PAGE] == 0 else 0
        self._pages[page, : len(numbers)] = numbers
        self._header[_CURRENT_PAGE] = page

    def read(self) -> Memory | None:
        """Return the memory that was stored last, or None if no guard has stored any."""
        if self._header[_CURRENT_PAGE] == _NO_PAGE:
            return None
        numbers = self._pages[int(self._header[_CURRENT_PAGE])].copy()
        zero, bias, has_contact, wrench, deflection, rest = np.split(numbers, np.cumsum(list(_FIXED_FIELDS.values())))
        if not has_contact[0]:
            return Memory(Tare(zero, bias))
        configuration, target = np.split(rest, 2)
        return Memory(Tare(zero, bias), Contact(configuration, wrench, deflection), target)
