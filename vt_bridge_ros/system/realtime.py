"""Real-time priority, CPU cores and memory locking for the processes that have a deadline."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from vt_bridge_ros.core.config.profile import Realtime
from vt_bridge_ros.core.errors import UserError

# Flags of mlockall, from <sys/mman.h>.
MCL_CURRENT = 1
MCL_ONFAULT = 4
# For each node that is pinned to a core, the index of that core in realtime.cores.
CORE_INDEX = {"adapter": 0, "guard": 1, "teleop": 1}
# On a computer with this many cores, processes are pinned by default.
_FEW_CORES = (2, 3)


def set_realtime_priority(settings: Realtime, node: str = "") -> int:
    """Give this thread, and those that it starts from now on, the priority and the core for this node.

    Return the priority that the thread then has, which is zero if the system does not permit a real-time one.
    """
    # numpy would busy-wait for its helper threads, which have no priority and so may never run.
    threadpool_limits(1)
    if settings.priority:
        with suppress(PermissionError):
            # Not SCHED_FIFO, under which a thread that spins keeps the others of its priority and core out for ever.
            os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(settings.priority))
    priority = os.sched_getparam(0).sched_priority

    available = sorted(os.sched_getaffinity(0))
    cores = settings.cores
    if not cores and priority and len(available) in _FEW_CORES:
        # With few cores, the scheduler often queues the adapter and the guard on the same one.
        cores = (available[-1], available[-2])
    if cores and node in CORE_INDEX:
        try:
            os.sched_setaffinity(0, {cores[CORE_INDEX[node]]})
        except (OSError, OverflowError):
            raise UserError(f"realtime.cores names a core that is not among {available}; correct it") from None
    return priority


def rehearsal_cores() -> list[int]:
    """Return the cores for the simulated robot and the controller manager's loop, or none if any core will do.

    The two take turns, so on a small computer they share a core: waking another one takes a fifth of each turn.
    """
    available = sorted(os.sched_getaffinity(0))
    return available[-1:] if len(available) in _FEW_CORES else []


def computer_id() -> str:
    """Return an identifier shared by all processes on this computer's clock and cores, also across containers."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def lock_memory() -> None:
    """Lock the pages in use into memory, where permitted, since reading one back from disk takes many control ticks."""
    ctypes.CDLL(None).mlockall(MCL_CURRENT | MCL_ONFAULT)
