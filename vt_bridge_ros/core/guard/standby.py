"""Holding an admittance arm still while its guard is lost.

The controller moves at a speed in proportion to its pull plus the wrench that it is fed. Left alone, it would drive
rigidly on to its last target. The standby cannot send a target, but it can feed a wrench that cancels the pull.
"""

from vt_bridge_ros.core.arrays import Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard.contact import WrenchMonitor
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.outputs import Memory
from vt_bridge_ros.core.units import Now


class Standby:
    """Computes the wrench that keeps the arm's place and force as they were at takeover, and yields to any change.

    With W the last trusted wrench, and W0 and P0 the wrench and the pull at takeover, it feeds W - (W0 + P0).
    """

    def __init__(self, profile: Profile, inputs: Inputs, memory: Memory) -> None:
        assert memory.contact
        assert memory.target is not None
        self._inputs = inputs
        self._bias = memory.tare.bias
        self._monitor = WrenchMonitor(profile, memory.contact, inputs.pose[:3], None)
        self._imbalance = memory.contact.wrench + inputs.sensors.space.spring_wrench(memory.target, inputs.pose)

    def wrench(self, now: Now) -> Wrench:
        """Return the wrench to feed, acting on the robot and in the tool's axes. It needs no working sensor."""
        inputs = self._inputs
        if not inputs.wrench_is_lost(now):
            self._monitor.update(inputs.reading, inputs.wrench(self._bias), inputs.pose, inputs.pose[:3], now.steady)
        return inputs.in_tool_axes(self._monitor.contact.wrench - self._imbalance)
