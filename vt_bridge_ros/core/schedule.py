"""When to ask for a chunk, and which of its rows runs when.

Interleaved, as in the paper, the next chunk is asked for when this one is used up. Asynchronous, it is asked for
when half is left. That needs no estimate of the inference time, and bridges the longest one that can be bridged:
a chunk must outlast both its own inference and the next.
"""

import math

import numpy as np

from vt_bridge_ros.core.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.core.commands import GuardStatus
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.units import Array, nanoseconds, seconds

# So many late chunks in a row end the episode.
MOST_DROPS = 3


class Schedule:
    """`rows` and `stamp` are those of the chunk in execution. `idle` counts the steps that had no row left."""

    def __init__(self, profile: Profile, episode: GuardStatus, step: int) -> None:
        self.rows = np.empty((0, 0))
        self.stamp = self.idle = 0
        self._profile, self._policy, self._episode, self._step = profile, profile.policy, episode, step
        self._overlapping = profile.policy.schedule == ASYNCHRONOUS
        self._open: ChunkRequest | None = None
        self._next = self._done = self._drops = 0
        self._delay = math.ceil(nanoseconds(profile.policy.latency) / step)

    @property
    def ahead(self) -> Array:
        """The configurations that are left to run."""
        return self.rows[self._next :, :-1]

    def ask(self, now: int) -> ChunkRequest | None:
        left = len(self.ahead)
        if self._open or left > self._overlapping * (self._policy.horizon // 2):
            return None
        progress = Progress(self._done, left, min(self._delay, left))
        self._open = ChunkRequest(now, self._episode.episode, self._episode.instruction, not self.stamp, progress)
        return self._open

    def awaits(self, chunk: Chunk) -> bool:
        return self._open is not None and chunk.stamp >= self._open.stamp

    def overdue(self, now: int) -> str:
        if self._open and now - self._open.stamp > nanoseconds(self._policy.timeout):
            return f"no chunk for {self._policy.timeout} s; check the backbone, or raise policy.timeout"
        return ""

    def take(self, chunk: Chunk, now: int) -> str:
        """Go on with the awaited chunk, or say why it is dropped.

        Its rows count from the observation, so it loses those that the arm has run since. An arm that stood loses none.
        """
        assert self._open
        rows, asked, self._open = chunk.rows(self._profile), self._open, None
        age, span = seconds(now - asked.stamp), seconds(len(rows) * self._step)
        if self._overlapping and age > span:
            self._drops += 1
            reason = f"a chunk came {age:.2f} s after its observation, and spans only {span:.2f} s"
            if self._drops >= MOST_DROPS:
                raise UserError(f"{reason}; use a faster computer, or set policy.schedule to interleaved")
            return reason
        self.rows, self.stamp, self._drops = rows, chunk.stamp, 0
        self._next = self._done - asked.progress.done
        self._delay = self._next if asked.progress.left else self._delay
        return ""

    def advance(self) -> int:
        """The index of the row for this step."""
        if self._next == len(self.rows):
            self.idle += 1
        else:
            self._next, self._done = self._next + 1, self._done + 1
        return self._next - 1
