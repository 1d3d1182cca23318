"""The ROS side of the benchmarks."""
