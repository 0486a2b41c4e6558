"""When to ask for a chunk, and which of its rows runs when.

Interleaved, as in the paper, the next chunk is asked for when this one is used up. Asynchronous, it is asked for
when a third is left, or earlier if the last inference was slow. Asking earlier than needed runs the arm on older
observations. More than half cannot be bridged: a chunk must outlast both its own inference and the next.

The answer takes over for the last `blend` rows, or as it comes if that is later. A backbone cannot feel, and takes
a press that slows down for a finished one, so a plan that took over at once would let go too soon.
"""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import GuardStatus
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.core.units import nanoseconds, seconds

# So many late chunks in a row end the episode.
MOST_DROPS = 3
# An inference may take this many times as long as the last.
JITTER = 1.25


class Schedule:
    """`rows` and `stamp` are those of the chunk in execution. `idle` counts the steps that had no row left."""

    def __init__(self, profile: Profile, episode: GuardStatus, step: int) -> None:
        self.rows = np.empty((0, 0))
        self.stamp = self.idle = 0
        self._policy, self._episode, self._step = profile.policy, episode, step
        self._overlapping = profile.policy.schedule == ASYNCHRONOUS
        self._open: ChunkRequest | None = None
        self._waiting: tuple[Array, ChunkRequest] | None = None
        self._next = self._done = self._drops = 0
        self._inference_steps = 0.0

    @property
    def ahead(self) -> Array:
        """The configurations that are left to run."""
        return self.rows[self._next :, :-1]

    @property
    def _lead(self) -> int:
        """The next chunk is asked for when this many rows are left."""
        horizon = self._policy.horizon
        return self._overlapping * min(math.ceil(max(horizon / 3, JITTER * self._inference_steps)), horizon // 2)

    def ask(self, now: int) -> ChunkRequest | None:
        left = len(self.ahead)
        if self._open or self._waiting or left > self._lead:
            return None
        delay = max(left - self._policy.blend, math.ceil(self._inference_steps))
        progress = Progress(self._done, left, min(delay, left))
        self._open = ChunkRequest(now, self._episode.episode, self._episode.instruction, not self.stamp, progress)
        return self._open

    def awaits(self, chunk: Chunk) -> bool:
        return self._open is not None and chunk.stamp >= self._open.stamp

    def overdue(self, now: int) -> str:
        if self._open and now - self._open.stamp > nanoseconds(self._policy.timeout):
            return f"no chunk for {self._policy.timeout} s; check the backbone, or raise policy.timeout"
        return ""

    def take(self, rows: Array, now: int) -> str:
        """Keep the awaited chunk's rows for their turn, or say why they are dropped."""
        assert self._open
        asked, self._open = self._open, None
        age, span = seconds(now - asked.stamp), seconds(len(rows) * self._step)
        self._inference_steps = age / seconds(self._step)
        if self._overlapping and age > span:
            self._drops += 1
            reason = f"a chunk came {age:.2f} s after its observation, and spans only {span:.2f} s"
            if self._drops >= MOST_DROPS:
                raise UserError(f"{reason}; use a faster computer, or set policy.schedule to interleaved")
            return reason
        self._waiting, self._drops = (rows, asked), 0
        return ""

    def change_over(self) -> bool:
        """Go on with the waiting chunk, if it is time.

        Its rows count from the observation, so it loses those that the arm has run since. An arm that stood loses none.
        """
        if not self._waiting or len(self.ahead) > self._policy.blend:
            return False
        (self.rows, asked), self._waiting = self._waiting, None
        self.stamp, self._next = asked.stamp, self._done - asked.progress.done
        return True

    def advance(self) -> int:
        """The index of the row for this step."""
        if self._next == len(self.rows):
            self.idle += 1
        else:
            self._next, self._done = self._next + 1, self._done + 1
        return self._next - 1
