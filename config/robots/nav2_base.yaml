# A differential-drive base under Nav2. Change the wheel joints to those of your URDF.
rate: 20
state:
  # Wheel angles and the odometry's pose grow without bound, so only velocities are used.
  - topic: /joint_states
    joints: [left_wheel_joint, right_wheel_joint]
    fields: [velocity]
    names: [left_wheel, right_wheel]
  - topic: /odom
    fields: [twist.twist.linear.x, twist.twist.angular.z]
    names: [speed, turn_rate]
  - topic: /imu
    fields: [angular_velocity.z]
    names: [gyro]
action:
  # What is sent to the base, which is the gate's default output. Send these to cmd_vel_in:
  #   Humble: velocity_smoother's cmd_vel_smoothed, and behavior_server's cmd_vel.
  #   Jazzy on: collision_monitor's cmd_vel_out_topic, and docking_server's cmd_vel.
  #   Lyrical: also following_server's cmd_vel.
  # The fields fit both Twist and TwistStamped.
  - topic: /cmd_vel
    fields: [linear.x, angular.z]
    names: [forward, turn]
    idle: 0  # Nav2 is silent between goals
