"""Building blocks for scripted operators: a person's motions, pauses and reaction time.

Positions are those of the fingertip in the scene, in m. A pair of numbers in a constant is a range, from which a value
is drawn uniformly.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array, Vector3
from vt_bridge_ros.core.geometry import poses

# `reach_above` ends at this offset from its point, with these standard deviations.
HOVER_OFFSET_M = (0, 0, 0.04)
HOVER_STD_M = (0.008, 0.008, 0.004)
REACH_DELAY_S = (0.0, 0.2)
REACH_PEAK_SPEED_M_S = (0.08, 0.1)
# The peak of the smoothstep curve's speed, over its mean.
SMOOTHSTEP_PEAK_RATIO = 1.5
# `descend` moves sideways at this gain times the miss.
AIM_GAIN_PER_S = 3.5
# With this miss, `descend` goes down at half its speed.
HALF_SPEED_MISS_M = 0.01
LIFT_SPEED_M_S = (0.07, 0.09)
REACTION_TIME_S = (0.12, 0.2)
# `along` holds its last point this long, so that the guard's target can catch up.
FINAL_WAIT_S = 1.5


class Hand:
    """A person's hand, which commands the fingertip's `position` once every `period` seconds.

    A method that returns an iterator is a whole motion: use `yield from`. One that returns a position is one period
    of a motion: use `yield`, in a loop.
    """

    def __init__(self, position: Vector3, rng: np.random.Generator, period: float) -> None:
        self.position = position.copy()
        self._rng = rng
        self._period = period

    def pause(self, shortest: float, longest: float) -> Iterator[Vector3]:
        """Keep still for a time that is drawn between these two, in s."""
        periods = round(self._rng.uniform(shortest, longest) / self._period)
        return iter([self.position] * periods)

    def reach_above(self, point: Vector3) -> Iterator[Vector3]:
        """Move smoothly to about 4 cm above a point.

        It misses sideways on purpose: the correction that follows shows a backbone how to recover from a miss.
        """
        yield from self.pause(*REACH_DELAY_S)
        start = self.position
        hover = point + self._rng.normal(HOVER_OFFSET_M, HOVER_STD_M)
        duration = SMOOTHSTEP_PEAK_RATIO * poses.length(hover - start) / self._rng.uniform(*REACH_PEAK_SPEED_M_S)
        for phase in np.arange(0, 1, self._period / duration):
            self.position = start + (hover - start) * phase**2 * (3 - 2 * phase)
            yield self.position

    def descend(self, miss: Array, speed: float) -> Vector3:
        """Move down for one period while steering toward the aim, and return the new position.

        `miss` is the aim's x and y minus the fingertip's, in m. `speed` is in m/s, and a larger miss lowers it.
        """
        vertical_speed = -speed / (1 + (poses.length(miss) / HALF_SPEED_MISS_M) ** 2)
        return self.move(np.array([*(AIM_GAIN_PER_S * miss), vertical_speed]))

    def move(self, velocity: Vector3) -> Vector3:
        """Move for one period at a velocity in m/s, and return the new position."""
        self.position = self.position + self._period * velocity
        return self.position

    def lift_to(self, height: float) -> Iterator[Vector3]:
        """Move straight up until the commanded position is at this height."""
        velocity = np.array([0, 0, self._rng.uniform(*LIFT_SPEED_M_S)])
        while self.position[2] < height:
            yield self.move(velocity)

    def reaction(self) -> "Reaction":
        """Return a delay of a person's reaction time, for one signal."""
        return Reaction(round(self._rng.uniform(*REACTION_TIME_S) / self._period))


class Reaction:
    """A delay line. Call it once a period with a true value; it returns the value of `periods` calls ago, or 0."""

    def __init__(self, periods: int) -> None:
        self._delayed = deque([0.0] * periods)

    def __call__(self, value: float) -> float:
        self._delayed.append(value)
        return self._delayed.popleft()


def along(start: Vector3, *legs: tuple[Vector3, float], period: float) -> Iterator[Vector3]:
    """Yield positions along straight lines, one each period. A leg is an end point and a speed in m/s.

    The last point is then held for a while, because the guard slows the target under load.
    """
    for end, speed in legs:
        periods = round(poses.length(end - start) / speed / period)
        yield from np.linspace(start, end, periods + 2)
        start = end
    yield from [start] * round(FINAL_WAIT_S / period)
