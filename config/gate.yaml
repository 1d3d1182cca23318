# The gate's parameters, at their defaults. See docs/ros.md.
# monitor.launch.py gives it the monitor's `model` and `shadow`.
/**/ood_gate:
  ros__parameters:
    command_in: cmd_vel_in      # "" for a robot that is stopped only by reactions
    command_out: cmd_vel        # what the robot and the monitor read
    output_type: auto           # or Twist, TwistStamped, JointState, JointTrajectory, Float64MultiArray
    stop_mode: auto             # hold the position, send zero velocity, or silence
    joints: [""]                # such as [shoulder, elbow], in the order of a Float64MultiArray
    continuous_joints: [""]     # besides those that the topic robot_description names
    joint_states: joint_states  # the measured positions
    timeout: 0.5                # seconds without a heartbeat
    rate: 20.0                  # stop commands a second
    ramp_time: 1.0              # seconds over which velocities return after a stop
    resume_speed: 1.0           # rad/s at which positions return after a stop
    warning_speed: 1.0          # 0.5 halves velocities on WARNING
    reactions: ""               # a YAML file, such as one of robots/
