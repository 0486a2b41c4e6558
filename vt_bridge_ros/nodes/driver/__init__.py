"""The driver node, which makes all slow calls to a real robot's driver: start-up, recovery and gripper goals."""

from vt_bridge_ros.nodes.driver.node import DriverNode

__all__ = ["DriverNode"]
