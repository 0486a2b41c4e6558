"""A lock that is held while a guard runs. It allows one guard on a DDS domain, and makes the drivers outlive it.

Run as a program, this module runs a driver's command and holds back Ctrl-C until the guard has ended. The launch files
wrap each controller manager in it, since a robot whose driver has ended keeps applying whatever force it had.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system import leases
from vt_bridge_ros.system.files import is_locked, try_lock
from vt_bridge_ros.system.processes import STOP_SIGNALS, end_with_parent

# The longest that anything waits for a guard to end.
GUARD_EXIT_TIMEOUT_S = 25.0
POLL_INTERVAL_S = 0.1
# As in a shell, a process that a signal has ended gets this exit status plus the signal's number.
_SIGNAL_EXIT_BASE = 128


@contextmanager
def hold_guard_lock() -> Iterator[None]:
    """Hold the guard's lock for this DDS domain, or raise a `UserError` if another guard has it."""
    lock = try_lock(_lock_name())
    if lock is None:
        raise UserError("a guard already runs on this DDS domain; stop its graph first")
    try:
        yield
    finally:
        os.close(lock)


def outlive_guard(command: Sequence[str], on_poll: Callable[[int], None] = lambda pid: None) -> int:
    """Run a driver's command and return its exit status. A stop signal is passed on only once the guard has ended.

    While the command runs, `on_poll` is called periodically with its process id.
    """
    signal_times: list[float] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: signal_times.append(time.monotonic()))

    def may_stop() -> bool:
        if not signal_times:
            return False
        return not is_locked(_lock_name()) or time.monotonic() - signal_times[0] > GUARD_EXIT_TIMEOUT_S

    # The driver gets a session of its own, so that the terminal's Ctrl-C does not reach it.
    with (
        leases.discovery(leases.DRIVER),
        subprocess.Popen(command, start_new_session=True, preexec_fn=end_with_parent) as driver,
    ):
        while driver.poll() is None and not may_stop():
            on_poll(driver.pid)
            time.sleep(POLL_INTERVAL_S)
        driver.send_signal(signal.SIGINT)
    # Python drops its handlers as it ends, and the launch may be sending its own signal just then.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    return driver.returncode if driver.returncode >= 0 else _SIGNAL_EXIT_BASE - driver.returncode


def await_guard() -> None:
    """Wait, with a timeout, until no guard runs. A guard whose parent has died may still be releasing a force."""
    deadline = time.monotonic() + GUARD_EXIT_TIMEOUT_S
    while is_locked(_lock_name()) and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL_S)


def _lock_name() -> str:
    """Return a file name that is the same for every way to write this DDS domain, such as "7" and "07"."""
    domain = os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0").replace("/", "")
    return f"guard-{domain or 0}"


if __name__ == "__main__":
    sys.exit(outlive_guard(sys.argv[1:]))
