"""rosbag2's files, read whatever their state and never changed."""
