# For nav2_base.yaml, as `params_file`. Nav2 stays on cmd_vel, whichever of its nodes publish it
# in your distribution. Remap the base to cmd_vel_gated.
/**/ood_gate:
  ros__parameters:
    command_in: cmd_vel
    command_out: cmd_vel_gated
