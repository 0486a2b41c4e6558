"""Starting and stopping child processes, so that they stop in a chosen order and never outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

# From <linux/prctl.h>.
PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_prctl = ctypes.CDLL(None).prctl


def vt_bridge_command(*arguments: object) -> list[str]:
    """Return a command line that runs this installation's `vt-bridge`, whatever the working folder holds."""
    return [sys.executable, "-P", "-m", "vt_bridge_ros", *map(str, arguments)]


def end_with_parent() -> None:
    """Have the kernel send SIGTERM when the parent dies, even by `kill -9`."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def start(
    command: Sequence[str], environment: Mapping[str, str] | None = None, *, capture: bool = False
) -> subprocess.Popen[str]:
    """Start a child in a process group of its own, so that the terminal's Ctrl-C reaches only this process.

    With `capture`, its standard output and standard error both go to the pipe `stdout`.
    """
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        stderr=subprocess.STDOUT if capture else None,
        text=True,
        start_new_session=True,
        preexec_fn=end_with_parent,
    )


def stop(child: subprocess.Popen[str], timeout: float = 30.0, before_kill: Callable[[], None] = lambda: None) -> None:
    """Send a child SIGINT, wait up to `timeout` seconds, call `before_kill`, and kill what is left of its group."""
    with uninterrupted():
        child.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(timeout)
        before_kill()
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


@contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str] | None = None, *, capture: bool = False
) -> Iterator[subprocess.Popen[str]]:
    """Run a child process for the duration of the context."""
    child = start(command, environment, capture=capture)
    try:
        yield child
    finally:
        stop(child)


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Catch stop signals, so that a clean-up finishes despite a second Ctrl-C. Yield the list of those caught."""
    caught: list[int] = []
    previous = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in STOP_SIGNALS}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def postponed_interrupt() -> Iterator[None]:
    """Hold back Ctrl-C and other stop signals until the context ends, and then raise `KeyboardInterrupt`."""
    with uninterrupted() as caught:
        yield
    if caught:
        raise KeyboardInterrupt
