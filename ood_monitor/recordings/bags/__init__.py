"""ROS bags: MCAP, rosbag2 SQLite and ROS 1 files, and the decoding of their messages."""
