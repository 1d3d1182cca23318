# For the bridge's simulated G1, behind a gate from gym/cmd_vel_in to gym/cmd_vel.
on_degraded: []  # the gate's zero velocity makes it walk in place; damping would fell it
on_stop:
  - {service: gym/damp, type: std_srvs/srv/SetBool, request: {data: true}}
on_resume:
  - {service: gym/damp, type: std_srvs/srv/SetBool, request: {data: false}}
