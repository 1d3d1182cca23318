# For px4.yaml, as `params_file`. Publish the policy's setpoints on /policy/trajectory_setpoint:
# PX4 can go on obeying them after it has left offboard mode, so a stop must silence them.
/**/ood_gate:
  ros__parameters:
    command_in: /policy/trajectory_setpoint
    command_out: /fmu/in/trajectory_setpoint
    stop_mode: silence
