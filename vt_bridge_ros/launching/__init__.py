"""What the launch files start. Only this package imports ROS 2's launch packages."""
