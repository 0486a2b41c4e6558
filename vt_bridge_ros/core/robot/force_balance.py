"""In firm contact the controller's pull and the load on the robot cancel. That shows signs, axes and the stiffness."""

from typing import NamedTuple

import numpy as np

from vt_bridge_ros.core.arrays import Array

# Times wrench.contact_force: well above what friction and damping take.
FIRM_CONTACT = 4
# N/m. No impedance controller is this stiff: the targets are measured poses, or those of a position controller.
RIGID = 20_000


class Balance(NamedTuple):
    """`agreement` is the cosine between the error and the force that the robot applies: 1 at best."""

    agreement: float
    stiffness: float


def balance(errors: Array, loads: Array) -> Balance:
    """Of rows of desired minus measured, and of the load on the robot."""
    work, size = -float(np.sum(errors * loads)), float(np.linalg.norm(loads))
    return Balance(work / (size * float(np.linalg.norm(errors)) + 1e-300), size**2 / max(abs(work), 1e-300))
