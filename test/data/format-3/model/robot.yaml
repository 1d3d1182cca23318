rate: 20.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [speed, turn, tilt]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [left, right]
episode: episode
no_transition: no_transition
