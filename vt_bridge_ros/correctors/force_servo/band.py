"""The learned half of `force-servo`: from a plan, the force that the demonstrations applied along it.

It gets no wrench. A model that does learns that the force will stay what it is, and then sustains any force.
"""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.correctors.checkpoint import Normalisation

# The rows that each row is compared with.
NEIGHBOURS = np.array([-16, -8, -3, 3, 8, 16, 28])
# In metres and radians. Motions count linearly below these and logarithmically above.
FINE = np.repeat([0.001, 0.02], 3)
# Above this speed across the force, m/s, the tool slides.
SLIDING = 0.012


class Band(NamedTuple):
    """The median and the upper edge of the force that the tool applies, in newtons, and its direction.

    `sliding` says that the plan is about to move across that direction.
    """

    middle: float
    upper: float
    direction: Array
    sliding: bool


def features(scales: Normalisation, plan: Array) -> Array:
    """For each row: where it is, how the plan moves before and after it, and how far it lies from the observation."""
    rows, offsets = np.arange(len(plan)), poses.difference(plan, plan[0])
    motion = offsets.take(rows[:, None] + NEIGHBOURS, axis=0, mode="clip") - offsets[:, None]
    return np.column_stack([2 * scales.plan(plan), np.arcsinh(motion / FINE).reshape(len(plan), -1) / 2, rows / 25])


def band(outputs: Array, velocity: Array) -> Band:
    """From the model's outputs for one row, and the plan's velocity after that row."""
    (middle, upper), direction = outputs[:2].tolist(), outputs[2:] / max(poses.length(outputs[2:]), 1e-9)
    return Band(middle, max(middle, upper), direction, poses.length(poses.across(velocity, direction)) > SLIDING)
