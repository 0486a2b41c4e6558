"""Makes simulated time wait for the nodes, so that a busy computer slows a run instead of changing it."""

from collections.abc import Collection


class Lockstep:
    """Keeps, for each consumer of the clock, the simulated time beyond which the clock waits for it.

    Simulated times are in ns. Timeouts and wall times are in real seconds.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._allowed_until: dict[str, int] = {}
        self._extra_timeouts: dict[str, float] = {}
        self._waiting_since: float | None = None

    def allow(self, consumer: str, until: int, extra_timeout: float = 0.0) -> None:
        """Let the clock run on from any time up to `until`. `extra_timeout` lengthens the wait for a slow consumer."""
        self._extra_timeouts[consumer] = extra_timeout
        self._allowed_until[consumer] = until

    def forget(self, consumer: str) -> None:
        """Stop waiting for a consumer, until its next `allow`."""
        self._allowed_until.pop(consumer, None)

    def shift(self, step: int) -> None:
        """Move every consumer's time along with a step of the clock."""
        self._allowed_until = {consumer: until + step for consumer, until in self._allowed_until.items()}

    def must_wait(self, now: int, wall: float, ignored: Collection[str] = ()) -> bool:
        """Return whether a consumer is behind `now`. Those that hold the clock past the timeout are forgotten."""
        behind = [name for name, until in self._allowed_until.items() if until < now and name not in ignored]
        if behind:
            if self._waiting_since is None:
                self._waiting_since = wall
            timeout = self._timeout + max(self._extra_timeouts[name] for name in behind)
            if wall - self._waiting_since < timeout:
                return True
            for name in behind:
                self.forget(name)
        self._waiting_since = None
        return False
