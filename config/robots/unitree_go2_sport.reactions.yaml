# For unitree_go2_sport.yaml. Only sport mode obeys these: under a low-level policy, use
# unitree_go2.reactions.yaml. Pass your velocities through the gate, or they would undo StopMove.
on_degraded:
  - topic: /api/sport/request
    type: unitree_api/msg/Request
    message: {header: {identity: {api_id: 1003}}}  # StopMove
    rate: 10
on_stop:
  - topic: /api/sport/request
    type: unitree_api/msg/Request
    message: {header: {identity: {api_id: 1001}}}  # Damp: the robot sinks to the floor
    rate: 10
    times: 5
on_resume: []  # stand it up with the remote control
