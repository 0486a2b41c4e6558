"""Real-time scheduling, tried in a child process so that the test runner's own is not changed."""

import subprocess
import sys

# Core 4000 does not exist. So the last line must fail, and reaching it shows that the assertions have passed.
SCRIPT = """
import os, numpy, threadpoolctl
from vt_bridge_ros.core.config.profile import Realtime
from vt_bridge_ros.system.realtime import set_realtime_priority
core = max(os.sched_getaffinity(0))
priority = set_realtime_priority(Realtime(priority=7, cores=(4000, core)), "guard")
assert priority in (0, 7) and (os.sched_getscheduler(0) == os.SCHED_RR) == bool(priority)
assert os.sched_getaffinity(0) == {core}
assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
set_realtime_priority(Realtime(cores=(4000, core)), "adapter")
"""


def test_a_node_gets_its_core_one_thread_for_numpy_and_priority_if_permitted():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60)
    assert "UserError: realtime.cores names a core that is not among" in result.stderr
