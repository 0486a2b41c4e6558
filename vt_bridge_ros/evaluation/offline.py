"""Scripted demonstrations without a graph, on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.evaluation.plans import Trial, remaining
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.system.processes import end_with_parent, uninterrupted
from vt_bridge_ros.system.progress import progress

MAX_WORKERS = 8


def record_in_process(profile: Profile, trials: Sequence[Trial]) -> None:
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _become_worker)
    try:
        jobs = [pool.submit(record_demonstration, profile, trial.seed, trial.path) for trial in remaining(trials)]
        for job in progress(jobs, "record"):
            job.result()
    finally:
        with uninterrupted():
            pool.shutdown(cancel_futures=True)


def _become_worker() -> None:
    # At Ctrl-C a worker finishes its bag, which takes a few seconds.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
