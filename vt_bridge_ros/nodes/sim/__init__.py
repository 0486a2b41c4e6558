"""The node that runs a mock robot, and what it shares with a rehearsal's node."""

from vt_bridge_ros.nodes.sim.node import SimNode

__all__ = ["SimNode"]
