"""Progress bars that stay short in a log file, and lines for the terminal."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress

from tqdm import tqdm

# Its own lock is a semaphore, which a worker that is ended would leave behind.
tqdm.set_lock(threading.RLock())


def progress[T](items: Iterable[T], description: str, *, inner: bool = False) -> "tqdm[T]":
    """An `inner` bar shows only if its work is slow, and a worker's never."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        items,
        desc=description,
        mininterval=interval,
        maxinterval=30,
        dynamic_ncols=True,
        leave=not inner,
        delay=10 * inner,
        disable=multiprocessing.parent_process() is not None,
    )


def say(text: str) -> None:
    """Print a line without tearing a bar."""
    (tqdm.write if sys.stderr.isatty() else print)(text)
    sys.stdout.flush()


def complain(text: str) -> None:
    """Print a line on standard error from a thread of its own, since a paused terminal or a full pipe blocks it."""

    def write() -> None:
        with suppress(OSError):
            os.write(2, f"{text}\n".encode())

    threading.Thread(target=write, daemon=True).start()
