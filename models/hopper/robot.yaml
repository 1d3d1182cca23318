rate: 125.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [height, pitch, thigh_angle, leg_angle, foot_angle, x_velocity, z_velocity,
    pitch_velocity, thigh_velocity, leg_velocity, foot_velocity]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [thigh, leg, foot]
episode: episode
no_transition: no_transition
