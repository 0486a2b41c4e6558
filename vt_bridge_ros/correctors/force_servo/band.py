"""The learned half of `force-servo`: from a plan, the force that the demonstrations applied along it.

The network gets no wrench. One that does learns that the force will stay what it is, and then sustains any force.
"""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array, Pose, Vector3
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.correctors.normalisation import Normalisation

# For each row of a plan, the network sees the motion to the rows that lie so many steps before and after it.
NEIGHBOUR_STEPS = np.array([-16, -8, -3, 3, 8, 16, 28])
# A motion counts linearly below these sizes, and logarithmically above.
FINE_MOTION_M = 0.001
FINE_MOTION_RAD = 0.02
# These bring the three kinds of input to a like size.
PLACE_WEIGHT = 2
MOTION_SCALE = 2
ROW_SCALE = 25
# The network's outputs for a row are the band's middle and upper edge in N, and a direction.
OUTPUTS = 5


class Band(NamedTuple):
    """The force that the tool should apply at one row of a plan."""

    middle_n: float
    upper_n: float
    # A unit vector in base axes, which points into the object.
    direction: Vector3
    # Whether the plan is about to move across that direction.
    sliding: bool


def features(scales: Normalisation, plan: Pose) -> Array:
    """Return the network's inputs for each row: where it is, how the plan moves around it, and its number."""
    rows = np.arange(len(plan))
    offsets = poses.difference(plan, plan[0])
    motion = offsets.take(rows[:, None] + NEIGHBOUR_STEPS, axis=0, mode="clip") - offsets[:, None]
    compressed = np.arcsinh(motion / np.repeat([FINE_MOTION_M, FINE_MOTION_RAD], 3)).reshape(len(plan), -1)
    return np.column_stack([PLACE_WEIGHT * scales.plan(plan), compressed / MOTION_SCALE, rows / ROW_SCALE])


def read_band(outputs: Array, velocity: Vector3, sliding_speed_m_s: float) -> Band:
    """Return the band from the network's outputs for one row, and the plan's velocity after that row."""
    middle, upper = outputs[:2].tolist()
    direction = outputs[2:] / max(poses.length(outputs[2:]), 1e-9)
    sliding = poses.length(poses.perpendicular_part(velocity, direction)) > sliding_speed_m_s
    return Band(middle, max(middle, upper), direction, sliding)
