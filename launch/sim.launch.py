"""Start the simulator and our nodes, as `vt-bridge up` does, on a DDS domain of its own."""

from launch import LaunchDescription
from vt_bridge_ros.launching import descriptions


def generate_launch_description() -> LaunchDescription:
    return descriptions.simulation()
