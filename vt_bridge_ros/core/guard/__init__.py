"""The guard, which checks and bounds every target before it reaches the controller. docs/safety.md gives its rules.

Start with `machine.Guard`, whose one tick the node, the in-process rig and the tests all call. Nothing here uses ROS.

| Subject | Modules |
|---|---|
| State machine | `machine`, `states`, `outputs` |
| Sensors | `inputs`, `watchdog`, `tare`, `contact`, `feedback` |
| Moving | `starting`, `motions`, `homing`, `shaping`, `joint_limits` |
| Tripping | `limits`, `agreement` |
| Stopping | `stopping`, `outage`, `release`, `standby` |

A check returns its reason to trip as a sentence for the user, or an empty string if all is well. Times of type `int`
are in nanoseconds. Code that runs at each tick often unpacks its arrays into plain floats, because numpy's overhead
for each call is larger than the arithmetic on so few numbers.
"""

from vt_bridge_ros.core.guard.machine import GUARD_LOST, Guard
from vt_bridge_ros.core.guard.outputs import Memory, Output

__all__ = ["GUARD_LOST", "Guard", "Memory", "Output"]
