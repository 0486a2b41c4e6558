"""Simulated time waits for those who consume it, so that a busy computer slows a run instead of changing it."""

from collections.abc import Collection


class Lockstep:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._allowed: dict[str, int] = {}
        self._slowness: dict[str, float] = {}
        self._waiting_since: float | None = None

    def allow(self, consumer: str, until: int, slowness: float = 0.0) -> None:
        """A consumer has come far enough for the clock to run on from any time up to `until`.

        `slowness` adds to the timeout with it.
        """
        self._slowness[consumer] = slowness
        self._allowed[consumer] = until

    def forget(self, consumer: str) -> None:
        self._allowed.pop(consumer, None)

    def shift(self, step: int) -> None:
        """The clock was stepped."""
        self._allowed = {consumer: until + step for consumer, until in self._allowed.items()}

    def must_wait(self, now: int, wall: float, excused: Collection[str] = ()) -> bool:
        """Whoever holds the clock for longer than the timeout is forgotten until it speaks again."""
        behind = [name for name, until in self._allowed.items() if until < now and name not in excused]
        if behind and self._waiting_since is None:
            self._waiting_since = wall
        timeout = self._timeout + max((self._slowness[name] for name in behind), default=0)
        if behind and self._waiting_since is not None and wall - self._waiting_since < timeout:
            return True
        for name in behind:
            self.forget(name)
        self._waiting_since = None
        return False
