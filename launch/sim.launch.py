"""The simulated graph, as `vt-bridge up` starts it, on a DDS domain of its own."""

from launch import LaunchDescription
from vt_bridge_ros.launching import descriptions


def generate_launch_description() -> LaunchDescription:
    return descriptions.simulation()
