# For unitree_go2.yaml: your own low-level policy, with sport mode off. The policy reads its
# walking velocity from the gate's output.
on_degraded: []  # the gate's zero velocity makes it stop moving
on_stop:
  # The policy's node must offer this, and then send no /lowcmd: the motors obey the latest one.
  - {service: /policy/enable, type: std_srvs/srv/SetBool, request: {data: false}}
  # Damping: no stiffness, so the robot sinks to the floor.
  - topic: /lowcmd
    type: unitree_go/msg/LowCmd
    rate: 200
    message:
      head: [254, 239]
      level_flag: 255
      motor_cmd: [&damp {mode: 1, kd: 3.0}, *damp, *damp, *damp, *damp, *damp, *damp, *damp,
                  *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp, *damp]
      crc: unitree
on_resume: []  # a person stands it up, and enables the policy
