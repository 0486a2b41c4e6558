"""Joining two chunks so that neither the plan nor its correction jumps.

A new chunk starts near the measured pose, which lags the target, and the corrector answers a new chunk differently.
Both gaps are carried over in full, which keeps the contact force, and then fade.
"""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.spaces import Space

# Metres in a step. While the plan stands still, a gap closes this fast.
LEAST_STRIDE = 0.0005


class Seam:
    def __init__(self, space: Space, held: Array, blend: int) -> None:
        self._space, self._blend = space, blend
        self._nominal, self._residual = held, np.zeros(len(space.rates))
        self._plan_gap = self._residual_gap = self._residual
        self._expected: Array | None = None
        self._steps_left, self._stride = 1, LEAST_STRIDE

    def cut(self, old: Array, new: Array) -> None:
        """A new chunk takes over. Both are the configurations that were left to run."""
        space = self._space
        if self._blend and len(old):
            self._expected = space.displace(old[0], self._plan_gap)
        elif self._blend:
            # A waiting arm sets off at the new chunk's own pace.
            self._expected = space.displace(self._nominal, space.difference(new[:2][-1], new[0]))

    def join(self, nominal: Array, residual: Array) -> tuple[Array, Array]:
        """A step's configuration and residual, with what is left of the gaps."""
        space = self._space
        if self._expected is not None:
            self._plan_gap, self._residual_gap = space.difference(self._expected, nominal), self._residual - residual
            self._expected, self._steps_left = None, self._blend
        unfaded = space.displace(space.displace(nominal, self._plan_gap), residual + self._residual_gap)
        to_tool, goal = space.jacobian(nominal)[:3], space.displace(self._nominal, self._residual)
        step, gap = to_tool @ space.difference(unfaded, goal), to_tool @ (self._plan_gap + self._residual_gap)
        self._stride = max(self._stride, length(step))
        kept = 1 - min(1 / self._steps_left, _room(step, gap, self._stride))
        self._steps_left = max(self._steps_left - 1, 1)
        self._plan_gap, self._residual_gap = kept * self._plan_gap, kept * self._residual_gap
        self._nominal, self._residual = space.displace(nominal, self._plan_gap), residual + self._residual_gap
        return self._nominal, self._residual


def _room(step: Array, gap: Array, stride: float) -> float:
    """The largest s with |step - s gap| <= stride: fading never makes a step longer than the chunks' own longest."""
    square, along = float(gap @ gap), float(step @ gap)
    if square < 1e-18:
        return 1.0
    return (along + math.sqrt(max(along**2 + square * (stride**2 - float(step @ step)), 0))) / square
