"""A bag that is written by a thread of its own, so that a slow disk never keeps the recorder from its messages."""

import shutil
import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from vt_bridge_ros.core.errors import explain
from vt_bridge_ros.data.bags.writer import BagWriter
from vt_bridge_ros.wire.topics import Topic

FLUSH_S = 0.25
# About 18 s of two cameras.
MAX_BACKLOG = 2**30
# A disk counts as full with a hundredth of it left, or this much. The bag's index needs room, and so does the system.
RESERVE = 2**28


class BufferedBag:
    """`failure` says why nothing more is written."""

    def __init__(self, bag: BagWriter) -> None:
        self.path, self.failure = bag.path, ""
        self._bag, self._broken = bag, False
        self._queue: deque[tuple[int, Topic, bytes]] = deque()
        self._taken = self._written = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def write(self, topic: Topic, raw: bytes, received: int) -> bool:
        """Say whether there was room."""
        if room := self._taken - self._written < MAX_BACKLOG:
            self._queue.append((received, topic, raw))
            self._taken += len(raw)
        return room

    def close(self, labels: Mapping[str, str]) -> None:
        self._closing.set()
        self._thread.join()
        try:
            if not self._broken:
                self._bag.close({**labels, **({"outcome": "interrupted"} if self.failure else {})})
        except OSError as error:
            self.failure = self.failure or explain(error)
        finally:
            self._bag.give_up()

    def _run(self) -> None:
        try:
            # Waiting for the disk takes yet another thread, or it would hold up the next flush.
            with ThreadPoolExecutor(1) as pool:
                synced, last = pool.submit(self._bag.sync), False
                while not (last or self.failure):
                    last = self._closing.wait(FLUSH_S)
                    self._write_waiting()
                    if synced.done():
                        synced.result()
                        synced = pool.submit(self._bag.sync)
        except OSError as error:
            self._broken, self.failure = True, explain(error)

    def _write_waiting(self) -> None:
        batch = sorted((self._queue.popleft() for _ in range(len(self._queue))), key=lambda each: each[0])
        size, disk = sum(len(raw) for _, _, raw in batch), shutil.disk_usage(self.path)
        if disk.free < 2 * size + min(disk.total // 100, RESERVE):
            self.failure = f"the disk is full, with {disk.free // 10**6} MB left; make room"
            return
        for received, topic, raw in batch:
            self._bag.write(topic, raw, received)
        self._bag.flush()
        self._written += size
