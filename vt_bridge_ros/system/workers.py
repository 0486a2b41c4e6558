"""Running jobs in parallel, in one worker process for each core."""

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
    """Start a pool of workers, and yield `run(jobs, description)`, which returns the jobs' results in order.

    Jobs must be picklable. After Ctrl-C or an error each worker finishes its current job, unless `abrupt` is set, in
    which case it is terminated.
    """
    count = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    unrelated_children = multiprocessing.active_children()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _initialise_worker)

    def run(jobs: Sequence[Job], description: str) -> list[Any]:
        futures = [pool.submit(job) for job in jobs]
        if jobs:
            finished = as_completed(futures)
            for _ in progress(jobs, description):
                # This raises a job's exception as soon as that job ends.
                next(finished).result()
        return [future.result() for future in futures]

    try:
        yield run
    except BrokenProcessPool:
        raise UserError(
            "a worker was killed, as for lack of memory; run again, on fewer cores with `taskset`"
        ) from None
    except BaseException:
        for child in multiprocessing.active_children():
            if abrupt and child not in unrelated_children:
                child.terminate()
        raise
    finally:
        with uninterrupted():
            pool.shutdown(cancel_futures=True)


def _initialise_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    # One core each, which also makes the results the same on any number of cores.
    os.environ["OMP_NUM_THREADS"] = "1"
    prepare_for_torch()


def prepare_for_torch() -> None:
    """Import triton now, in a process that will render and then use torch.

    torch's triton crashes if it is imported after Mesa has loaded its own LLVM.
    """
    with suppress(ImportError):
        import_module("triton")
