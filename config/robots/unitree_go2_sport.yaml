# A Unitree Go2 that walks in its own sport mode (unitree_go messages).
# Sport mode takes commands as JSON text, so only the robot's state is watched.
rate: 50
state:
  # Only the first 12 of the 20 motor slots are legs.
  - topic: /lowstate
    fields: ["motor_state[0:12].q", "motor_state[0:12].dq", "motor_state[0:12].tau_est"]
    velocities: ["motor_state[0:12].dq"]
  - topic: /lowstate
    fields: [imu_state.gyroscope, "imu_state.rpy[0:2]"]
    names: [roll_rate, pitch_rate, yaw_rate, roll, pitch]
    angles: [roll, pitch]
    velocities: [imu_state.gyroscope]
