"""The measurements that a stop works from at one tick, any of which may be out of date."""

from typing import NamedTuple

from vt_bridge_ros.core.arrays import Configuration, Twist, zeros
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard.contact import LEVER_M, Contact, WrenchMonitor
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.units import Now

# A slower tool counts as standing still.
STILL_M_S = 0.005


class Feedback(NamedTuple):
    """The last known configuration and contact, and whether each is current.

    `has_pose` says that `configuration` and `twist` are current. Without it, `twist` is zero.
    `has_wrench` says that `contact` is current.
    """

    configuration: Configuration
    has_pose: bool
    twist: Twist
    contact: Contact
    has_wrench: bool

    @property
    def is_complete(self) -> bool:
        """Whether both the pose and the wrench are current."""
        return self.has_pose and self.has_wrench

    @property
    def speed(self) -> float:
        """The tool's speed in m/s, with rotation counted at a lever: max(|v|, LEVER_M |w|)."""
        return max(length(self.twist[:3]), LEVER_M * length(self.twist[3:]))


def read_feedback(inputs: Inputs, monitor: WrenchMonitor, now: Now) -> Feedback:
    """Return the present feedback. A new guard that has had no pose yet uses that of the remembered contact."""
    has_pose = inputs.configuration_is_current(now)
    return Feedback(
        configuration=inputs.configuration if inputs.has_configuration else monitor.contact.configuration,
        has_pose=has_pose,
        twist=inputs.twist if has_pose else zeros(6),
        contact=monitor.contact,
        has_wrench=monitor.is_fresh(now.steady),
    )
