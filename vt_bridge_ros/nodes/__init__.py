"""Thin rclpy shells around the control steps, and the client that talks to them."""
