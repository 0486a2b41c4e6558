"""The ROS 2 nodes, which are thin rclpy wrappers around the control steps in `core`, and their client."""
