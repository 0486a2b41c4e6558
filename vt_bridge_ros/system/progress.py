"""Terminal output: progress bars that stay short in a log file, and lines that do not disturb them."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from tqdm import tqdm

# The shortest time between two redraws of a bar, on a terminal and in a log file.
_TERMINAL_INTERVAL_S = 0.2
_LOG_INTERVAL_S = 10
# The longest time between two redraws.
_MAX_INTERVAL_S = 30
# A nested bar appears only after this time.
_INNER_BAR_DELAY_S = 10
_STDERR_DESCRIPTOR = 2

# tqdm's own lock is a semaphore, which a terminated worker would leave behind.
tqdm.set_lock(threading.RLock())


def progress[T](items: Iterable[T], description: str, *, inner: bool = False) -> "tqdm[T]":
    """Iterate with a progress bar. An `inner` (nested) bar shows only if its work is slow, and a worker's never."""
    return tqdm(
        items,
        desc=description,
        mininterval=_TERMINAL_INTERVAL_S if sys.stderr.isatty() else _LOG_INTERVAL_S,
        maxinterval=_MAX_INTERVAL_S,
        dynamic_ncols=True,
        leave=not inner,
        delay=_INNER_BAR_DELAY_S if inner else 0,
        disable=multiprocessing.parent_process() is not None,
    )


def print_line(text: str) -> None:
    """Print a line on standard output without breaking a progress bar."""
    if sys.stderr.isatty():
        tqdm.write(text)
    else:
        print(text)
    sys.stdout.flush()


def print_error(text: str) -> None:
    """Print a line on standard error without blocking the caller.

    It is written from a thread of its own, since a paused terminal or a full pipe would block the write.
    """

    def write() -> None:
        with suppress(OSError):
            os.write(_STDERR_DESCRIPTOR, f"{text}\n".encode())

    threading.Thread(target=write, daemon=True).start()
