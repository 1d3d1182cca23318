# The gate's parameters, at their defaults. See docs/gate.md.
/**/ood_gate:
  ros__parameters:
    command_in: cmd_vel_in    # "" for a robot that is stopped only by stop_service
    command_out: cmd_vel      # what the robot and the monitor read
    output_type: auto         # or Twist, or TwistStamped
    timeout: 0.5              # seconds without a heartbeat
    rate: 20.0                # checks, and zero commands, a second
    ramp_time: 1.0            # seconds from standstill to full speed
    warning_speed: 1.0        # 0.5 halves commands on WARNING
    stop_service: ""          # a std_srvs Trigger, SetBool or Empty
    stop_service_data: true   # for a SetBool
