"""The guard, which has the last word on every target. docs/safety.md gives its rules.

`machine.Guard` holds the one tick that the node, the in-process rig and the tests all call. Nothing here uses ROS.
"""

from vt_bridge_ros.core.guard.machine import LOST, Guard, Memory, Output

__all__ = ["LOST", "Guard", "Memory", "Output"]
