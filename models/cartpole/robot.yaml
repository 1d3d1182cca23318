rate: 50.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [cart_position, cart_velocity, pole_angle, pole_velocity]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [motor]
  discrete: true
episode: episode
no_transition: no_transition
