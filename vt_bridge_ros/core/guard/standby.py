"""Holding an admittance arm still while its guard is lost.

The controller moves at a speed in proportion to its pull plus the wrench that it is fed. Left alone, it would drive
rigidly on to its last target. The standby cannot send a target, but it can feed a wrench that cancels the pull.
"""

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.guard.contact import WrenchMonitor
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.machine import Memory
from vt_bridge_ros.core.units import Now


class Standby:
    """From the moment of its creation, the arm keeps its place and its force, and yields to any change of that."""

    def __init__(self, profile: Profile, inputs: Inputs, memory: Memory) -> None:
        assert memory.contact
        assert memory.target is not None
        self._inputs, self._bias = inputs, memory.tare.bias
        self._monitor = WrenchMonitor(profile, memory.contact, inputs.pose[:3], None)
        self._imbalance = memory.contact.wrench + inputs.sensors.space.pull(memory.target, inputs.pose)

    def wrench(self, now: Now) -> Array:
        """What to feed: on the robot, in the tool's axes. It needs no working sensor."""
        inputs = self._inputs
        if not inputs.wrench_is_lost(now):
            reading = inputs.sensors.wrench.last
            self._monitor.take(reading, inputs.wrench(self._bias), inputs.pose, inputs.pose[:3], now.steady)
        return inputs.in_tool_axes(self._monitor.contact.wrench - self._imbalance)
