"""How well a backbone predicts demonstrations out of contact. A wrong mapping shows here, before any training."""

import numpy as np

from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.data.datasets.residuals import Replayed

# Radians. No backbone that has learned the task is this far off.
LARGE_TURN = 0.3


class FreeSpaceError:
    """Root mean squares over each chunk's steps before any contact, against those of a plan that stands still."""

    def __init__(self, space: ActionSpace, contact_force: float) -> None:
        self._space, self._contact_force = space, contact_force
        self._steps, self._squares = 0, np.zeros(3)

    def add(self, replayed: Replayed) -> None:
        difference, executed = GEOMETRIES[self._space].difference, replayed.executed
        length = 3 if self._space == CARTESIAN else executed.shape[1]
        for start, chunk in zip(replayed.starts, replayed.chunks, strict=True):
            count = int(np.cumprod(replayed.force[start : start + len(chunk)] <= self._contact_force).sum())
            went = executed[start : start + count]
            miss, motion = difference(went, chunk[:count].astype(float)), difference(went, executed[max(start - 1, 0)])
            self._squares += [
                np.square(each).sum() for each in (miss[:, :length], miss[:, length:], motion[:, :length])
            ]
            self._steps += count

    def __str__(self) -> str:
        if not self._steps:
            return "unknown, since the tool is never out of contact; check wrench.contact_force."
        miss, turn, motion = np.sqrt(self._squares / self._steps)
        unit, angle = ("mm", f" and {np.degrees(turn):.1f}°") if self._space == CARTESIAN else ("mrad", "")
        text = f"{1000 * miss:.1f} {unit}{angle}, against {1000 * motion:.1f} {unit} for standing still."
        if miss > 0.7 * motion or turn > LARGE_TURN:
            text += (
                " That is large: check the profile's `backbone` section and policy.rate, or train the backbone longer."
            )
        return text
