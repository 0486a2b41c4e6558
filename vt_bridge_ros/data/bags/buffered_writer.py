"""A bag that is written by a thread of its own, so that a slow disk never keeps the recorder from its messages."""

import shutil
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from vt_bridge_ros.core.errors import explain
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED_LABELS
from vt_bridge_ros.wire.topics import Topic

FLUSH_INTERVAL_S = 0.25
# How much may wait in memory for the disk: about 18 s of two cameras.
MAX_BACKLOG_BYTES = 2**30
# A disk counts as full with this much left, or a hundredth of its size if that is less. The bag's index needs room,
# and so does the system.
DISK_RESERVE_BYTES = 2**28


class BufferedBag:
    """Queues messages in memory, and writes them to a bag in the background.

    `failure` is empty while all is well. Otherwise it says why nothing more is written.
    """

    def __init__(self, bag: BagWriter) -> None:
        self.path = bag.path
        self.failure = ""
        self._bag = bag
        # After a failed write, the bag cannot be closed properly.
        self._write_failed = False
        self._queue: deque[tuple[int, Topic, bytes]] = deque()
        # Two counters, since each is changed by one thread only and so needs no lock.
        self._queued_bytes = 0
        self._written_bytes = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def write(self, topic: Topic, raw: bytes, received: int) -> bool:
        """Queue a message. Return False if it was dropped because the backlog is full."""
        if self._queued_bytes - self._written_bytes >= MAX_BACKLOG_BYTES:
            return False
        self._queue.append((received, topic, raw))
        self._queued_bytes += len(raw)
        return True

    def close(self, labels: Mapping[str, str]) -> None:
        """Write what is queued, and close the bag with these labels. After a failure its outcome is `interrupted`."""
        self._closing.set()
        self._thread.join()
        if self.failure:
            labels = {**labels, **INTERRUPTED_LABELS}
        try:
            if not self._write_failed:
                self._bag.close(labels)
        except OSError as error:
            self.failure = self.failure or explain(error)
        finally:
            self._bag.abort()

    def _run(self) -> None:
        try:
            # Waiting for the disk takes yet another thread, or it would hold up the next flush.
            with ThreadPoolExecutor(1) as pool:
                syncing = pool.submit(self._bag.sync)
                closing = False
                while not (closing or self.failure):
                    closing = self._closing.wait(FLUSH_INTERVAL_S)
                    self._write_queue()
                    if syncing.done():
                        # This raises the sync's error, if it had one.
                        syncing.result()
                        syncing = pool.submit(self._bag.sync)
        except OSError as error:
            self._write_failed = True
            self.failure = explain(error)

    def _write_queue(self) -> None:
        """Write the queued messages in their order of arrival, unless the disk is full."""
        batch = [self._queue.popleft() for _ in range(len(self._queue))]
        batch.sort(key=lambda message: message[0])
        size = sum(len(raw) for _, _, raw in batch)
        disk = shutil.disk_usage(self.path)
        if disk.free < 2 * size + min(disk.total // 100, DISK_RESERVE_BYTES):
            self.failure = f"the disk is full, with {disk.free // 10**6} MB left; make room"
            return
        for received, topic, raw in batch:
            self._bag.write(topic, raw, received)
        self._bag.flush()
        self._written_bytes += size
