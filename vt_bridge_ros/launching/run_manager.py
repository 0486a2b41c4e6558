"""Run a controller manager with the right priorities, and hold back Ctrl-C until the guard has ended.

    python -m vt_bridge_ros.launching.run_manager HIGHEST_PRIORITY CORES COMMAND...

libfranka raises to priority 99 whichever thread happens to connect to the robot, which is one of the executor's. That
thread then spins whenever it waits for another, and starves the guard and the threads that publish the state. So any
thread above HIGHEST_PRIORITY goes back to ordinary scheduling. For the same reason the executor gets no real-time
priority from us, only a larger share than other programs.

The real-time threads are kept on CORES, if that list names any. The others stay free to move, since behind the
real-time ones they would publish the state late.
"""

import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from vt_bridge_ros.system.guard_lock import outlive_guard

NICENESS = -10


def schedule_threads(process: int, *, highest_priority: int, cores: list[int]) -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in (int(entry.name) for entry in Path("/proc", str(process), "task").iterdir()):
            if (priority := os.sched_getparam(thread).sched_priority) > highest_priority:
                os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
            elif priority and cores:
                os.sched_setaffinity(thread, cores)


if __name__ == "__main__":
    highest_priority, cores = map(json.loads, sys.argv[1:3])
    with suppress(PermissionError):
        os.nice(NICENESS)
    sys.exit(outlive_guard(sys.argv[3:], partial(schedule_threads, highest_priority=highest_priority, cores=cores)))
