# A Unitree Go2 under a low-level policy that sends joint targets (unitree_go messages).
# These messages have no stamps, so they are placed by arrival time.
rate: 50  # the policy's rate; /lowstate is faster and is thinned
state:
  # Only the first 12 of the 20 motor slots are legs.
  - topic: /lowstate
    fields: ["motor_state[0:12].q", "motor_state[0:12].dq", "motor_state[0:12].tau_est"]
    velocities: ["motor_state[0:12].dq"]
  # Roll and pitch, without the heading: it says nothing of the robot's health.
  - topic: /lowstate
    fields: [imu_state.gyroscope, "imu_state.rpy[0:2]"]
    names: [roll_rate, pitch_rate, yaw_rate, roll, pitch]
    angles: [roll, pitch]
    velocities: [imu_state.gyroscope]
action:
  - topic: /lowcmd
    fields: ["motor_cmd[0:12].q"]
    idle: hold  # silent until a person enables the policy
    names: [FR_hip, FR_thigh, FR_calf, FL_hip, FL_thigh, FL_calf,
            RR_hip, RR_thigh, RR_calf, RL_hip, RL_thigh, RL_calf]
