# For unitree_g1.yaml. Pass your velocities through the gate, or they would undo the zero.
# Damping makes a standing G1 fall. Older firmware takes these requests on /api/loco/request.
on_degraded:
  - topic: /api/sport/request
    type: unitree_api/msg/Request
    message:
      header: {identity: {api_id: 7105}}  # SetVelocity
      parameter: '{"velocity": [0.0, 0.0, 0.0], "duration": 1.0}'
    rate: 10
on_stop:
  - topic: /api/sport/request
    type: unitree_api/msg/Request
    message:
      header: {identity: {api_id: 7101}}  # SetFsmId
      parameter: '{"data": 1}'  # damping
    rate: 10
    times: 5
on_resume: []  # stand it up with the remote control
