"""Jobs on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.system.processes import end_with_parent, uninterrupted
from vt_bridge_ros.system.progress import progress

MAX_WORKERS = 8
type Job = Callable[[], Any]


@contextmanager
def workers(*, abrupt: bool = False) -> Iterator[Callable[[Sequence[Job], str], list[Any]]]:
    """Give a function that runs jobs and returns their results.

    At Ctrl-C a worker finishes its job, unless it is ended `abrupt`ly.
    """
    count, others = min(len(os.sched_getaffinity(0)), MAX_WORKERS), multiprocessing.active_children()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _become_worker)

    def run(jobs: Sequence[Job], description: str) -> list[Any]:
        futures = [pool.submit(job) for job in jobs]
        if jobs:
            finished = as_completed(futures)
            for _ in progress(jobs, description):
                next(finished).result()
        return [each.result() for each in futures]

    try:
        yield run
    except BrokenProcessPool:
        raise UserError(
            "a worker was killed, as for lack of memory; run again, on fewer cores with `taskset`"
        ) from None
    except BaseException:
        for child in multiprocessing.active_children():
            if abrupt and child not in others:
                child.terminate()
        raise
    finally:
        with uninterrupted():
            pool.shutdown(cancel_futures=True)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    # One core each, which also makes the results the same on any number of cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    prepare_for_torch()


def prepare_for_torch() -> None:
    """For a process that renders and then uses torch, whose triton crashes if Mesa has loaded its own LLVM first."""
    with suppress(ImportError):
        import_module("triton")
