"""Taking up again after the robot or the guard fell out while the arm could move.

The arm may have been moved since. And a controller may be inactive, or refuse a new publisher, and says
neither. The only sign is that the arm does not do what its target asks. That sign is read anew at each
step, so that no single sample can send the target on ahead of a deaf controller.
"""

import numpy as np

from vt_bridge_ros.core.inputs import Inputs
from vt_bridge_ros.core.poses import length
from vt_bridge_ros.core.retreat import CLEARANCE, Contact
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.core.watchdog import Now

# Once the robot's pose and joints are back, its wrench gets this long.
DISCOVERY = nanoseconds(0.5)
# The longest wait for a controller to hear. With a sensor lost there may never be a sign, and the wait
# only outlasts the lost guard's DDS lease and the driver's next announcement.
PATIENCE, NUMB_PATIENCE = nanoseconds(40.0), nanoseconds(3.5)


class Outage:
    def __init__(self, inputs: Inputs, left: Array | None = None) -> None:
        """`left` is a lost guard's last target. A robot that stops drops its own."""
        self.left = left
        self._inputs, self._space = inputs, inputs.sensors.space
        self._seen: int | None = None

    def is_over(self, now: Now) -> bool:
        if not self._inputs.arm_is_seen(now):
            return False
        self._seen = now.steady if self._seen is None else self._seen
        return not self._inputs.problem(now) or now.steady - self._seen > DISCOVERY

    def presumed_target(self, last: Contact) -> Array:
        """The controller's, when no wrench tells. An arm that has moved away from it is no longer pulled there."""
        if self.left is not None:
            left = self._space.pose(self.left)[:3]
            if length(left - self._inputs.pose[:3]) < length(left - last.position) + CLEARANCE:
                return self.left
        return self._inputs.configuration

    def unanswered(self, target: Array, wrench: Array, now: Now) -> Array:
        """The force that a controller which obeyed `target` would have to spare. At rest, a heard one has none."""
        assert self._seen is not None
        if now.steady - self._seen > (NUMB_PATIENCE if self._inputs.problem(now) else PATIENCE):
            return np.zeros(3)
        return (self._space.pull(target, self._inputs.configuration) + wrench)[:3]
