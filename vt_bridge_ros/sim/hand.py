"""What scripted operators have in common: a person's reach, pauses and reaction time."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses


class Hand:
    """The commanded position of the fingertip. Each motion yields it once a period."""

    def __init__(self, position: Array, rng: np.random.Generator, period: float) -> None:
        self.position = position.copy()
        self._rng, self._period = rng, period

    def pause(self, shortest: float, longest: float) -> Iterator[Array]:
        return iter([self.position] * round(self._rng.uniform(shortest, longest) / self._period))

    def reach_above(self, point: Array) -> Iterator[Array]:
        """Roughly. The correction that follows shows a backbone how to recover from a miss."""
        yield from self.pause(0.0, 0.2)
        start, hover = self.position, point + self._rng.normal([0, 0, 0.04], [0.008, 0.008, 0.004])
        duration = 1.5 * poses.length(hover - start) / self._rng.uniform(0.08, 0.1)
        for phase in np.arange(0, 1, self._period / duration):
            self.position = start + (hover - start) * phase**2 * (3 - 2 * phase)
            yield self.position

    def descend(self, miss: Array, speed: float) -> Array:
        """One period downward while closing a sideways miss, and slower for a larger one."""
        return self.move(np.append(3.5 * miss, -speed / (1 + (poses.length(miss) / 0.01) ** 2)))

    def move(self, velocity: Array) -> Array:
        self.position = self.position + self._period * velocity
        return self.position

    def lift_to(self, height: float) -> Iterator[Array]:
        velocity = np.array([0, 0, self._rng.uniform(0.07, 0.09)])
        while self.position[2] < height:
            yield self.move(velocity)

    def reaction(self) -> "Reaction":
        return Reaction(round(self._rng.uniform(0.12, 0.2) / self._period))


class Reaction:
    """Called once a period with what is true, it returns what a person has noticed by then."""

    def __init__(self, periods: int) -> None:
        self._unnoticed = deque([0.0] * periods)

    def __call__(self, value: float) -> float:
        self._unnoticed.append(value)
        return self._unnoticed.popleft()


def along(start: Array, *legs: tuple[Array, float], period: float) -> Iterator[Array]:
    """Straight lines, each to a point at a speed, and then a wait: the guard slows the target under load."""
    for end, speed in legs:
        yield from np.linspace(start, end, round(poses.length(end - start) / speed / period) + 2)
        start = end
    yield from [start] * round(1.5 / period)
