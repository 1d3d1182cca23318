# The keys for topics that format 1's description lacks.
rate: 50
state:
  - topic: /joint_states
    joints: [shoulder, elbow]
    fields: [position]
    names: [shoulder, elbow]
action:
  - topic: /arm_controller/commands
    fields: [data]
    names: [shoulder_target, elbow_target]
monitor_when: {topic: /enabled, field: data, equals: true}
mode: {topic: /payload, field: data}
speed_scale: {topic: /speed_scaling, field: data}
limits:
  - {signal: elbow, min: -2, max: 2, seconds: 0.1}
  - {signal: shoulder, command: shoulder_target, within: 0.5}
