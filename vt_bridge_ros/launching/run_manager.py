"""Run a controller manager with the right priorities, and hold back Ctrl-C until the guard has ended.

    python -m vt_bridge_ros.launching.run_manager HIGHEST_PRIORITY CORES COMMAND...

libfranka raises to priority 99 whichever thread happens to connect to the robot, which is one of the executor's. That
thread then spins whenever it waits for another, and starves the guard and the threads that publish the state. So any
thread above HIGHEST_PRIORITY goes back to ordinary scheduling. For the same reason the executor gets no real-time
priority from us, only a lower niceness than other programs.

The real-time threads are kept on CORES, if that JSON list names any. The others stay free to move, since they would
publish the state late if they had to queue behind the real-time ones.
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
    """Demote the process's threads that are above `highest_priority`, and pin its other real-time ones to `cores`."""
    # The process or one of its threads may end meanwhile.
    with suppress(FileNotFoundError, ProcessLookupError):
        for entry in Path("/proc", str(process), "task").iterdir():
            thread = int(entry.name)
            priority = os.sched_getparam(thread).sched_priority
            if priority > highest_priority:
                os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
            elif priority and cores:
                os.sched_setaffinity(thread, cores)


if __name__ == "__main__":
    highest_priority = int(sys.argv[1])
    cores = json.loads(sys.argv[2])
    command = sys.argv[3:]
    with suppress(PermissionError):
        os.nice(NICENESS)
    sys.exit(outlive_guard(command, partial(schedule_threads, highest_priority=highest_priority, cores=cores)))
