"""When to request the next action chunk, and which row of which chunk runs at each step.

With the interleaved schedule, as in the paper, the next chunk is requested when the current one is used up, and the
arm waits for it.

With the asynchronous schedule it is requested when a third of the current one is left, or earlier if the last
inference was slow. Requesting earlier than needed would run the arm on older observations. No inference longer than
half a chunk can be bridged, because a chunk must outlast both its own inference and the next.

The new chunk takes over when policy.blend rows of the old one are left, or on arrival if that is later. A backbone
cannot feel, and takes a press that slows down for a finished one, so a plan that took over at once would let go too
soon.
"""

import math
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration
from vt_bridge_ros.core.config.profile import ASYNCHRONOUS, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import GuardStatus
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest, Progress
from vt_bridge_ros.core.units import nanoseconds, seconds

# The episode ends when this many chunks in a row have arrived too late to use.
MAX_CONSECUTIVE_DROPS = 3
# A request allows for an inference that takes this many times as long as the last one.
INFERENCE_TIME_MARGIN = 1.25


class _ReceivedChunk(NamedTuple):
    rows: Array
    request: ChunkRequest


class Schedule:
    """The chunks of one episode: the one that runs, and the next, which is either requested or waiting for its turn.

    Times are in nanoseconds, and `step_ns` is the duration of one row.
    """

    def __init__(self, profile: Profile, episode: GuardStatus, step_ns: int) -> None:
        self._policy = profile.policy
        self._episode = episode
        self._step_ns = step_ns
        self._asynchronous = profile.policy.schedule == ASYNCHRONOUS

        # The current chunk's rows of configuration and gripper width.
        self.rows = np.empty((0, 0))
        # The time of the current chunk's observation, or zero before the first chunk.
        self.stamp = 0
        # The number of steps so far at which no row was left to run.
        self.idle_steps = 0

        self._next_row = 0
        self._rows_done = 0
        self._open_request: ChunkRequest | None = None
        self._waiting_chunk: _ReceivedChunk | None = None
        self._consecutive_drops = 0
        self._last_inference_steps = 0.0

    @property
    def remaining(self) -> Configuration:
        """The configurations of the current chunk that have not run yet."""
        return self.rows[self._next_row :, :-1]

    def request_if_due(self, now: int) -> ChunkRequest | None:
        """Return a request for the next chunk if it is time for one."""
        rows_left = len(self.remaining)
        if self._open_request or self._waiting_chunk or rows_left > self._request_threshold():
            return None
        delay = max(rows_left - self._policy.blend, math.ceil(self._last_inference_steps))
        self._open_request = ChunkRequest(
            stamp=now,
            episode=self._episode.episode,
            instruction=self._episode.instruction,
            first=not self.stamp,
            progress=Progress(done=self._rows_done, left=rows_left, delay=min(delay, rows_left)),
        )
        return self._open_request

    def awaits(self, chunk: Chunk) -> bool:
        """Return whether a chunk answers the open request, and not an earlier one."""
        return self._open_request is not None and chunk.stamp >= self._open_request.stamp

    def overdue(self, now: int) -> str:
        """Return a fault message if the open request has timed out, and an empty string otherwise."""
        if self._open_request and now - self._open_request.stamp > nanoseconds(self._policy.timeout):
            return f"no chunk for {self._policy.timeout} s; check the backbone, or raise policy.timeout"
        return ""

    def take(self, rows: Array, now: int) -> str:
        """Keep the rows that answer the open request until their turn. Return why they are dropped, if they are.

        An asynchronous chunk is dropped if it arrives after its own end. Too many drops in a row raise a `UserError`.
        """
        request = self._open_request
        assert request
        self._open_request = None
        age_s = seconds(now - request.stamp)
        span_s = seconds(len(rows) * self._step_ns)
        self._last_inference_steps = age_s / seconds(self._step_ns)
        if self._asynchronous and age_s > span_s:
            self._consecutive_drops += 1
            reason = f"a chunk came {age_s:.2f} s after its observation, and spans only {span_s:.2f} s"
            if self._consecutive_drops >= MAX_CONSECUTIVE_DROPS:
                raise UserError(f"{reason}; use a faster computer, or set policy.schedule to interleaved")
            return reason
        self._waiting_chunk = _ReceivedChunk(rows, request)
        self._consecutive_drops = 0
        return ""

    def switch_if_due(self) -> bool:
        """Switch to the waiting chunk if it is time, and return whether that happened.

        The new chunk's rows count from its observation, so it skips as many as the arm has run since then. If the arm
        stood still, it skips none.
        """
        if not self._waiting_chunk or len(self.remaining) > self._policy.blend:
            return False
        self.rows, request = self._waiting_chunk
        self._waiting_chunk = None
        self.stamp = request.stamp
        self._next_row = self._rows_done - request.progress.done
        return True

    def advance(self) -> int:
        """Go on by one step, and return the index of its row. Once the chunk is used up, that is the last row."""
        if self._next_row == len(self.rows):
            self.idle_steps += 1
        else:
            self._next_row += 1
            self._rows_done += 1
        return self._next_row - 1

    def _request_threshold(self) -> int:
        """Return the number of remaining rows at which the next chunk is requested."""
        if not self._asynchronous:
            return 0
        horizon = self._policy.horizon
        rows_needed = math.ceil(max(horizon / 3, INFERENCE_TIME_MARGIN * self._last_inference_steps))
        return min(rows_needed, horizon // 2)
