# The legs of a Unitree G1 under a low-level policy that sends joint targets (unitree_hg messages).
rate: 50  # the policy's rate; /lowstate is faster and is thinned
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
action:
  - topic: /lowcmd
    fields: ["motor_cmd[0:12].q"]
    idle: hold  # silent until a person enables the policy
    names: [left_hip_pitch, left_hip_roll, left_hip_yaw, left_knee, left_ankle_pitch,
            left_ankle_roll, right_hip_pitch, right_hip_roll, right_hip_yaw, right_knee,
            right_ankle_pitch, right_ankle_roll]
