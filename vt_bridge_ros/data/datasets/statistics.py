"""A floor under the spreads by which lerobot scales a dataset's states and actions.

A column that hardly changes, such as a gripper that stays shut, would be divided by nearly zero. A backbone then
spends its training on sensor noise, and a millimetre more on the robot lies far outside all that it has seen.
"""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array

# In metres, radians, and both per second.
LEAST_SPREAD = 0.01
# Each range that lerobot may scale by, with its half-width in standard deviations.
_RANGES = (("min", "max", 3.0), ("q01", "q99", 2.3), ("q10", "q90", 1.3))


def floored(statistics: Mapping[str, Array]) -> dict[str, Array]:
    result = {**statistics, "std": np.maximum(statistics["std"], LEAST_SPREAD)}
    for low, high, deviations in _RANGES:
        margin = np.maximum(deviations * LEAST_SPREAD - (statistics[high] - statistics[low]) / 2, 0)
        result[low], result[high] = statistics[low] - margin, statistics[high] + margin
    return result
