# The legs of a Unitree G1 that walks with its own controller (unitree_hg messages).
# That controller takes commands as JSON text, so only the robot's state is watched.
rate: 50
state:
  # The first 12 of the 35 motor slots are the legs.
  - topic: /lowstate
    fields: ["motor_state[0:12].q", "motor_state[0:12].dq", "motor_state[0:12].tau_est"]
    velocities: ["motor_state[0:12].dq"]
  - topic: /lowstate
    fields: [imu_state.gyroscope, "imu_state.rpy[0:2]"]
    names: [roll_rate, pitch_rate, yaw_rate, roll, pitch]
    angles: [roll, pitch]
    velocities: [imu_state.gyroscope]
