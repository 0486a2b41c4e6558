"""Start a real robot's drivers, its cameras, and our nodes for teleoperation. Nothing moves."""

from launch import LaunchDescription
from vt_bridge_ros.launching import descriptions


def generate_launch_description() -> LaunchDescription:
    return descriptions.robot(policy=False)
