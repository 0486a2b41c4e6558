"""The guard's processes: the node, the supervisor that replaces it, and an admittance arm's standby."""

from vt_bridge_ros.nodes.guard.node import GuardNode
from vt_bridge_ros.nodes.guard.standby import StandbyNode

__all__ = ["GuardNode", "StandbyNode"]
