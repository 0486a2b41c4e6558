"""A lower bound on the standard deviations and ranges by which lerobot scales a dataset's states and actions.

A column that hardly changes, such as a gripper that stays shut, would be divided by nearly zero. A backbone then
spends its training on sensor noise, and a millimetre more on the robot lies far outside all that it has seen.
"""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array

# In each column's own unit: metres, radians, or either per second.
MIN_STANDARD_DEVIATION = 0.01
# The keys of each range that lerobot may scale by, and that range's half-width in standard deviations.
_RANGES = (
    ("min", "max", 3.0),
    ("q01", "q99", 2.3),
    ("q10", "q90", 1.3),
)


def with_minimum_deviation(statistics: Mapping[str, Array]) -> dict[str, Array]:
    """Return one feature's statistics with the standard deviation raised to the minimum, and the ranges to match."""
    result = {**statistics, "std": np.maximum(statistics["std"], MIN_STANDARD_DEVIATION)}
    for low, high, deviations in _RANGES:
        margin = np.maximum(deviations * MIN_STANDARD_DEVIATION - (statistics[high] - statistics[low]) / 2, 0)
        result[low] = statistics[low] - margin
        result[high] = statistics[high] + margin
    return result
