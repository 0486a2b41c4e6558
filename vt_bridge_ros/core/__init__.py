"""The mathematics and the control steps: no ROS, no torch, no files."""
