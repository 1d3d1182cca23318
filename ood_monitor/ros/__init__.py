"""ROS 2 wiring: the only package that imports rclpy."""
