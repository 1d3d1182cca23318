# A PX4 multicopter flown offboard over uXRCE-DDS (px4_msgs). Every topic here is both bridged and
# in a default ULog, so flight logs can train the model.
# Where your PX4 adds a version to a topic's name, add it here: 1.17 has vehicle_local_position_v1.
rate: 10  # of vehicle_local_position in a default log
state:
  - topic: /fmu/out/vehicle_local_position
    fields: [vx, vy, vz]
    names: [north, east, down]
    velocities: [vx, vy, vz]
  # The attitude includes the heading: record flights that face every way.
  - topic: /fmu/out/vehicle_attitude
    fields: [q]
    names: [qw, qx, qy, qz]
    quaternions: [q]
  - topic: /fmu/out/sensor_combined
    fields: [gyro_rad, accelerometer_m_s2]
    velocities: [gyro_rad]
action:
  - topic: /fmu/in/trajectory_setpoint
    fields: [velocity, yawspeed]
    names: [north_speed, east_speed, down_speed, yaw_speed]
    velocities: [velocity, yawspeed]
    allow_nan: true  # PX4's "not controlled"
    idle: .nan  # no setpoints outside offboard mode
monitor_when:  # bridged since mid-2024: on an older PX4, add it to dds_topics.yaml
  topic: /fmu/out/vehicle_land_detected
  field: landed
  equals: false
