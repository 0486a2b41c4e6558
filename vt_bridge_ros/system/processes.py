"""Child processes that stop in the order we choose, and never outlive us."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_prctl = ctypes.CDLL(None).prctl


def own_command(*arguments: object) -> list[str]:
    """`vt-bridge` with these arguments, from this very installation whatever the working folder holds."""
    return [sys.executable, "-P", "-m", "vt_bridge_ros", *map(str, arguments)]


def end_with_parent() -> None:
    """Have the kernel send SIGTERM when the parent dies, even by `kill -9`."""
    _prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def start(
    command: Sequence[str], environment: Mapping[str, str] | None = None, *, capture: bool = False
) -> subprocess.Popen[str]:
    """Start a child in a process group of its own, so that the terminal's Ctrl-C reaches only us."""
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
    """Ask a child to end and wait for it. Then kill whatever is left of its process group."""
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
    child = start(command, environment, capture=capture)
    try:
        yield child
    finally:
        stop(child)


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Let a clean-up finish although the user presses Ctrl-C again. The list gets the signals that came."""
    came: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: came.append(number)) for number in STOP_SIGNALS}
    try:
        yield came
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def postponed_interrupt() -> Iterator[None]:
    """Let Ctrl-C take effect only after this work."""
    with uninterrupted() as came:
        yield
    if came:
        raise KeyboardInterrupt
