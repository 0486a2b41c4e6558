"""Scheduling for the processes that have a deadline."""

import ctypes
import os
from contextlib import suppress

from threadpoolctl import threadpool_limits

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Realtime

MCL_CURRENT, MCL_ONFAULT = 1, 4
PINNED = ("adapter", "guard")


def hurry(settings: Realtime, node: str = "") -> int:
    """Apply them to this thread, and to those that it starts from now on. Return the priority that it has."""
    # numpy would spin for its helper threads, which have no priority and so may never run.
    threadpool_limits(1)
    if settings.priority:
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(settings.priority))
    priority, available = os.sched_getparam(0).sched_priority, sorted(os.sched_getaffinity(0))
    # With few cores, the scheduler often queues one of the two behind the other.
    cores = settings.cores or (available[:-3:-1] if priority and len(available) in (2, 3) else None)
    if cores and node in PINNED:
        try:
            os.sched_setaffinity(0, {cores[PINNED.index(node)]})
        except (OSError, OverflowError):
            raise UserError(f"realtime.cores names a core that is not among {available}; correct it") from None
    return priority


def stay_in_memory() -> None:
    """Keep the pages that are in use, where permitted: fetching one back from the disk takes many ticks."""
    ctypes.CDLL(None).mlockall(MCL_CURRENT | MCL_ONFAULT)
