"""Scheduling for the processes that have a deadline."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from vt_bridge_ros.core.config.profile import Realtime
from vt_bridge_ros.core.errors import UserError

MCL_CURRENT, MCL_ONFAULT = 1, 4
# Which of the profile's two cores each node takes.
PINNED = {"adapter": 0, "guard": 1, "teleop": 1}


def set_realtime_priority(settings: Realtime, node: str = "") -> int:
    """Apply them to this thread, and to those that it starts from now on. Return the priority that it has."""
    # numpy would spin for its helper threads, which have no priority and so may never run.
    threadpool_limits(1)
    if settings.priority:
        with suppress(PermissionError):
            # Not SCHED_FIFO, under which a thread that spins keeps the others of its priority and core out for ever.
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(settings.priority))
    priority, available = os.sched_getparam(0).sched_priority, sorted(os.sched_getaffinity(0))
    # With few cores, the scheduler often queues one of the two behind the other.
    cores = settings.cores or (available[:-3:-1] if priority and len(available) in (2, 3) else None)
    if cores and node in PINNED:
        try:
            os.sched_setaffinity(0, {cores[PINNED[node]]})
        except (OSError, OverflowError):
            raise UserError(f"realtime.cores names a core that is not among {available}; correct it") from None
    return priority


def rehearsal_cores() -> list[int]:
    """The cores for the simulated robot and the controller manager's loop. Empty for any.

    They take turns, so on a small computer they share one: waking another core for each turn costs a fifth of it.
    """
    available = sorted(os.sched_getaffinity(0))
    return available[-1:] if len(available) in (2, 3) else []


def computer_id() -> str:
    """The same for all processes that share this computer's clock and cores, also across containers."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def stay_in_memory() -> None:
    """Keep the pages that are in use, where permitted: fetching one back from the disk takes many ticks."""
    ctypes.CDLL(None).mlockall(MCL_CURRENT | MCL_ONFAULT)
