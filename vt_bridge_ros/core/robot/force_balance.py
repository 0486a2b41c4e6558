"""Comparing the controller's spring with the measured load, to check the load's sign and axes and the stiffness.

In firm contact and at rest the two cancel: stiffness * (target - measured) = -load.
"""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Load, Offset
from vt_bridge_ros.core.geometry.rotations import TINY

# Contact is firm above this multiple of wrench.contact_force, which is well above what friction and damping take.
FIRM_CONTACT_FACTOR = 4
# In N/m. No impedance controller is this stiff, so above it the targets are measured poses or a position controller's.
RIGID_STIFFNESS_N_M = 20_000


class Balance(NamedTuple):
    """How well the tracking errors explain the loads."""

    # The cosine between the errors and the loads that the robot applies: 1 at best, and -1 if a sign is wrong.
    agreement: float
    # The size of the loads over the size of the errors along them. For forces it is in N/m.
    stiffness: float


def balance(errors: Offset, loads: Load) -> Balance:
    """Compare rows of target minus measured configuration with rows of the load on the robot, in the same axes."""
    work = -float(np.sum(errors * loads))
    load_norm = float(np.linalg.norm(loads))
    error_norm = float(np.linalg.norm(errors))
    return Balance(agreement=work / (load_norm * error_norm + TINY), stiffness=load_norm**2 / max(abs(work), TINY))
