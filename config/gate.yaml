# The gate's parameters, at their defaults. See docs/gate.md.
/**/ood_gate:
  ros__parameters:
    command_in: cmd_vel_in      # "" for a robot that is stopped only by reactions
    command_out: cmd_vel        # what the robot and the monitor read
    output_type: auto           # or Twist, TwistStamped, JointState, JointTrajectory, Float64MultiArray
    stop_mode: auto             # for joints: hold the position, or send zero velocity
    joints: [""]                # such as [shoulder, elbow], in the order of a Float64MultiArray
    joint_states: joint_states  # the measured positions
    timeout: 0.5                # seconds without a heartbeat
    rate: 20.0                  # checks, and stop commands, a second
    ramp_time: 1.0              # seconds over which commands return after a stop
    warning_speed: 1.0          # 0.5 halves velocities on WARNING
    reactions: ""               # a YAML file: see docs/reactions.md
    stop_service: ""            # a std_srvs Trigger, SetBool or Empty
    stop_service_data: true     # for a SetBool
