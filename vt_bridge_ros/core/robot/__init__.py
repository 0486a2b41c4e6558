"""The robot's sensor streams, action spaces and gripper."""
