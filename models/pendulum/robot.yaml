rate: 20.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [cos_angle, sin_angle, angular_velocity]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [motor]
episode: episode
no_transition: no_transition
