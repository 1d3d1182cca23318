rate: 50.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [x, y, x_velocity, y_velocity, angle, angular_velocity, left_contact, right_contact]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [engine]
  discrete: true
episode: episode
no_transition: no_transition
