# For ros2_control_arm.yaml, as `params_file`. Action goals pass no gate, so reactions stop the arm.
/**/ood_gate:
  ros__parameters:
    command_in: ""
