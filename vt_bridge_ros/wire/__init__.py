"""ROS messages as serialised bytes. The nodes, the bags and the in-process simulation share these, and need no ROS."""
