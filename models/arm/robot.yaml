rate: 50.0
state:
- topic: /gym/state
  clock: stamp
  fields: [data]
  names: [base_angle, shoulder_angle, elbow_angle, wrist_pitch_angle, wrist_yaw_angle,
    wrist_roll_angle, base_velocity, shoulder_velocity, elbow_velocity, wrist_pitch_velocity,
    wrist_yaw_velocity, wrist_roll_velocity, base_effort, shoulder_effort, elbow_effort,
    wrist_pitch_effort, wrist_yaw_effort, wrist_roll_effort]
action:
- topic: /gym/action
  clock: stamp
  fields: [data]
  names: [base, shoulder, elbow, wrist_pitch, wrist_yaw, wrist_roll]
episode: episode
no_transition: no_transition
