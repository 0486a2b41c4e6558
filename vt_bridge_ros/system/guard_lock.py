"""A lock that is held while a guard runs: there is one guard on a domain, and the drivers wait for its end.

As a program, this runs a driver's command and holds back Ctrl-C until then. The launch files put it before
each controller manager, since a robot whose driver has ended holds whatever force it had.
"""

import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system import leases
from vt_bridge_ros.system.files import try_lock
from vt_bridge_ros.system.processes import STOP_SIGNALS, end_with_parent

LONGEST_WAIT_S = 25.0
POLL_S = 0.1


@contextmanager
def guarding() -> Iterator[None]:
    if (lock := try_lock(_name())) is None:
        raise UserError("a guard already runs on this DDS domain; stop its graph first")
    try:
        yield
    finally:
        os.close(lock)


def outlive_guard(command: Sequence[str], tend: Callable[[int], None] = lambda process: None) -> int:
    """`tend` is called now and then with the command's process id."""
    asked: list[float] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: asked.append(time.monotonic()))
    # In a session of its own, the terminal's Ctrl-C does not reach it.
    with (
        leases.discovery(leases.DRIVER),
        subprocess.Popen(command, start_new_session=True, preexec_fn=end_with_parent) as driver,
    ):
        while driver.poll() is None and not (asked and (_is_free() or time.monotonic() - asked[0] > LONGEST_WAIT_S)):
            tend(driver.pid)
            time.sleep(POLL_S)
        driver.send_signal(signal.SIGINT)
    # Python drops its handlers as it ends, and the launch may be sending its own signal just then.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    return driver.returncode if driver.returncode >= 0 else 128 - driver.returncode


def await_guard() -> None:
    """A guard whose parent has died is still taking the force off."""
    deadline = time.monotonic() + LONGEST_WAIT_S
    while not _is_free() and time.monotonic() < deadline:
        time.sleep(POLL_S)


def _is_free() -> bool:
    if (lock := try_lock(_name(), fcntl.LOCK_SH)) is not None:
        os.close(lock)
    return lock is not None


def _name() -> str:
    return f"guard-{os.environ.get('ROS_DOMAIN_ID', '').strip().lstrip('0').replace('/', '') or 0}"


if __name__ == "__main__":
    sys.exit(outlive_guard(sys.argv[1:]))
