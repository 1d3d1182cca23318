# For unitree_g1_lowlevel.yaml: your own policy, with Unitree's controller off. The policy reads its
# walking velocity from the gate's output.
on_degraded: []  # the policy goes on balancing, at the gate's zero velocity
on_stop:
  # The policy's node must offer this, and then send no /lowcmd: the motors obey the latest one.
  - {service: /policy/enable, type: std_srvs/srv/SetBool, request: {data: false}}
  # Damping: no stiffness, so the robot falls.
  - topic: /lowcmd
    type: unitree_hg/msg/LowCmd
    rate: 200
    copy: {mode_machine: /lowstate}  # which G1 this is
    message:
      motor_cmd: [&damp {mode: 1, kd: 8.0}, *damp, *damp, *damp, *damp,
                  *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp,
                  *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp,
                  *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp]
      crc: unitree
on_resume: []  # a person stands it up, and enables the policy
