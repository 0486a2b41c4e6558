"""Reading, writing and cutting rosbag2 recordings. Reading never changes a file, whatever its state."""
